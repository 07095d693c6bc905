"""The concreteness baselines: a score for each word, wherever it came from, and Algorithm 2."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vgnsl_plugin.modules.concreteness_parsing import concreteness_merges, rescale
from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.trees.decoding import from_merges
from vgnsl_plugin.trees.tree import Span, Tree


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

    def _state(self) -> tuple[Settings, Arrays]:
        settings = {"words": list(self.scores), "right_weight": self.right_weight}
        return settings, {"scores": np.array(list(self.scores.values()), np.float64)}

    @classmethod
    def _from_state(cls, settings: Settings, arrays: Arrays) -> "ConcretenessParser":
        check_shapes(arrays, scores=(len(settings["words"]),))
        scores = dict(zip(settings["words"], arrays["scores"].tolist()))
        return cls(scores, settings["right_weight"])
