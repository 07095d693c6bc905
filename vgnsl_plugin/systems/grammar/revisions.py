"""Bonuses from word statistics that correct where draft grammars attach their phrases."""

from dataclasses import dataclass

import numpy as np

from vgnsl_plugin.systems.grammar.bonuses import Evidence, SpanBonus
from vgnsl_plugin.systems.grammar.spans import Spans
from vgnsl_plugin.training.settings import check_range

_SMOOTHING = 1000  # keeps rare middle words from deciding
_SHARE_OF_BEST = 0.7


@SpanBonus.register("opening")
@dataclass
class Opening(SpanBonus):
    """1 for a likely subject: the start of a caption, up to a word such as "is".

    A word counts if, in the drafts, over `threshold` of its uses follow a phrase that starts the
    caption. The span's last word must also be one that usually ends a phrase.
    """

    threshold: float = 0.4

    def __post_init__(self) -> None:
        check_range(0, 1, threshold=self.threshold)

    def values(self, evidence: Evidence) -> np.ndarray:
        table, drafts = evidence.table, evidence.draft_charts()
        seen, follows, closes = np.zeros((3, table.id_count))

        def tally(words: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            flat = None if weights is None else weights.ravel()
            return np.bincount(words.ravel(), flat, table.id_count)

        for spans in table:
            probability, opening = drafts[spans.cells], spans.is_first & ~spans.is_last
            seen += tally(spans.words[:, 1:-1])
            follows += tally(spans.after[:, opening], probability[:, opening])
            ends, firsts = np.unique(spans.end, return_index=True)
            closed = np.add.reduceat(probability, firsts, axis=1)
            closes += tally(spans.words[:, ends], np.minimum(closed, 1))
        # The constants keep rare words from deciding.
        opens_rest = follows / (seen + 3) > self.threshold
        can_close = (closes + 0.5) / (seen + 1) > 0.5
        return table.fill(lambda s: s.is_first & opens_rest[s.after] & can_close[s.last])


@SpanBonus.register("deletion")
@dataclass
class Deletion(SpanBonus):
    """log p(next word | the word before the span) − log p(next word | the span's last word).

    It is high where the caption would read as well without the span, as with the first phrase in
    "sitting on a bench in a park", and low for "on top" before "of". It is cut off at ±`limit`,
    and only inner spans that some draft proposes get it.
    """

    limit: float = 2.0

    def __post_init__(self) -> None:
        check_range(0, limit=self.limit)

    def values(self, evidence: Evidence) -> np.ndarray:
        table, drafts = evidence.table, evidence.draft_charts()
        size, smoothing = table.id_count, 5
        groups = [(spans.words[:, :-1] * size + spans.words[:, 1:]).ravel() for spans in table]
        bigrams, counts = np.unique(np.concatenate(groups), return_counts=True)
        as_first = np.bincount(bigrams // size, counts, size)
        unigram = np.bincount(bigrams % size, counts, size) / counts.sum()

        def log_probability(word: np.ndarray, previous: np.ndarray) -> np.ndarray:
            wanted = previous * size + word
            place = np.searchsorted(bigrams, wanted).clip(max=len(bigrams) - 1)
            count = counts[place] * (bigrams[place] == wanted)
            return np.log((count + smoothing * unigram[word]) / (as_first[previous] + smoothing))

        def score(spans: Spans) -> np.ndarray:
            proposed = (drafts[spans.cells] > 0.1) & ~spans.is_first & ~spans.is_last
            after, values = spans.after[proposed], np.zeros(proposed.shape)
            values[proposed] = log_probability(after, spans.before[proposed])
            values[proposed] -= log_probability(after, spans.last[proposed])
            return values.clip(-self.limit, self.limit)

        return table.fill(score)


@SpanBonus.register("symmetry")
class Symmetry(SpanBonus):
    """1 for a trigram such as "black and white", if "white and black" is in the corpus too.

    Its middle word must be one whose neighbours often swap places (Davidov and Rappoport 2006).
    """

    def values(self, evidence: Evidence) -> np.ndarray:
        table = evidence.table
        size = table.id_count

        def trigrams(spans: Spans) -> np.ndarray:
            words = spans.words[:, 1:-1].astype(np.int64)
            return (words[:, :-2] * size + words[:, 1:-1]) * size + words[:, 2:]

        seen = np.unique(np.concatenate([trigrams(spans).ravel() for spans in table]))
        first, middle, last = seen // size**2, seen // size % size, seen % size
        mirrored = np.isin((last * size + middle) * size + first, seen) & (first != last)
        rate = np.bincount(middle, mirrored, size) / (np.bincount(middle, None, size) + _SMOOTHING)
        symmetric = seen[mirrored & (rate[middle] >= _SHARE_OF_BEST * rate.max())]

        charts = table.zeros()
        for spans in table:
            cells = spans.cells[:, spans.end - spans.start == 3]
            charts[cells] = np.isin(trigrams(spans), symmetric)
        return charts
