"""The visual-semantic embedding (VSE) and its hinge losses (sections 3.2 to 3.4), in torch.

matching_kernel.py holds a compiled copy, which steps aside if you change this code.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from allennlp.common import Registrable
from torch import Tensor, nn

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.systems.vgnsl.easy_first import Derivation
from vgnsl_plugin.systems.vgnsl.hinges import abstractness_term, concreteness_term
from vgnsl_plugin.systems.vgnsl.parser import VgnslParser
from vgnsl_plugin.training.models.image_projection import ImageProjection
from vgnsl_plugin.training.settings import check_choice

Term = Callable[[Tensor, Tensor, float], Tensor]
Similarity = Callable[[Tensor], Tensor]  # from phrases, (..., dim), to (..., the batch's images)


class Matching(NamedTuple):
    """The summed matching loss, and what the reward needs of each merge."""

    loss: Tensor
    concreteness: Tensor  # Shape: (batch, merges); of the parent, and 0 in the padding
    right_abstractness: Tensor  # of the right child
    left_abstractness: Any = None  # only a head-final reward needs it


def released_matching(
    derivation: Derivation, lengths: Tensor, similarity: Similarity, margin: float
) -> Matching:
    """The matching loss, concreteness and abstractness as the authors' code computes them.

    It compares each parent with the other captions' parents at the same step from the end, and with
    their images, and does the same for each child. The hinge terms are divided by the number of
    captions that have that step.
    """
    batch, merges = derivation.positions.shape
    # reverse[i, t] is the number of merges after merge t in caption i. Indexing by it twice
    # restores the order.
    reverse = lengths[:, None] - 2 - torch.arange(merges, device=lengths.device)
    real = (reverse >= 0).T.float()
    reverse = reverse.clamp(min=0)
    # Shape: (merges, batch, batch)
    weights = real[:, :, None] * real[:, None, :] * (1 - torch.eye(batch, device=lengths.device))
    weights = weights / real.sum(dim=1).clamp(min=1)[:, None, None]

    def contrast(vectors: Tensor, term: Term) -> Tensor:
        aligned = vectors.gather(1, reverse[:, :, None].expand_as(vectors))
        scores = similarity(aligned.transpose(0, 1))
        own = scores.diagonal(dim1=1, dim2=2)[:, :, None]
        terms = term(own, scores, margin) + term(own, scores.transpose(1, 2), margin)
        return (terms * weights).sum(dim=2).T.gather(1, reverse) * real.T

    parents, lefts, rights = (
        contrast(vectors, abstractness_term)
        for vectors in (derivation.parents, derivation.lefts, derivation.rights)
    )
    loss = (parents + lefts + rights).sum()
    return Matching(loss, contrast(derivation.parents, concreteness_term), rights, lefts)


def printed_matching(
    derivation: Derivation, lengths: Tensor, similarity: Similarity, margin: float
) -> Matching:
    """The loss, concreteness and abstractness by the paper's formulas.

    All other images and captions in the batch supply negatives.
    """
    batch, merges = derivation.positions.shape
    steps = torch.arange(merges, device=lengths.device)
    real = steps < lengths[:, None] - 1
    rows = torch.arange(batch, device=lengths.device)
    # Each constituent once: it is the root, or a left child, or a right child.
    root = derivation.parents[rows, lengths - 2, None]
    constituents = torch.cat([derivation.rights, derivation.lefts, root], dim=1)
    exists = torch.cat([real, real, real.new_ones(batch, 1)], dim=1)
    others = rows[:, None] != rows
    # Shape: (image, every constituent of the batch)
    rivals = similarity(constituents.flatten(0, 1)).T
    is_rival = (others[:, :, None] & exists).flatten(1)

    def contrast(vectors: Tensor, term: Term) -> Tensor:
        scores = similarity(vectors)
        own = scores[rows, :, rows, None]
        against_texts = term(own, rivals[:, None], margin) * is_rival[:, None]
        return against_texts.sum(dim=2) + (term(own, scores, margin) * others[:, None]).sum(dim=2)

    abstractness = contrast(constituents, abstractness_term) * exists
    concreteness = contrast(derivation.parents, concreteness_term) * real
    rights, lefts = abstractness[:, :-1].chunk(2, dim=1)
    return Matching(abstractness.sum(), concreteness, rights, lefts)


OBJECTIVES = {"released": released_matching, "printed": printed_matching}


class Matcher(ImageProjection, Registrable):
    """Embeds images in the constituents' space, and scores constituents against them.

    Calling it maps features, (..., feature_width), to `images`: unit vectors, (..., embedding_dim).
    A subclass replaces the layer `projection`, or overrides any of the methods below.
    """

    default_implementation = "linear"

    uses_regions: ClassVar[bool] = False
    """Whether the loss takes features of shape (batch, regions, width), and not their mean."""

    word_tables: ClassVar[tuple[str, ...]] = ()
    """The names of its tensors that are indexed by word id, and so grow with the vocabulary."""

    def __init__(
        self,
        feature_width: int,
        embedding_dim: int,
        normalise_features: bool = True,
        objective: str = "released",
        margin: float = 0.2,
    ) -> None:
        super().__init__(feature_width, embedding_dim, normalise_features)
        check_choice(OBJECTIVES, objective=objective)
        self.objective, self.margin = objective, margin

    def similarity(self, phrases: Tensor, images: Tensor) -> Tensor:
        """The paper's m: the cosine of each phrase, (..., dim), and each image, as (..., batch).

        It gives the loss and the reward. R@1, word concreteness and `ground` always use the cosine.
        """
        return phrases @ images.T

    def match(self, derivation: Derivation, lengths: Tensor, images: Tensor) -> Matching:
        """Contrast each caption's constituents and image with those of the batch's others."""
        similarity = partial(self.similarity, images=images)
        return OBJECTIVES[self.objective](derivation, lengths, similarity, self.margin)

    def word_loss(self, ids: Tensor, words: Tensor, images: Tensor) -> Tensor | float:
        """A further loss, summed over the batch. The paper has none.

        `ids`, (batch, tokens), include markers and padding. `words` are their embeddings.
        """
        return 0.0

    def prepare(self, corpus: Corpus) -> None:
        """Fill buffers from the training corpus, before training."""

    def extend_parser(self, parser: VgnslParser) -> VgnslParser:
        """The parser to store: this one, perhaps with more `arrays`, or one of a subclass."""
        return parser

    @torch.no_grad()
    def encode_array(self, features: np.ndarray) -> np.ndarray:
        """As calling the matcher, for a NumPy array of shape (..., feature_width)."""
        images = self(torch.tensor(np.atleast_2d(features)).to(self.mean)).cpu().numpy()
        return images.reshape(*features.shape[:-1], -1)


Matcher.register("linear")(Matcher)


@Matcher.register("mlp")
class MlpMatcher(Matcher):
    """A two-layer image projection, with `width` hidden ReLU units."""

    def __init__(self, width: int = 1024, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        dim, features = self.projection.weight.shape
        layers = nn.Linear(features, width), nn.ReLU(), nn.Linear(width, dim)
        self.projection = nn.Sequential(*layers)  # type: ignore[assignment]
