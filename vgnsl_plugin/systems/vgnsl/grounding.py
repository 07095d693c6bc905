"""Scoring words and phrases against images, with NumPy alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import Arrays, check_shapes
from vgnsl_plugin.systems.vgnsl.hinges import concreteness_term


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, scaled to length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def mean_concreteness(similarity: Any, rivals: tuple, margin: float) -> Any:
    """Equation 1 as a mean over negatives. `similarity`, (texts,), is each text's to its image.

    `rivals` are the similarities with other images and with other texts, both (texts, negatives).
    """
    return sum(concreteness_term(similarity[:, None], rival, margin).mean(1) for rival in rivals)


@dataclass
class Grounding:
    """A trained matcher, and a sample of training images and phrases to serve as negatives."""

    arrays: Arrays
    normalise_features: bool
    margin: float
    replaced: Callable[[np.ndarray], np.ndarray] | None = None
    """The matcher itself, if it is not the paper's linear map. It is not stored."""

    def check(self, dim: int) -> None:
        """Raise ValueError unless the arrays fit a joint space of `dim` dimensions."""
        width, sample = self.feature_width, len(self.arrays["negative_images"])
        if {"image_weight", "image_bias"} & set(self.arrays):
            check_shapes(self.arrays, image_weight=(dim, width), image_bias=(dim,))
        negatives = dict.fromkeys(("negative_images", "negative_phrases"), (sample, dim))
        check_shapes(self.arrays, feature_mean=(width,), **negatives)

    def follow(self, matcher: Callable[[np.ndarray], np.ndarray], projection: Arrays) -> None:
        """Keep the `projection`'s weights if `encode` then equals the `matcher`, else call that."""
        features = np.random.default_rng(0).standard_normal((4, self.feature_width), np.float32)
        self.arrays |= {f"image_{name}": array for name, array in projection.items()}
        is_linear = set(projection) == {"weight", "bias"}
        if not is_linear or not np.allclose(self.encode(features), matcher(features), atol=1e-3):
            self.replaced = matcher
            for name in projection:
                del self.arrays[f"image_{name}"]

    @property
    def feature_width(self) -> int:
        return len(self.arrays["feature_mean"])

    def encode(self, features: np.ndarray) -> np.ndarray:
        """From (..., feature_width) to unit vectors in the joint space, (..., dim)."""
        if self.replaced:
            return self.replaced(features)
        if "image_weight" not in self.arrays:
            raise InputError("the model", "has its own matcher; score images by `allennlp predict`")
        features = features - self.arrays["feature_mean"]
        if self.normalise_features:
            features = unit(features)
        return unit(features @ self.arrays["image_weight"].T + self.arrays["image_bias"])
