"""A trained VG-NSL model whose parser is not the paper's. It needs torch and AllenNLP."""

import json
from contextlib import suppress
from importlib.metadata import entry_points
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError

from vgnsl_plugin.parsers.base import Settings, check_shapes
from vgnsl_plugin.parsers.forking import avoid_torch_hang
from vgnsl_plugin.parsers.registry import UnavailableKind
from vgnsl_plugin.systems.vgnsl import bottleneck  # noqa: F401  (registers its name)
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser, unit
from vgnsl_plugin.systems.vgnsl.parser import VgnslParser
from vgnsl_plugin.trees.tree import in_preorder

_GROUP = "vgnsl_plugin.pair_scorers"


def describe_scorer(parser: EasyFirstParser) -> Settings:
    """The registered name and the arguments from which `TorchVgnslParser` rebuilds the parser."""
    for name in EasyFirstParser.list_available():
        if EasyFirstParser.by_name(name) is type(parser):
            with suppress(TypeError):
                return {"type": name, "arguments": json.loads(json.dumps(parser.arguments))}
    cause = "must be registered, and take only JSON values, so that it can be stored"
    raise ConfigurationError(f"model.parser {cause}")


class TorchVgnslParser(VgnslParser):
    """Parses with the `EasyFirstParser` that the setting `scorer` describes."""

    kind = "vgnsl_torch"

    def _load_scorer(self, scorer: Settings) -> None:  # type: ignore[override]
        avoid_torch_hang()
        name = scorer["type"]
        for entry_point in entry_points(group=_GROUP, name=name):
            entry_point.load()
        if name not in EasyFirstParser.list_available():  # `by_name` would import a dotted name
            cause = f"needs the pair scorer {name!r}: install or import the package that adds it"
            raise UnavailableKind(cause)
        with torch.random.fork_rng(devices=[]):
            self._network = EasyFirstParser.by_name(name)(**scorer["arguments"]).eval()
        for key, tensor in self._network.state_dict().items():
            stored = self.arrays[f"scorer.{key}"]
            check_shapes({key: np.atleast_1d(stored)}, **{key: tuple(tensor.shape) or (1,)})
            tensor.copy_(torch.tensor(stored).view_as(tensor))
        if "probe" in self.arrays and np.linalg.norm(self._probe() - self.arrays["probe"]) > 0.01:
            cause = f"was trained with other code for the pair scorer {name!r} than is installed"
            raise UnavailableKind(cause)

    def with_probe(self) -> "TorchVgnslParser":
        """Store some scores as well, so that loading notices if their code has changed."""
        self.arrays["probe"] = self._probe()
        return self

    @torch.no_grad()
    def _probe(self) -> np.ndarray:
        """The scores of a few pairs of words, and the vector of a tree over those words."""
        words = torch.tensor(self.arrays["embedding"][:8])
        scores = self._network.score(unit(words[:-1]), unit(words[1:]))
        root = self._network(words[None], torch.tensor([len(words)]), torch.zeros(1, 8)).parents
        return torch.cat([unit(scores), unit(root[0, -1])]).numpy()

    @torch.no_grad()
    def _decode(
        self, ids: np.ndarray, offsets: np.ndarray, wholes: np.ndarray, pooled: bool, phrases: Any
    ) -> np.ndarray:
        avoid_torch_hang()
        spans: list[tuple[int, int]] = []
        for index, own in enumerate(np.split(ids, offsets[1:-1])):
            words = torch.tensor(self.arrays["embedding"][[-2, *own, -1]])
            derivation = self._network(words[None], torch.tensor([len(words)]))
            # Constituent i covers edges[i]:edges[i + 1]; the markers cover nothing.
            edges, vectors = [0, *range(len(own) + 1), len(own)], {}
            for place, parent in zip(derivation.positions[0].tolist(), derivation.parents[0]):
                if edges[place] < edges.pop(place + 1) < edges[place + 1]:
                    vectors[edges[place], edges[place + 1]] = parent
            for span in in_preorder(list(vectors)):
                if len(phrases):
                    phrases[len(spans)] = vectors[span].numpy()
                spans.append(span)
            if len(wholes):
                total = sum(vectors.values(), unit(words[1:-1]).sum(dim=0))
                wholes[index] = (total if pooled else derivation.parents[0, -1]).numpy()
        return np.array(spans, np.int64).reshape(-1, 2)
