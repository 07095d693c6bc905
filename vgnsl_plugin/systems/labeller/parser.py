"""The stored kind `phrases`: a span scorer, its labels and its calibration."""

from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.parsers.base import Arrays, Settings, check_shapes
from vgnsl_plugin.parsers.labelled import LabelledParser, PhraseArrays
from vgnsl_plugin.parsers.spans.decoding import find_phrase_arrays, with_joins
from vgnsl_plugin.parsers.spans.flat_trees import EVIDENCE
from vgnsl_plugin.systems.labeller.linear import LinearScorer
from vgnsl_plugin.systems.labeller.recurrent import RecurrentScorer
from vgnsl_plugin.trees.tree import Span

_SCORERS: dict[str, type[LinearScorer | RecurrentScorer]] = {
    scorer.name: scorer for scorer in (LinearScorer, RecurrentScorer)
}


class PhraseParser(LabelledParser):
    """Flat, labelled trees. `examples` counts the example trees that it learnt from.

    `calibration` holds the weights of a logistic regression on `Decoded.evidence`.
    """

    kind = "phrases"

    def __init__(
        self,
        scorer: LinearScorer | RecurrentScorer,
        labels: Sequence[str],
        calibration: np.ndarray,
        examples: int,
    ) -> None:
        self.scorer, self.calibration, self.examples = scorer, calibration, examples
        self.learnt_labels = list(labels)
        self.labels = with_joins(labels)

    def phrases(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None = None
    ) -> PhraseArrays:
        return find_phrase_arrays(self.scorer, self.labels, self.calibration, sentences, spans)

    def knows(self, token: str) -> bool:
        return self.scorer.knows(token)

    def concreteness(self, token: str) -> float | None:
        return self.scorer.concreteness(token)

    def to_state(self) -> tuple[Settings, Arrays]:
        settings, arrays = self.scorer.to_state()
        own = {"scorer": self.scorer.name, "labels": self.learnt_labels, "examples": self.examples}
        return own | settings, arrays | {"calibration": self.calibration}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "PhraseParser":
        check_shapes(arrays, calibration=(EVIDENCE,))
        if not (labels := settings["labels"]):
            raise ValueError("it has no labels")
        scorer = _SCORERS[settings["scorer"]].from_state(settings, arrays, len(labels))
        return cls(scorer, labels, arrays["calibration"], settings["examples"])
