"""What pointing needs from a model: encode a photo, and propose places for phrases."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class Query(NamedTuple):
    """A phrase to look for."""

    text: str  # "two red mugs"
    single: str  # "red mug", for a model that finds each instance
    name: str = ""  # "mug", if the head noun is known


class Candidates(NamedTuple):
    """The places where a phrase may be, the best first. Coordinates run from 0 to 1."""

    boxes: np.ndarray  # Shape: (places, 4)
    points: np.ndarray  # Shape: (places, 2)
    logits: np.ndarray  # Shape: (places,); they rank the places
    scores: np.ndarray  # Shape: (places,); a place counts if its score reaches the threshold
    heat: np.ndarray | None = None


class Locator(Protocol):
    """A model that points. `threshold` is the least score of a thing that it finds."""

    language: str
    threshold: float

    def encode(self, photo: Any) -> Any:
        """What `propose` needs to know of an RGB photo, whatever the phrases are."""

    def propose(self, encoded: Any, queries: Sequence[Query]) -> Sequence[Candidates | None]:
        """The candidates for each query, or None where the model doesn't know the words."""
