"""Scores for every span of many sentences in one flat array, and the best tree under them.

A sentence of n tokens takes n(n + 1) / 2 cells. A span's cell doesn't depend on n, so the chart
of a prefix is a prefix of the chart.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.trees.tree import Span

MAX_LENGTH = 48
"""The longest sentence that gets one chart. Beyond it, cubic time is too slow."""


@register_jitable(inline="always")
def cell(start: Any, end: Any) -> Any:
    """A span's index in its chart, for numbers or arrays. `cell(0, n + 1)` is the chart's size."""
    return (end * (end - 1) >> 1) + start


def chart_offsets(lengths: np.ndarray) -> np.ndarray:
    """Where each sentence's chart starts, and where the last one ends: (sentences + 1,)."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(cell(0, lengths + 1), out=offsets[1:])
    return offsets


def indicator_charts(trees: Sequence[Sequence[Span]], lengths: np.ndarray) -> np.ndarray:
    """Charts (cells,) with 1 for each span of the sentences' trees, and 0 for all others."""
    spans = np.array([span for tree in trees for span in tree], np.int64).reshape(-1, 2)
    return mark_spans(spans, np.array([len(tree) for tree in trees], np.int64), lengths)


def mark_spans(spans: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`indicator_charts` from one array, which has `counts[i]` spans of sentence i."""
    offsets = chart_offsets(lengths)
    charts = np.zeros(offsets[-1], np.float32)
    charts[np.repeat(offsets[:-1], counts) + cell(*spans.T)] = 1
    return charts


@kernel
def best_trees(charts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CKY, O(n³): the pre-order spans of the binary trees with the largest sums, and their scores.

    `charts` is (cells,) and `lengths` (sentences,). Returns (phrases, 2) and (phrases,), with
    n - 1 phrases for a sentence of n tokens. Ties go to the right-branching tree.
    """
    count, longest = 0, 1
    for length in lengths:
        count, longest = count + max(length - 1, 0), max(longest, length)
    spans, scores = np.empty((count, 2), np.int64), np.empty(count, np.float32)
    best = np.zeros((longest + 1, longest + 1), np.float64)
    splits = np.empty((longest + 1, longest + 1), np.int64)
    pending = np.empty((longest + 1, 2), np.int64)
    base = written = 0
    for length in lengths:
        for end in range(2, length + 1):
            for start in range(end - 2, -1, -1):
                split, total = start + 1, best[start + 1, end]
                for middle in range(start + 2, end):
                    if best[start, middle] + best[middle, end] > total:
                        split, total = middle, best[start, middle] + best[middle, end]
                best[start, end] = total + charts[base + cell(start, end)]
                splits[start, end] = split
        pending[0, 0], pending[0, 1], depth = 0, length, 1
        while depth:
            depth -= 1
            start, end = pending[depth, 0], pending[depth, 1]
            if end - start > 1:
                spans[written, 0], spans[written, 1] = start, end
                scores[written] = charts[base + cell(start, end)]
                pending[depth, 0], pending[depth, 1] = splits[start, end], end
                pending[depth + 1, 0], pending[depth + 1, 1] = start, splits[start, end]
                written, depth = written + 1, depth + 2
        base += cell(0, length + 1)
    return spans, scores
