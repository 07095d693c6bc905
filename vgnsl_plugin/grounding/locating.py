"""From a photo and the phrases of its caption to their places."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.graphs import SceneGraph, scene_graphs
from vgnsl_plugin.grounding.choosing import choose
from vgnsl_plugin.grounding.protocol import Candidates, Locator, Query
from vgnsl_plugin.grounding.regions import RegionLocator
from vgnsl_plugin.grounding.things import things_of
from vgnsl_plugin.installation import require
from vgnsl_plugin.parsers.loading import loaded
from vgnsl_plugin.systems.regions.parser import RegionParser
from vgnsl_plugin.tables import find_objects, find_phrases
from vgnsl_plugin.trees.tree import Span

DEFAULT_MODEL = "google/owlvit-base-patch32"
_LONGEST_SIDE = 3072  # in pixels: several times what any of the models looks at
_NO_PLACES = Candidates(np.zeros((0, 4)), np.zeros((0, 2)), np.zeros(0), np.zeros(0))


@dataclass
class Location:
    """Where the phrase `text`, the caption's characters from `start` up to `end`, is in a photo.

    Coordinates run from 0 to 1 over the photo as it is shown. `boxes` has each instance, and `box`
    surrounds them. A phrase that is not `found` has no point and no box, and one that was not
    looked for has no `score` either. The mentions of one thing have the same `entity`. Only a
    model of regions gives `heat`, which runs from 0 to 1 over a grid that covers the photo.
    """

    start: int
    end: int
    text: str
    point: tuple[float, ...] | None = None  # x, y
    box: tuple[float, ...] | None = None  # left, top, right, bottom
    score: float | None = None
    heat: np.ndarray | None = field(default=None, repr=False, compare=False)
    boxes: tuple[tuple[float, ...], ...] = ()
    found: bool = False
    entity: int = 0


def locate(
    photo: Any,
    caption: str,
    spans: Iterable[Span] | None = None,
    *,
    model: PathLike = DEFAULT_MODEL,
    threshold: float | None = None,
    device: str | None = None,
    encoder: str | None = None,
    boxes: Any = None,
) -> list[Location]:
    """Find the phrases of a caption in its photo.

    Args:
        photo: A path or a PIL image. For a model of your own regions, it is their features, of
            shape (regions, width), and `heat` then has a value for each region.
        caption: The text.
        spans: The phrases, as (start, end) in characters. The default is the visual objects.
        model: The name or folder of a zero-shot detector of transformers, or a model of regions.
        threshold: The least score of a thing that is found, if not the model's own. With -1,
            every phrase gets its best place.
        device: A torch device, such as "cuda:1". The default is a GPU if there is one.
        encoder: Where the encoder of a model of regions is, if it has moved.
        boxes: The boxes of your own regions, of shape (regions, 4).

    Returns:
        A `Location` for each phrase.

    >>> from vgnsl_plugin.installation import DEMO
    >>> [own.found for own in locate(DEMO / "coffee.jpg", "A cup and a zebra")]
    [True, False]
    """
    spans = None if spans is None else list(spans)
    for start, end in spans or ():
        whole = isinstance(start, Integral) and isinstance(end, Integral)
        if not whole or not 0 <= start < end <= len(caption):
            cause = f"is not a stretch of the caption's {len(caption)} characters"
            raise InputError(f"the span ({start}, {end})", cause)
    locator = locator_for(model, encoder, device)
    spans = objects_of(caption, locator) if spans is None else spans
    if isinstance(photo, np.ndarray) and isinstance(locator, RegionLocator):
        if threshold is not None:
            raise InputError("threshold", "goes with a photo; given features, compare the scores")
        return _among(locator, photo, boxes, caption, spans)
    if boxes is not None:
        raise InputError("boxes", "go with an array of features and a model of regions")
    encoded = locator.encode(shown(photo))
    return place(locator, encoded, graph_of(caption, locator), spans, threshold)


def locator_for(model: PathLike, encoder: str | None = None, device: str | None = None) -> Locator:
    """The same `Locator` each time, so that its network is loaded once."""
    name = os.fspath(model)
    on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+(?<!\.gz)", name) and not Path(name).exists()
    if on_hub or any(Path(name).glob("*processor_config.json")):
        if encoder:
            raise InputError(name, "is a detector, and only a model of regions takes an encoder")
        return _detector(name, device)
    if not isinstance(parser := loaded(model), RegionParser):
        cause = "has no regions; use vgnsl_regions, or train training_configs/vgnsl_regions.jsonnet"
        raise InputError(model, cause)
    return _regions(parser, name, encoder, device)


@lru_cache(maxsize=1)
def _detector(name: str, device: str | None) -> Locator:
    require("pointing at a photo", "torchvision", "transformers", "PIL", extra="photos")
    from vgnsl_plugin.grounding.detectors import load_detector

    return load_detector(name, device)


_regions = lru_cache(maxsize=2)(RegionLocator)


def shown(photo: Any) -> Any:
    """A path or a PIL image as an upright RGB image. Its `info` has its size before shrinking."""
    require("pointing at a photo", "PIL", extra="photos")
    from vgnsl_plugin.encoders.opening import Image, as_shown, open_photo

    if isinstance(photo, Image.Image):
        return as_shown(photo, _LONGEST_SIDE)
    if not isinstance(photo, str | os.PathLike):
        advice = "PIL.Image.open(io.BytesIO(data)) opens bytes, and PIL.Image.fromarray pixels"
        raise InputError("the photo", f"must be a path or a PIL image; {advice}")
    return open_photo(photo, _LONGEST_SIDE)


def objects_of(caption: str, locator: Any) -> list[Span]:
    """The visual objects in English; in another language, the model's own lowest phrases."""
    if locator.language == "en":
        found = find_objects([caption])
    else:
        found = find_phrases([caption], model=locator.parser, innermost=True)
    return list(zip(found["start"].tolist(), found["end"].tolist()))


def graph_of(caption: str, locator: Locator) -> SceneGraph:
    """The caption's scene graph, which is empty unless the model is for English."""
    return scene_graphs([caption])[0] if locator.language == "en" else SceneGraph(caption)


def place(
    locator: Locator,
    encoded: Any,
    graph: SceneGraph,
    spans: Sequence[Span],
    threshold: float | None = None,
) -> list[Location]:
    """As `locate`, for a photo that is `encoded` and a caption whose `graph` has been read."""
    things, owners = things_of(graph, spans)
    proposed = iter(locator.propose(encoded, [t.query for t in things if not t.negated]))
    proposals = [not thing.negated and next(proposed) or _NO_PLACES for thing in things]
    least = locator.threshold if threshold is None else threshold
    places = [Candidates(*(column[p.scores >= least] for column in p[:4])) for p in proposals]
    locations = []
    for entity, (own, kept, chosen) in enumerate(zip(proposals, places, choose(things, places))):
        locations.append(found := Location(0, 0, "", heat=own.heat, entity=entity))
        if chosen:
            boxes, found.score = kept.boxes[chosen], float(kept.scores[chosen[0]])
            found.found, found.boxes = True, tuple(map(tuple, boxes.tolist()))
            found.box = *boxes[:, :2].min(0).tolist(), *boxes[:, 2:].max(0).tolist()
            found.point = tuple(kept.points[chosen[0]].tolist())
        elif len(own.scores):  # the score of the best place that fell short, if a rival left one
            found.score = float(max(own.scores[own.scores < least], default=0))
    return [
        replace(locations[owner], start=int(start), end=int(end), text=graph.text[start:end])
        for owner, (start, end) in zip(owners, spans)
    ]


def _among(
    locator: RegionLocator, features: np.ndarray, boxes: Any, caption: str, spans: Sequence[Span]
) -> list[Location]:
    """Each span's best region among a user's own, with that region's box if there are `boxes`."""
    from vgnsl_plugin.grounding.heat import sharpened

    regions = locator.parser.grounding.encode(locator.parser.checked_regions(features))
    if boxes is not None and np.shape(boxes) != (len(regions), 4):
        raise InputError("boxes", f"must have shape ({len(regions)}, 4), not {np.shape(boxes)}")
    locations = [Location(int(i), int(j), caption[i:j], entity=n) for n, (i, j) in enumerate(spans)]
    for own in locations:
        if (vector := locator.vector(Query(own.text, own.text))) is not None:
            cosines = regions @ vector
            own.found, own.score = True, float(cosines.max())
            own.heat = sharpened(cosines, locator.parser.pointing.sharpness)
            if boxes is not None:
                left, top, right, bottom = own.box = tuple(map(float, boxes[cosines.argmax()]))
                own.point, own.boxes = ((left + right) / 2, (top + bottom) / 2), (own.box,)
    return locations
