"""A trained model of regions, which parses and scores them without torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import PhraseScore
from vgnsl_plugin.systems.vgnsl.grounding import unit
from vgnsl_plugin.systems.vgnsl.parser import VgnslParser
from vgnsl_plugin.text.words import FIRST_WORD


class Pointing(NamedTuple):
    """How cosines become a place. A model that stores none of these settings has the defaults."""

    enlargement: int = 2  # of a photo, against training; it finds more of the small things
    typical_share: float = 0.25  # how far a phrase leans towards what captions usually mention
    sharpness: float = 1.0  # for each standard deviation of the cosines
    blur: float = 0.06  # the Gaussian's deviation, as a share of the photo's side
    box_heat: float = 0.28  # the least heat of a cell in a box
    threshold: float = -1.0  # the least score of a thing that is found


class RegionParser(VgnslParser):
    """`encoding` says how `vgnsl prepare` made its features, and is None if it did not."""

    kind = "vgnsl_regions"

    def _load_scorer(self, encoding: dict[str, Any] | None = None, pointing: Any = None) -> None:
        super()._load_scorer()
        self.encoding, self.pointing = encoding, Pointing(**pointing or {})

    def checked_regions(self, image: Any) -> np.ndarray:
        """An image's features as float32 (regions, width). One vector is one region."""
        width = self.grounding.feature_width
        cause = f"must be finite features of shape (regions, {width}), from the model's encoder"
        try:
            regions = np.atleast_2d(np.asarray(image, np.float32))
        except (TypeError, ValueError):
            raise InputError("the image", cause) from None
        if regions.shape[1:] != (width,) or not regions.size or not np.isfinite(regions).all():
            raise InputError("the image", f"{cause}; got shape {regions.shape}")
        return regions

    def ground(self, tokens: Sequence[str], image: Any) -> list[PhraseScore]:
        """Each phrase and word of the caption's tree, scored against its best region."""
        regions = self.checked_regions(image)
        scores = [VgnslParser.ground(self, tokens, region) for region in regions]
        return [max(rivals, key=lambda score: score.similarity) for rivals in zip(*scores)]

    def typical_vector(self) -> np.ndarray:
        """The unit vector of a typical caption, whose words are as frequent as Zipf's law says."""
        vectors = self.arrays["embedding"][FIRST_WORD : self.words.size]  # the commonest first
        return unit(1 / np.arange(1, len(vectors) + 1, dtype=np.float32) @ vectors)

    def phrase_vector(self, tokens: Sequence[str]) -> np.ndarray:
        """The sum of the known words' vectors, (dim,). It is what looks for a region."""
        ids = [self.words[token] for token in tokens if self.knows(token)]
        return self.arrays["embedding"][ids].sum(axis=0)
