"""Pointwise mutual information of neighbouring words (Church and Hanks 1990)."""

import numpy as np


def count_pairs(ids: np.ndarray, offsets: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct neighbour pairs within sentences, as sorted `left * size + right`, counted."""
    sentence_of = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    pairs = (ids[:-1] * size + ids[1:])[sentence_of[:-1] == sentence_of[1:]]
    keys, counts = np.unique(pairs, return_counts=True)
    return keys, counts


def pmi(
    ids: np.ndarray,
    word_counts: np.ndarray,
    pairs: np.ndarray,
    pair_counts: np.ndarray,
    smoothing: float,
) -> np.ndarray:
    """`log p(left, right) / (p(left) p(right))` for each neighbour pair in `ids`.

    `smoothing` is added to each count, so that pairs never seen are finite and can be ranked.
    """
    left, right = ids[:-1], ids[1:]
    wanted = left * len(word_counts) + right
    places = np.searchsorted(pairs, wanted)
    seen = np.append(pairs, -1)[places] == wanted
    together = np.full(len(wanted), float(smoothing))
    together[seen] += pair_counts[places[seen]]
    apart = (word_counts[left] + smoothing) * (word_counts[right] + smoothing)
    scale = max(float(word_counts.sum()), 1) ** 2 / max(float(pair_counts.sum()), 1)
    return np.log(together / apart * scale)
