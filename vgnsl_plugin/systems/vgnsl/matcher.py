"""The visual-semantic embedding (VSE) and its hinge losses (sections 3.2 to 3.4), in torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError
from torch import Tensor, nn

from vgnsl_plugin.systems.vgnsl.easy_first import Derivation
from vgnsl_plugin.training.models.image_projection import ImageProjection

Term = Callable[[Tensor, Tensor, float], Tensor]


class Matching(NamedTuple):
    """The summed matching loss, and what the reward needs of each merge."""

    loss: Tensor
    concreteness: Tensor  # Shape: (batch, merges); of the parent, and 0 in the padding
    right_abstractness: Tensor  # of the right child


def concreteness_term(positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """One term of equation 1."""
    return (positive - negative - margin).clamp(min=0)


def abstractness_term(positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """One term of `abstract` (section 3.4), which is also one of the matching loss."""
    return (negative - positive + margin).clamp(min=0)


def released_matching(
    derivation: Derivation, lengths: Tensor, images: Tensor, margin: float
) -> Matching:
    """The loss of the authors' code, a mean over negatives.

    Merges are aligned across captions by counting back from the root. The negatives of a parent,
    left child or right child are the same node of the other captions' aligned merges, and those
    captions' images.
    """
    batch, merges = derivation.positions.shape
    # Shape: (batch, merges); turns merge numbers into counts from the end, and back
    reverse = lengths[:, None] - 2 - torch.arange(merges, device=lengths.device)
    real = (reverse >= 0).T.float()
    reverse = reverse.clamp(min=0)
    # Shape: (merges, batch, batch)
    weights = real[:, :, None] * real[:, None, :] * (1 - torch.eye(batch, device=lengths.device))
    weights = weights / real.sum(dim=1).clamp(min=1)[:, None, None]

    def contrast(vectors: Tensor, term: Term) -> Tensor:
        aligned = vectors.gather(1, reverse[:, :, None].expand_as(vectors))
        scores = aligned.transpose(0, 1) @ images.T
        own = scores.diagonal(dim1=1, dim2=2)[:, :, None]
        terms = term(own, scores, margin) + term(own, scores.transpose(1, 2), margin)
        return (terms * weights).sum(dim=2).T.gather(1, reverse) * real.T

    parents, lefts, rights = (
        contrast(vectors, abstractness_term)
        for vectors in (derivation.parents, derivation.lefts, derivation.rights)
    )
    loss = (parents + lefts + rights).sum()
    return Matching(loss, contrast(derivation.parents, concreteness_term), rights)


def printed_matching(
    derivation: Derivation, lengths: Tensor, images: Tensor, margin: float
) -> Matching:
    """The paper's equations: a sum over all other images, and all their captions' constituents."""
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
    rivals = images @ constituents.flatten(0, 1).T
    is_rival = (others[:, :, None] & exists).flatten(1)

    def contrast(vectors: Tensor, term: Term) -> Tensor:
        scores = vectors @ images.T
        own = scores[rows, :, rows, None]
        against_texts = term(own, rivals[:, None], margin) * is_rival[:, None]
        return against_texts.sum(dim=2) + (term(own, scores, margin) * others[:, None]).sum(dim=2)

    abstractness = contrast(constituents, abstractness_term) * exists
    concreteness = contrast(derivation.parents, concreteness_term) * real
    return Matching(abstractness.sum(), concreteness, abstractness[:, :merges])


OBJECTIVES = {"released": released_matching, "printed": printed_matching}


class Matcher(ImageProjection, Registrable):
    """Embeds images, and scores constituents against them by cosine similarity.

    A subclass replaces `projection`, from (batch, feature_width) to (batch, embedding_dim), or
    overrides `match`.
    """

    default_implementation = "linear"

    def __init__(
        self,
        feature_width: int,
        embedding_dim: int,
        normalise_features: bool = True,
        objective: str = "released",
        margin: float = 0.2,
    ) -> None:
        super().__init__(feature_width, embedding_dim, normalise_features)
        if objective not in OBJECTIVES:
            raise ConfigurationError(f"objective is 'released' or 'printed', not {objective!r}")
        self.objective, self.margin = objective, margin

    def match(self, derivation: Derivation, lengths: Tensor, images: Tensor) -> Matching:
        """`images` are this module's output: unit vectors, (batch, embedding_dim)."""
        return OBJECTIVES[self.objective](derivation, lengths, images, self.margin)

    @torch.no_grad()
    def encode_array(self, features: np.ndarray) -> np.ndarray:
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
