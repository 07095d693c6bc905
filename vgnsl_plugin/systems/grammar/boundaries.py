"""Bonuses from the phrase boundaries that raw text shows: its punctuation and its ends."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vgnsl_plugin.systems.grammar.bonuses import Evidence, SpanBonus
from vgnsl_plugin.systems.grammar.spans import EDGE, Spans, SpanTable
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import UNKNOWN

_PRIOR_COUNT = 3
_LOWEST, _HIGHEST = 0.02, 2.5


def _breaks(evidence: Evidence) -> np.ndarray:
    """By word id, whether it is punctuation or a sentence's edge."""
    table, captions = evidence.table, evidence.corpus.captions
    ids, places = np.unique(table.ids, return_index=True)
    rows = np.searchsorted(table.starts, places, side="right") - 1
    breaks = np.zeros(table.id_count, bool)
    breaks[ids] = [is_punctuation(captions[r][p - table.starts[r]]) for r, p in zip(rows, places)]
    breaks[[EDGE, UNKNOWN]] = True, False
    return breaks


def _bigrams(table: SpanTable) -> tuple[np.ndarray, np.ndarray]:
    """The ids to the left and to the right of every gap, the sentences' edges included."""
    rows = [spans.words for spans in table]
    left, right = (np.concatenate([r[:, part].ravel() for r in rows]) for part in np.s_[:-1, 1:])
    return left, right


def _ratios(ids: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """By id, the mean of its `values` over the mean of all, smoothed towards 1."""
    sums, counts = np.bincount(ids, values / values.mean(), size), np.bincount(ids, None, size)
    return (sums + _PRIOR_COUNT) / (counts + _PRIOR_COUNT)


def gap_strength(evidence: Evidence) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """How much the gap between two word ids looks like the end of a phrase; 0 is average.

    A word's closing ratio is how often punctuation or the sentence's end follows it, relative to
    all words. The strength adds a term for each side of the gap:
    - half the log of the left word's ratio, at most 0. It is low for "the" and "red";
    - the log of the mean ratio of the words that precede the right word anywhere in the corpus.
      It is low for "dog" and "of", and high for "in".
    """
    (left, right), size = _bigrams(evidence.table), evidence.table.id_count
    closes = _ratios(left, _breaks(evidence)[right], size)
    follows = _ratios(right, closes.clip(max=_HIGHEST)[left], size)
    as_left, as_right = np.log(closes + _LOWEST).clip(max=0) / 2, np.log(follows + _LOWEST)
    as_right[EDGE] = 0
    return lambda before, after: as_left[before] + as_right[after]


@SpanBonus.register("boundary")
class Boundary(SpanBonus):
    """The `gap_strength` after the span."""

    def values(self, evidence: Evidence) -> np.ndarray:
        strength = gap_strength(evidence)
        return evidence.table.fill(lambda spans: strength(spans.last, spans.after))


@SpanBonus.register("chunk")
@dataclass
class Chunk(SpanBonus):
    """1 for a span whose only `gap_strength` over `threshold` is the one at its end."""

    threshold: float = -1.3

    def values(self, evidence: Evidence) -> np.ndarray:
        strength = gap_strength(evidence)

        def is_chunk(spans: Spans) -> np.ndarray:
            # Shape: (captions, length + 1); gap i lies before word i
            ends = strength(spans.words[:, :-1], spans.words[:, 1:]) > self.threshold
            ends[:, -1] = True
            seen = ends.cumsum(axis=1)
            return ends[:, spans.end] & (seen[:, spans.end - 1] == seen[:, spans.start])

        return evidence.table.fill(is_chunk)


@SpanBonus.register("standalone")
class Standalone(SpanBonus):
    """1 for a span that could be a caption itself: it ends one, and starts as captions tend to."""

    def values(self, evidence: Evidence) -> np.ndarray:
        left, right = _bigrams(evidence.table)
        opens = _ratios(right, left == EDGE, evidence.table.id_count) > 1
        return evidence.table.fill(lambda s: s.is_last & opens[s.words[:, s.start + 1]])


@SpanBonus.register("punctuation")
class Punctuation(SpanBonus):
    """-1 for a span with punctuation inside, unless it starts the sentence or follows a mark."""

    def values(self, evidence: Evidence) -> np.ndarray:
        breaks = _breaks(evidence)

        def crosses(spans: Spans) -> np.ndarray:
            seen = breaks[spans.words].cumsum(axis=1)
            return (seen[:, spans.end] > seen[:, spans.start + 1]) & ~breaks[spans.before]

        return -evidence.table.fill(crosses)
