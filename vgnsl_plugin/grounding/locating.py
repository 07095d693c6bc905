"""From a photo and the phrases of its caption to their places."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from spacy.util import get_lang_class

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.grounding import heat
from vgnsl_plugin.installation import require
from vgnsl_plugin.parsers.loading import loaded
from vgnsl_plugin.systems.regions.parser import RegionParser
from vgnsl_plugin.tables import find_objects, find_phrases
from vgnsl_plugin.text.offsets import split_with_offsets
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees.tree import Span, Tree

if TYPE_CHECKING:
    from vgnsl_plugin.encoders.encoder import Encoder


_TYPICAL_SHARE = 0.25
"""How far a phrase leans towards what captions usually mention, where its own words leave doubt."""


@dataclass
class Location:
    """Where the phrase `text`, the caption's characters from `start` up to `end`, is in a photo.

    Coordinates run from 0 to 1 over the photo as it is shown. `score` is the cosine of the phrase
    and its best region. `heat` runs from 0 to 1 over a grid, (rows, columns), that covers the whole
    photo. All four are None if the model doesn't know the phrase's words.
    """

    start: int
    end: int
    text: str
    point: tuple[float, ...] | None = None  # x, y
    box: tuple[float, ...] | None = None  # left, top, right, bottom
    score: float | None = None
    heat: np.ndarray | None = field(default=None, repr=False, compare=False)


def locate(
    photo: Any,
    caption: str,
    spans: Iterable[Span] | None = None,
    *,
    model: PathLike = "vgnsl_regions",
    encoder: str | None = None,
    boxes: Any = None,
) -> list[Location]:
    """A `Location` for each of `spans`, (start, end) in characters, or else for each visual object.

    `photo` is a path or a PIL image. `encoder` says where the model's encoder is, if it has moved.
    For a model of your own regions, `photo` is their features, (regions, width). Then `heat` has a
    value for each, and `boxes`, (regions, 4), give the point and the box.
    """
    locator = locator_for(model, encoder)
    spans = locator.objects(caption) if spans is None else list(spans)
    for start, end in spans:
        whole = isinstance(start, Integral) and isinstance(end, Integral)
        if not whole or not 0 <= start < end <= len(caption):
            cause = f"is not a stretch of the caption's {len(caption)} characters"
            raise InputError(f"the span ({start}, {end})", cause)
    if not isinstance(photo, np.ndarray):
        if boxes is not None:
            raise InputError("boxes", "go with an array of region features, not with a photo")
        return locator.in_grid(locator.encode(photo), caption, spans)
    regions = locator.parser.grounding.encode(locator.parser.checked_regions(photo))
    if boxes is not None and np.shape(boxes) != (len(regions), 4):
        raise InputError("boxes", f"must have shape ({len(regions)}, 4), not {np.shape(boxes)}")
    return [locator.among(regions, boxes, caption, span) for span in spans]


def locator_for(model: PathLike, encoder: str | None = None) -> "Locator":
    """The same `Locator` each time, so that its encoder is loaded once."""
    parser = loaded(model)
    if not isinstance(parser, RegionParser):
        cause = "has no regions; use vgnsl_regions, or train training_configs/vgnsl_regions.jsonnet"
        raise InputError(model, cause)
    return _locator(parser, os.fspath(model), encoder)


class Locator:
    """A model of regions with its encoder, which is loaded for the first photo."""

    def __init__(self, parser: RegionParser, name: PathLike, encoder: str | None) -> None:
        self.parser, self._name, self._encoder_name = parser, name, encoder
        self.language = parser.language or "en"
        self._stop_words = get_lang_class(self.language).Defaults.stop_words
        self._typical = parser.typical_vector()

    @cached_property
    def encoder(self) -> "Encoder":
        """The encoder of the training corpus, with its finest grid, on photos twice as large."""
        if self.parser.encoding is None:
            cause = (
                "learnt from features that `vgnsl prepare` didn't make, so it can't encode a photo"
            )
            raise InputError(self._name, f"{cause}; give the photo's features to `locate`")
        require("pointing at a photo", "torchvision", "PIL")
        from vgnsl_plugin.encoders.encoder import Encoder

        encoder = Encoder.from_record(self.parser.encoding, self._name, self._encoder_name)
        encoder.grid, encoder.precision = None, "float32"  # bfloat16 is slow on most CPUs
        encoder.enlarge(2)  # which finds more of the small things
        return encoder

    def encode(self, photo: Any) -> np.ndarray:
        """From a path or a PIL image to its regions' unit vectors, (rows, columns, dim)."""
        encoder = self.encoder
        from vgnsl_plugin.encoders.opening import as_shown, open_photo

        shown = open_photo(photo) if isinstance(photo, str | os.PathLike) else as_shown(photo)
        regions = self.parser.grounding.encode(encoder.encode([encoder.preprocess(shown)])[0])
        return regions.reshape(round(len(regions) ** 0.5), -1, regions.shape[1])

    def objects(self, caption: str) -> list[Span]:
        """The visual objects in English; in another language, the model's own lowest phrases."""
        if self.language == "en":
            found = find_objects([caption])
        else:
            found = find_phrases([caption], model=self._name, innermost=True)
        return list(zip(found["start"].tolist(), found["end"].tolist()))

    def tree(self, caption: str) -> tuple[Tree, list[Span]]:
        """The model's tree, and the character spans of its phrases and then of its words."""
        words = split_with_offsets([caption], lambda text: tokenize(text, self.language))
        (tree,), starts, ends = self.parser.parse(words.words), words.starts, words.ends
        spans = [*tree.spans, *((place, place + 1) for place in range(len(starts)))]
        return tree, [(int(starts[first]), int(ends[last - 1])) for first, last in spans]

    def in_grid(self, grid: np.ndarray, caption: str, spans: Iterable[Span]) -> list[Location]:
        """The spans' locations in a photo, given what `encode` returned for it."""
        locations = [Location(int(start), int(end), caption[start:end]) for start, end in spans]
        for found in locations:
            if (vector := self._vector(found.text)) is not None:
                found.score = float((grid @ vector).max())
                found.heat = heat.heat_map(grid @ (vector + _TYPICAL_SHARE * self._typical))
                found.point, found.box = heat.point_and_box(found.heat)
        return locations

    def among(self, regions: np.ndarray, boxes: Any, caption: str, span: Span) -> Location:
        """A span's location among unit vectors, (regions, dim), with their `boxes` or None."""
        found = Location(int(span[0]), int(span[1]), caption[span[0] : span[1]])
        if (vector := self._vector(found.text)) is not None:
            cosines = regions @ vector
            found.score, found.heat = float(cosines.max()), heat.sharpened(cosines)
            if boxes is not None:
                left, top, right, bottom = found.box = tuple(map(float, boxes[cosines.argmax()]))
                found.point = (left + right) / 2, (top + bottom) / 2
        return found

    def _vector(self, text: str) -> np.ndarray | None:
        """The phrase's unit vector, or None if there is nothing to look for, as in "a zorb"."""
        (tokens,) = split_with_offsets([text], lambda text: tokenize(text, self.language)).words
        words = [token for token in tokens if any(map(str.isalnum, token))]
        words = [part for w in words for part in ([w] if self.parser.knows(w) else w.split("-"))]
        telling = [word for word in words if word.lower() not in self._stop_words] or words
        if not any(map(self.parser.knows, telling)):
            return None
        vector = self.parser.phrase_vector(words)
        return vector / np.linalg.norm(vector)


_locator = lru_cache(maxsize=2)(Locator)
