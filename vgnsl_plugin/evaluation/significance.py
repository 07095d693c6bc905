"""Whether two systems' corpus F1 really differs: 95% intervals and p-values, in points of F1.

A system is given by its counts, of shape (sentences, 2). For each sentence they hold twice the
matched spans, and the gold plus the predicted spans, as `BracketScorer.add` returns them.
"""

from typing import NamedTuple

import numpy as np

RESAMPLES = 10_000
_RESAMPLES_AT_ONCE = 250


class Difference(NamedTuple):
    """The second system's F1 minus the first's, its 95% interval, and a two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def compare_parses(first: np.ndarray, second: np.ndarray, seed: int = 0) -> Difference:
    """Compare two fixed parsers by their counts on the same sentences.

    The interval is the percentile one of a paired bootstrap over sentences. The p-value is from
    a paired permutation test, which swaps the two parses of each sentence at random.
    """
    # Sentences with equal counts are drawn together, so a large corpus takes little longer.
    kinds, sizes = np.unique(np.hstack([first, second]), axis=0, return_counts=True)
    kinds, generator = kinds.astype(float), np.random.default_rng(seed)
    totals, swap = sizes @ kinds, kinds[:, [2, 3, 0, 1]] - kinds
    resampled, permuted = [], []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        drawn = generator.multinomial(len(first), sizes / len(first), _RESAMPLES_AT_ONCE)
        resampled.append(_gain(drawn @ kinds))
        permuted.append(_gain(totals + generator.binomial(sizes, 0.5, drawn.shape) @ swap))
    difference = float(_gain(totals))
    as_large = np.count_nonzero(np.abs(permuted) >= abs(difference) - 1e-10)
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    return Difference(difference, low, high, (int(as_large) + 1) / (RESAMPLES + 1))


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


def _gain(totals: np.ndarray) -> np.ndarray:
    """The second F1 minus the first, from both systems' summed counts side by side."""
    return _f1(totals[..., 2:]) - _f1(totals[..., :2])


def _influence(counts: np.ndarray) -> np.ndarray:
    """Each sentence's first-order effect on the mean F1 (the delta method). Shape: (sentences,)."""
    residuals = 100 * counts[..., 0] - _f1(counts.sum(axis=1))[:, None] * counts[..., 1]
    return (residuals / np.maximum(counts[..., 1].mean(axis=1, keepdims=True), 1e-9)).mean(axis=0)
