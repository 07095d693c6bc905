"""A matcher that scores words and phrases against each region of an image."""

import json
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, cross_entropy, dropout

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.record import encoding_of
from vgnsl_plugin.systems.regions.parser import Pointing, RegionParser
from vgnsl_plugin.systems.vgnsl.easy_first import Derivation
from vgnsl_plugin.systems.vgnsl.matcher import Matcher, Matching
from vgnsl_plugin.systems.vgnsl.parser import VgnslParser
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.settings import check_range

_SHARPNESS = 3.0  # of a word's attention to the regions


@Matcher.register("regions")
class RegionMatcher(Matcher):
    """A phrase is as similar to an image as to its best region. No box is ever seen.

    The regions of `vgnsl prepare` are averaged down to `grid` cells a side, and training drops the
    share `dropout` of their features. The embeddings learn from `word_loss`. VG-NSL's hinges give
    the parser its reward; `hinge_weight` adds them to the loss too, which makes a step slower.
    """

    uses_regions = True

    def __init__(
        self, grid: int = 8, dropout: float = 0.2, hinge_weight: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_range(1, grid=grid)
        check_range(0, dropout=dropout, hinge_weight=hinge_weight)
        self.grid, self.dropout, self.hinge_weight = grid, dropout, hinge_weight
        self.encoding: dict[str, Any] | None = None

    def forward(self, features: Tensor) -> Tensor:
        """From (batch, regions, width) or (batch, width) to unit vectors of `embedding_dim`."""
        if features.dim() == 2:
            return super().forward(features)
        side = self.encoding["encoder"].get("grid", 0) if self.encoding else 0
        if side > self.grid and features.size(1) == side * side:
            maps = features.unflatten(1, (side, side)).permute(0, 3, 1, 2)
            features = adaptive_avg_pool2d(maps, self.grid).flatten(2).mT
        # An image's regions share a mask, or together they would give the dropped features away.
        ones = self.mean.new_ones(len(features), 1, features.size(2))
        mask = dropout(ones, self.dropout, self.training)
        return super().forward(torch.lerp(self.mean, features.to(self.mean), mask))

    def similarity(self, phrases: Tensor, images: Tensor) -> Tensor:
        """The best cosine of each phrase, (..., dim), with each image's regions: (..., batch)."""
        return _dots(phrases, images).amax(dim=-1)

    def match(self, derivation: Derivation, lengths: Tensor, images: Tensor) -> Matching:
        """VG-NSL's concreteness and abstractness, from `similarity`."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and self.hinge_weight > 0):
            matching = super().match(derivation, lengths, images)
        return matching._replace(loss=self.hinge_weight * matching.loss)

    def word_loss(self, ids: Tensor, words: Tensor, images: Tensor) -> Tensor:
        """Cross-entropy of telling each caption's image, and each image's caption, in the batch.

        Each word attends to the regions that suit it, and scores its mean dot product with them. A
        caption's score is the sum over its words (compare Karpathy and Fei-Fei 2015).
        """
        distinct, places = ids.unique(return_inverse=True)  # so that each word is scored once
        # Shape: (captions, distinct words)
        counts = words.new_zeros(len(ids), len(distinct))
        counts.scatter_add_(1, places, (ids != PADDING).to(words))
        positions = torch.arange(ids.numel(), device=ids.device)
        examples = torch.empty_like(distinct).scatter_(0, places.flatten(), positions)
        dots = _dots(words.flatten(0, 1)[examples], images)
        # Shape: (captions, images)
        scores = counts @ (dots * (_SHARPNESS * dots).softmax(dim=-1)).sum(dim=-1)
        own = positions[: len(ids)]
        return cross_entropy(torch.cat([scores, scores.T]), own.repeat(2), reduction="sum")

    def prepare(self, corpus: Corpus) -> None:
        """Note how the features were made, so that new photos can be encoded alike."""
        self.encoding = encoding_of(getattr(corpus.features, "path", ""))

    def get_extra_state(self) -> Tensor:
        """`encoding` as bytes, since only tensors go into an archive."""
        return torch.tensor(list(json.dumps(self.encoding).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        """The inverse of `get_extra_state`."""
        self.encoding = json.loads(bytes(state.tolist()))

    def extend_parser(self, parser: VgnslParser) -> VgnslParser:
        """The same parser, able to point."""
        if type(parser) is not VgnslParser:
            raise ConfigurationError("The 'regions' matcher needs the paper's model.parser.")
        settings, arrays = parser.to_state()
        settings |= {"encoding": self.encoding, "pointing": Pointing()._asdict()}
        return RegionParser.from_state(settings, arrays)


def _dots(texts: Tensor, images: Tensor) -> Tensor:
    """From (..., dim) and (batch, regions, dim) to (..., batch, regions)."""
    return (texts @ images.flatten(0, 1).T).unflatten(-1, images.shape[:2])
