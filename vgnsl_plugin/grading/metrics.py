"""Grading captions from Python."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from statistics import fmean
from typing import Any

from vgnsl_plugin.files import PathLike
from vgnsl_plugin.grading.claims import Claims, as_list, claims_of, claims_of_references
from vgnsl_plugin.grading.hallucination import Classes
from vgnsl_plugin.grading.match import match
from vgnsl_plugin.grading.spice import Counts
from vgnsl_plugin.grading.summary import NOT_JAVA, assess, signature, spice_counts

Texts = Iterable[str | None]


@dataclass(frozen=True)
class Grades:
    """The `mean` of the captions' `scores`, and each one's `precision` and `recall`, 0 to 1."""

    mean: float
    scores: list[float] = field(repr=False)
    precision: list[float] = field(repr=False)
    recall: list[float] = field(repr=False)
    signature: str


@dataclass(frozen=True)
class ChairScores:
    """CHAIR's three shares, from 0 to 1, and the classes that each caption `hallucinated`."""

    chair_s: float
    chair_i: float
    recall: float
    hallucinated: list[list[str]] = field(repr=False)


def grade(captions: Texts, references: Iterable[Texts], metric: str = "match") -> Grades:
    """Score each caption against its references. A reference is parsed once in a process.

    Args:
        captions: The texts to grade. An empty one, or None, scores 0.
        references: For each caption, a list of one or more texts about the same photo.
        metric: `match`, or `spice`, which is over our graphs and is not the Java parser's figure.

    Returns:
        The `Grades`, in the order of the captions.

    >>> grade(["A dog on a sofa.", ""], [["A dog on a couch."]] * 2, "spice").scores
    [1.0, 0.0]
    """
    if metric not in ("match", "spice"):
        raise ValueError(f"there is no metric {metric!r}; choose match or spice")
    pairs = _parse(captions, references)
    rows = [
        match(*pair) if metric == "match" else spice_counts(*pair)["All"].scores for pair in pairs
    ]
    scores, precision, recall = map(list, zip(*rows))
    settings = signature([metric], [own for _, own in pairs])
    return Grades(fmean(scores), scores, precision, recall, settings)


def chair(
    captions: Texts, objects: Iterable[Texts], classes: PathLike | None = None
) -> ChairScores:
    """Find the objects that captions mention and their photos lack. Negated ones don't count.

    Args:
        captions: The texts to check.
        objects: For each caption, the names of the objects in its photo.
        classes: The path of a file in CHAIR's format. By default, MSCOCO's 80 classes.

    Returns:
        The shares of captions and of mentions that invent, and of true objects that are mentioned.

    >>> chair(["A man with a puppy, and no cat."], [["person", "bench"]])
    ChairScores(chair_s=1.0, chair_i=0.5, recall=0.5)
    """
    if not (texts := as_list(captions)):
        raise ValueError("there are no captions to check")
    items = list(assess(texts, [[]] * len(texts), as_list(objects, len(texts)), Classes(classes)))
    sums = (map(sum, zip(*(item.shares[name] for item in items))) for name in items[0].shares)
    chair_s, chair_i, recall = (part / max(whole, 1) for part, whole in sums)
    return ChairScores(chair_s, chair_i, recall, [item.cells()["hallucinated"] for item in items])


class Spice:
    """A drop-in for `pycocoevalcap.spice.spice.Spice`. Its figure is not the Java parser's."""

    def compute_score(
        self, gts: Mapping[Any, Sequence[str]], res: Mapping[Any, Sequence[str]]
    ) -> tuple[float, list[dict[str, dict[str, float]]]]:
        """The mean F1, and each subset's scores and counts for each id, in sorted order.

        `gts` gives each id's references, and `res` a list with its one caption.
        """
        if odd := gts.keys() ^ res.keys():
            raise ValueError(f"the id {odd.pop()!r} is in only one of gts and res")
        if odd := {key for key, own in res.items() if isinstance(own, str) or len(own) != 1}:
            raise ValueError(f"res needs a list of exactly one caption for the id {odd.pop()!r}")
        warnings.warn(NOT_JAVA, stacklevel=2)
        ids = sorted(gts)
        pairs = _parse([res[i][0] for i in ids], [gts[i] for i in ids])
        counts = [spice_counts(*pair) for pair in pairs]
        items = [{name: _as_record(subset) for name, subset in own.items()} for own in counts]
        return fmean(own["All"].scores[0] for own in counts), items

    def method(self) -> str:
        """The name that pycocoevalcap prints."""
        return "SPICE"


def _parse(captions: Texts, references: Iterable[Texts]) -> list[tuple[Claims, list[Claims]]]:
    if not (texts := as_list(captions)):
        raise ValueError("there are no captions to grade")
    if [] in (groups := claims_of_references(as_list(references, len(texts)))):
        raise ValueError(f"the caption at index {groups.index([])} has no reference")
    return list(zip(claims_of(texts), groups))


def _as_record(counts: Counts) -> dict[str, float]:
    scores = counts.scores if counts.tp + counts.fn else (nan, nan, nan)
    keys = "f", "pr", "re", "tp", "fp", "fn", "numImages"
    return dict(zip(keys, map(float, [*scores, *counts, 1])))
