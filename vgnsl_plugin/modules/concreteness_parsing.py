"""Trees from the concreteness of words: Algorithm 2 of the paper."""

from collections.abc import Sequence


def rescale(scores: Sequence[float | None]) -> list[float]:
    """A sentence's scores spread over [-1, 1]. A word without a score is the most abstract.

    The paper prints half the range where the midpoint is meant.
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
        # Rounded, so that pairs that are equal on paper are equal here.
        ranks = [round(left + right_weight * right, 9) for left, right in zip(current, current[1:])]
        best = ranks.index(max(ranks))
        current[best : best + 2] = [(current[best] + current[best + 1]) / 2]
        positions.append(best)
    return positions
