"""`match`: the mean of a soft F1 over facts and a cosine of bags of words."""

from collections import Counter
from functools import lru_cache
from statistics import fmean

import numpy as np

from vgnsl_plugin.grading.claims import Claims
from vgnsl_plugin.grading.spice import Fact
from vgnsl_plugin.grading.stored import read_kinds
from vgnsl_plugin.grading.vectors import bundled_vectors
from vgnsl_plugin.grading.wordnet import bundled_wordnet

_KINDS = read_kinds("directions.txt")
_ALIKE = 0.55  # the cosine above which two words count as one in `unsupported`


def match(caption: Claims, references: list[Claims]) -> tuple[float, float, float]:
    """The score of a parsed `caption`, and the precision and recall of its facts, from 0 to 1."""
    f1 = precision = recall = 0.0
    stated = [fact for own in references for fact in own.facts]  # so recall favours the consensus
    if caption.facts and stated:
        sums, directions, kinds = map(np.array, zip(*map(_of_fact, [*caption.facts, *stated])))
        n = len(caption.facts)
        agreement = directions[:n] @ directions[n:].T
        agreement[kinds[:n, None] == -kinds[n:]] *= -1  # a converse has its ends the other way
        similarity = (sums[:n] @ sums[n:].T * (1 + np.minimum(agreement, 0))).clip(0, 1)
        precision, recall = (fmean(similarity.max(axis).tolist()) for axis in (1, 0))
        f1 = 2 * precision * recall / (precision + recall or 1)
    bag = bag_cosine(caption, references)
    return (f1 + bag) / 2 if stated else bag, precision, recall


def bag_cosine(caption: Claims, references: list[Claims]) -> float:
    """The half of `match` that is blind to order: the cosine with the references' mean."""
    theirs = _unit(np.add.reduce([_of_words(own.words) for own in references]))
    return min(max(float(_of_words(caption.words) @ theirs), 0.0), 1.0)


def unsupported(claims: list[Claims], others: list[Claims]) -> list[Fact]:
    """The facts of `claims`, commonest first, with which none of `others` agrees in each part."""
    theirs = {fact for own in others for fact in own.facts}
    counts = Counter(fact for own in claims for fact in own.facts if fact not in theirs)
    ours = sorted(counts, key=lambda fact: (-counts[fact], len(fact)))
    return [a for a in ours if not any(len(a) <= len(b) and all(map(_alike, a, b)) for b in theirs)]


@lru_cache(1 << 18)
def _alike(one: str, other: str) -> bool:
    senses = bundled_wordnet().senses
    return bool(senses(one) & senses(other)) or _of_words(one) @ _of_words(other) > _ALIKE


@lru_cache(1 << 16)
def _of_fact(fact: Fact) -> tuple[np.ndarray, np.ndarray, float]:
    """The unit sum of its words; and a relation's subject minus its object, and its kind.

    A relation earns nothing from one whose direction is the opposite. Kinds are in directions.txt.
    """
    if len(fact) < 3:
        return _of_words(" ".join(fact)), _of_words(""), 0
    words = fact[1].split()
    endings = (" ".join(words[start:]) for start in range(len(words)))
    kind = float(next(filter(None, map(_KINDS.get, endings)), "nan"))
    direction = _unit(_of_words(fact[0]) - _of_words(fact[2])) if kind != 0 else _of_words("")
    return _of_words(" ".join(fact)), direction, kind


@lru_cache(1 << 16)
def _of_words(text: str) -> np.ndarray:
    return _unit(bundled_vectors().sum(text))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (float(vector @ vector) ** 0.5 or 1)
