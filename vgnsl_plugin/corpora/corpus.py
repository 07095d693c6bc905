"""Captions paired with image features, as every system sees them."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from vgnsl_plugin.trees.tree import Tree


class Features(Protocol):
    """Image features, one row an image, read from disk on demand."""

    @property
    def width(self) -> int:
        """The length of a row."""

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A new array of those rows, of shape (len(rows), width): float32, finite and pooled."""
        ...


@dataclass
class Corpus:
    """`captions[i]`, tokens as written and maybe none, describes image `image_rows[i]`.

    Equal entries of `image_rows` mean the same image. They index `features`, if there are any.
    """

    source: str
    captions: list[list[str]]
    image_rows: np.ndarray
    features: Features | None = None
    trees: list[Tree] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.captions)

    def subset(self, indices: np.ndarray) -> "Corpus":
        """Those captions, with their images and trees."""
        chosen = indices.tolist()
        return Corpus(
            self.source,
            [self.captions[index] for index in chosen],
            self.image_rows[indices],
            self.features,
            None if self.trees is None else [self.trees[index] for index in chosen],
        )
