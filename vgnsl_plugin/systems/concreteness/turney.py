"""Semi-supervised concreteness, after Turney et al. (2011) as the paper's appendix describes it.

Words are compared by their PMI with the words around them in a large text. An unrated word takes
the similarity-weighted mean of the ratings of the words most like it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

import numpy as np
from scipy import sparse

_LINES_AT_ONCE = 20_000
_BLOCK = 512
_TEXT_WORDS = 10_000


def count_contexts(
    lines: Iterable[Sequence[str]], window: int
) -> tuple[dict[str, int], sparse.csr_matrix]:
    """An index of the words, and how often each two stand within `window` words on a line."""
    index: dict[str, int] = {}
    counts = sparse.csr_matrix((0, 0))
    remaining = iter(lines)
    while chunk := list(islice(remaining, _LINES_AT_ONCE)):
        ids = np.array([index.setdefault(word, len(index)) for word in chain(*chunk)], np.int64)
        line_of = np.repeat(np.arange(len(chunk)), [len(line) for line in chunk])
        pairs = [
            np.stack([ids[:-gap], ids[gap:]])[:, line_of[:-gap] == line_of[gap:]]
            for gap in range(1, window + 1)
        ]
        left, right = np.concatenate(pairs, axis=1)
        counts.resize((len(index), len(index)))
        counts += sparse.csr_matrix((np.ones(len(left)), (left, right)), counts.shape)
    return index, (counts + counts.T).tocsr()


def pmi_vectors(counts: sparse.csr_matrix, rows: Sequence[int]) -> sparse.csr_matrix:
    """Those words' positive PMI with every context word, scaled to unit length."""
    totals = np.asarray(counts.sum(axis=1)).ravel()
    cells = counts[rows].tocoo()
    expected = totals[rows][cells.row] * totals[cells.col] / totals.sum()
    values = np.maximum(np.log(cells.data / expected), 0)
    lengths = np.sqrt(np.bincount(cells.row, values**2))
    values /= np.maximum(lengths[cells.row], 1e-12)
    return sparse.csr_matrix((values, (cells.row, cells.col)), cells.shape)


def estimate_ratings(
    words: Iterable[str],
    ratings: Mapping[str, float],
    lines: Iterable[Sequence[str]],
    window: int,
    neighbours: int,
) -> dict[str, float]:
    """Ratings for the unrated among `words` and the most frequent words of the tokenised `lines`.

    Each is a mean over the `neighbours` most similar rated words, by contexts of `window` words.
    """
    index, counts = count_contexts(lines, window)
    rated = [word for word in ratings if word in index]
    totals = np.asarray(counts.sum(axis=1)).ravel()
    frequent = sorted(index, key=lambda word: -totals[index[word]])[:_TEXT_WORDS]
    wanted = dict.fromkeys([*words, *frequent])
    unrated = [word for word in wanted if word in index and word not in ratings]
    if not rated or not unrated:
        return {}
    values = np.array([ratings[word] for word in rated])
    rated_vectors = pmi_vectors(counts, [index[word] for word in rated]).T.tocsr()
    vectors = pmi_vectors(counts, [index[word] for word in unrated])
    estimates = {}
    for start in range(0, len(unrated), _BLOCK):
        similarities = (vectors[start : start + _BLOCK] @ rated_vectors).toarray()
        for word, similarity in zip(unrated[start:], similarities):
            nearest = np.argsort(-similarity, kind="stable")[:neighbours]
            if similarity[nearest].any():
                estimates[word] = float(np.average(values[nearest], weights=similarity[nearest]))
    return estimates
