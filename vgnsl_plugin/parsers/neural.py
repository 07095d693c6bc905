"""Base classes for parsers that run a torch network."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch

from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.parsers.forking import avoid_torch_hang
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import PADDING, WordList
from vgnsl_plugin.trees import decoding
from vgnsl_plugin.trees.tree import Span, Tree, in_preorder

_TOKENS_AT_ONCE = 1024
_TOKENS_AT_ONCE_ON_A_GPU = 16384


def right_biased_spans(distances: Sequence[float]) -> list[Span]:
    """The decoder that PRPN and ON-LSTM were released with; `distances` has one for each word.

    With `w` the word of the largest distance, a span splits as `(before (w after))`.
    """
    spans = []
    pending = [(0, len(distances))]
    while pending:
        start, end = pending.pop()
        if end - start > 1:
            top = max(range(start, end), key=distances.__getitem__)
            spans += [(start, end), (top, end)]
            pending += [(start, top), (top + 1, end)]
    return in_preorder(spans)


class NeuralParser(Parser):
    """Parses with a float64 copy of the network, so that a tree doesn't depend on its batch.

    A network on a GPU is copied on that GPU, since validation on the CPU would be slow.
    """

    network_class: ClassVar[Any]
    """Built as `network_class(words.size, **network.sizes)`; has an `embedding` of the words."""

    max_batch_size: ClassVar[int] = _TOKENS_AT_ONCE_ON_A_GPU

    def __init__(self, words: Sequence[str], network: Any, **options: Any) -> None:
        self.words = WordList(words)
        weight = network.embedding.weight
        self._device = weight.device if weight.is_cuda else torch.device("cpu")
        self.network = copy.deepcopy(network).to(self._device).double().eval().requires_grad_(False)
        self.options = options

    def batches(
        self, sentences: Sequence[Sequence[str]]
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
        """Batches of similar length: indices into `sentences`, ids (batch, tokens), lengths."""
        check_tokenised(sentences)
        avoid_torch_hang()
        ranked = sorted(range(len(sentences)), key=lambda place: -len(sentences[place]))
        at_once = _TOKENS_AT_ONCE if self._device.type == "cpu" else _TOKENS_AT_ONCE_ON_A_GPU
        start = 0
        while start < len(ranked):
            longest = max(len(sentences[ranked[start]]), 1)
            places = ranked[start : start + min(max(at_once // longest, 1), self.max_batch_size)]
            rows = [[self.words[token] for token in sentences[place]] for place in places]
            ids = [row + [PADDING] * (longest - len(row)) for row in rows]
            lengths = torch.tensor([len(row) for row in rows], device=self._device)
            yield places, torch.tensor(ids, device=self._device), lengths
            start += len(places)

    def knows(self, token: str) -> bool:
        return self.words.knows(token)

    def to_state(self) -> tuple[Settings, Arrays]:
        settings = {"words": self.words.words, "sizes": self.network.sizes, "options": self.options}
        weights = _weights(self.network)
        return settings, {name: tensor.float().cpu().numpy() for name, tensor in weights.items()}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "NeuralParser":
        size = WordList(settings["words"]).size
        check_shapes(arrays, **{"embedding.weight": (size, settings["sizes"]["width"])})
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            network = cls.network_class(size, **settings["sizes"])
        for name, tensor in _weights(network).items():
            check_shapes(arrays, **{name: tuple(tensor.shape)})
            tensor.copy_(torch.tensor(arrays[name]))
        return cls(settings["words"], network, **settings["options"])


class DistanceParser(NeuralParser):
    """Decodes syntactic distances top-down, by Algorithm 1 of the paper.

    `right_biased=True` decodes as the originals do, and `punctuation_on_top=True` attaches final
    punctuation above the rest.
    """

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        trees = [Tree(tokens, []) for tokens in sentences]
        for places, ids, lengths in self.batches(sentences):
            # Rounded, so that words in equal contexts tie wherever they stand in the batch.
            rows = (self.network(ids, lengths) * 1e10).round().tolist()
            for place, row, length in zip(places, rows, lengths.tolist()):
                on_top = self.options.get("punctuation_on_top")
                body = body_length(sentences[place]) if on_top else length
                if self.options.get("right_biased"):
                    spans = right_biased_spans(row[:body])
                else:
                    spans = decoding.from_distances(row[1:body])
                trees[place].spans = decoding.attach_on_top(body, length) + spans
        return trees


def _weights(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: t for name, t in network.state_dict().items() if t.is_floating_point()}
