"""The concreteness baselines: a score for each word, wherever it came from, and Algorithm 2."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.trees.decoding import from_merges
from vgnsl_plugin.trees.tree import Span, Tree


def rescale(scores: Sequence[float | None]) -> list[float]:
    """A sentence's scores spread over [-1, 1]. A word without a score is the most abstract.

    Algorithm 2 as printed subtracts half the range, but only the midpoint gives [-1, 1].
    """
    known = [score for score in scores if score is not None]
    low, high = min(known, default=0.0), max(known, default=0.0)
    midpoint, half_range = (high + low) / 2, (high - low) / 2 or 1.0
    return [-1.0 if score is None else (score - midpoint) / half_range for score in scores]


def concreteness_merges(scores: Sequence[float], right_weight: float) -> list[int]:
    """Merge the pair of highest `left + right_weight * right`, the leftmost among equals.

    A phrase scores the mean of its two children. Returns positions in the shrinking sequence.
    """
    current = list(scores)
    positions = []
    while len(current) > 1:
        # Rounded, so that floating-point error breaks no tie.
        ranks = [round(left + right_weight * right, 9) for left, right in zip(current, current[1:])]
        best = ranks.index(max(ranks))
        current[best : best + 2] = [(current[best] + current[best + 1]) / 2]
        positions.append(best)
    return positions


class ConcretenessParser(Parser):
    """Joins the most concrete neighbours first.

    `scores` are by normalised word. `right_weight` is the paper's τ: 1, or 20 for +HI.
    """

    kind = "concreteness"

    def __init__(self, scores: Mapping[str, float], right_weight: float = 1.0) -> None:
        if not all(map(math.isfinite, [right_weight, *scores.values()])):
            raise ValueError("the scores and right_weight must be finite")
        self.scores = dict(scores)
        self.right_weight = right_weight

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        check_tokenised(sentences)
        return [Tree(tokens, self._spans(tokens)) for tokens in sentences]

    def _spans(self, tokens: Sequence[str]) -> list[Span]:
        scores = rescale([self.concreteness(token) for token in tokens])
        return from_merges(concreteness_merges(scores, self.right_weight))

    def knows(self, token: str) -> bool:
        return normalise(token) in self.scores

    def concreteness(self, token: str) -> float | None:
        return self.scores.get(normalise(token))

    def to_state(self) -> tuple[Settings, Arrays]:
        settings = {"words": list(self.scores), "right_weight": self.right_weight}
        return settings, {"scores": np.array(list(self.scores.values()), np.float64)}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "ConcretenessParser":
        check_shapes(arrays, scores=(len(settings["words"]),))
        scores = dict(zip(settings["words"], arrays["scores"].tolist()))
        return cls(scores, settings["right_weight"])
