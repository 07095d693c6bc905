"""95% intervals for corpus scores, and p-values for the difference between two systems.

A system is given by its statistics, of shape (items, statistics), and its score is a function of
their sums. For bracket F1, a sentence's statistics are its counts as `BracketScorer.add` returns
them: twice the matched spans, and the gold plus the predicted spans.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
_RESAMPLES_AT_ONCE = 250
_CELLS_AT_ONCE = 1 << 24

Score = Callable[[np.ndarray], np.ndarray]
"""From summed statistics (..., statistics) to one score (...) or to several (..., scores)."""


class Interval(NamedTuple):
    """A corpus score and its 95% interval."""

    score: float
    low: float
    high: float


class Difference(NamedTuple):
    """The second system's score minus the first's, its 95% interval, and a two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def bootstrap(
    statistics: np.ndarray, score: Score, resamples: int = RESAMPLES, seed: int = 0
) -> list[Interval]:
    """Each score of `statistics` (items, statistics), with its percentile bootstrap interval.

    >>> bootstrap(np.array([[1, 1], [0, 1]] * 50), lambda sums: sums[..., 0] / sums[..., 1])
    [Interval(score=0.5, low=0.4, high=0.6)]
    """
    kinds, sizes = _kinds(statistics)
    draws = _draws(sizes, resamples, np.random.default_rng(seed))
    resampled = np.concatenate([score(drawn @ kinds) for drawn in draws])
    bounds = np.percentile(resampled, [2.5, 97.5], axis=0)
    return [Interval(*row) for row in np.column_stack([score(sizes @ kinds), *bounds]).tolist()]


def compare(
    first: np.ndarray, second: np.ndarray, score: Score, resamples: int = RESAMPLES, seed: int = 0
) -> list[Difference]:
    """Compare each score of two systems, by their statistics (items, statistics) on the same items.

    The interval is the percentile one of a paired bootstrap over items. The p-value is from a
    paired permutation test, which swaps the two systems' statistics for each item at random.

    >>> compare(np.zeros((20, 1)), np.ones((20, 1)), lambda sums: sums / 20, resamples=999)
    [Difference(difference=1.0, low=1.0, high=1.0, p_value=0.001)]
    """
    width, generator = first.shape[1], np.random.default_rng(seed)
    kinds, sizes = _kinds(np.hstack([first, second]))
    totals, swap = sizes @ kinds, np.roll(kinds, width, axis=1) - kinds

    def gain(sums: np.ndarray) -> np.ndarray:
        return score(sums[..., width:]) - score(sums[..., :width])

    resampled, permuted = [], []
    for drawn in _draws(sizes, resamples, generator):
        resampled.append(gain(drawn @ kinds))
        permuted.append(gain(totals + generator.binomial(sizes, 0.5, drawn.shape) @ swap))
    as_large = (np.abs(np.concatenate(permuted)) >= np.abs(gain(totals)) - 1e-10).sum(axis=0)
    bounds = np.percentile(np.concatenate(resampled), [2.5, 97.5], axis=0)
    table = np.column_stack([gain(totals), *bounds, (as_large + 1) / (resamples + 1)])
    return [Difference(*row) for row in table.tolist()]


def compare_parses(first: np.ndarray, second: np.ndarray, seed: int = 0) -> Difference:
    """`compare` two fixed parsers' F1, in points, by their counts (sentences, 2).

    >>> compare_parses(np.array([[2, 4]] * 30), np.array([[3, 4]] * 30)).difference
    25.0
    """
    return compare(first, second, _f1, seed=seed)[0]


def compare_runs(first: np.ndarray, second: np.ndarray, same_runs: bool = False) -> Difference:
    """Compare two systems' mean F1 over seeds. Their counts are (seeds, sentences, 2).

    This is Welch's t interval over the seeds, with the variance that comes from the sample of
    sentences added. A bootstrap over so few seeds would be too narrow. A system with one seed is
    taken to have no randomness. With `same_runs`, as for two decoders, the seeds are paired.
    """
    from scipy import stats  # only the train extra has it

    scores = [_f1(counts.sum(axis=1)) for counts in (first, second)]
    difference = float(scores[1].mean() - scores[0].mean())
    samples = [scores[1] - scores[0]] if same_runs else scores
    samples = [*samples, _influence(second) - _influence(first)]
    # The variance of each sample's mean, and its degrees of freedom
    parts = [(x.var(ddof=1) / len(x), len(x) - 1) for x in samples if len(x) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-20:  # identical trees, or a single sentence: no evidence either way
        margin = 100.0 if difference else 0.0
        return Difference(difference, -margin, margin, 1.0)
    t = stats.t(variance**2 / sum(part**2 / freedom for part, freedom in parts))
    margin = float(t.ppf(0.975) * variance**0.5)
    p_value = float(2 * t.sf(abs(difference) / variance**0.5))
    return Difference(difference, difference - margin, difference + margin, p_value)


def _f1(totals: np.ndarray) -> np.ndarray:
    return 100 * totals[..., 0] / np.maximum(totals[..., 1], 1)


def _kinds(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows and how often each occurs. Equal items are drawn together, for speed."""
    kinds, sizes = np.unique(statistics, axis=0, return_counts=True)
    return kinds.astype(float), sizes


def _draws(
    sizes: np.ndarray, resamples: int, generator: np.random.Generator
) -> Iterator[np.ndarray]:
    """How often each resample draws each kind, in blocks of shape (some resamples, kinds)."""
    block = min(_RESAMPLES_AT_ONCE, max(1, _CELLS_AT_ONCE // len(sizes)))
    for start in range(0, resamples, block):
        yield generator.multinomial(sizes.sum(), sizes / sizes.sum(), min(block, resamples - start))


def _influence(counts: np.ndarray) -> np.ndarray:
    """Each sentence's first-order effect on the mean F1 (the delta method). Shape: (sentences,)."""
    residuals = 100 * counts[..., 0] - _f1(counts.sum(axis=1))[:, None] * counts[..., 1]
    return (residuals / np.maximum(counts[..., 1].mean(axis=1, keepdims=True), 1e-9)).mean(axis=0)
