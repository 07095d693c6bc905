"""Every span of a corpus, laid out so that a bonus is a few array operations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.parsers.charts import cell, chart_offsets
from vgnsl_plugin.text.words import PADDING

EDGE = PADDING
"""Stands for the word before a caption's first, and after its last."""


class Spans(NamedTuple):
    """The spans of all captions of one length. The first four have the shape (spans,)."""

    start: np.ndarray
    end: np.ndarray
    is_first: np.ndarray  # whether it starts the caption
    is_last: np.ndarray
    words: np.ndarray  # Shape: (captions, length + 2), between two EDGEs
    cells: np.ndarray  # Shape: (captions, spans); places in the corpus's charts

    @property
    def before(self) -> np.ndarray:
        """The id of the word before each span, (captions, spans)."""
        return self.words[:, self.start]

    @property
    def last(self) -> np.ndarray:
        """The id of each span's last word."""
        return self.words[:, self.end]

    @property
    def after(self) -> np.ndarray:
        """The id of the word after each span."""
        return self.words[:, self.end + 1]


@dataclass
class SpanTable:
    """Captions as `ids[starts[i]:][:lengths[i]]`, with ids below `id_count`, and their charts.

    If `mirrored`, iterating reads each caption backwards, while `cells` still point into the charts
    of the captions as written. That turns a bonus for head-initial languages into its mirror image.
    """

    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    id_count: int
    mirrored: bool = False

    def __post_init__(self) -> None:
        self.bases = chart_offsets(self.lengths)

    def __iter__(self) -> Iterator[Spans]:
        """Spans of two or more words, length by length."""
        for length in np.unique(self.lengths[self.lengths > 1]).tolist():
            captions = np.flatnonzero(self.lengths == length)
            end, start = np.tril_indices(length + 1, -2)
            words = self.ids[self.starts[captions, None] + np.arange(length)]
            cells = self.bases[captions, None] + cell(start, end)
            if self.mirrored:
                words = words[:, ::-1]
                cells = self.bases[captions, None] + cell(length - end, length - start)
            words = np.pad(words, ((0, 0), (1, 1)), constant_values=EDGE)
            yield Spans(start, end, start == 0, end == length, words, cells)

    def zeros(self) -> np.ndarray:
        """Empty charts, (cells,)."""
        return np.zeros(self.bases[-1], np.float32)

    def fill(self, value: Callable[[Spans], np.ndarray]) -> np.ndarray:
        """The charts that hold `value` of each span."""
        charts = self.zeros()
        for spans in self:
            charts[spans.cells] = value(spans)
        return charts

    def sums_by_end(self, charts: np.ndarray) -> np.ndarray:
        """For each word, the sum over the spans that end with it."""
        sizes = ranges(np.ones_like(self.lengths), self.lengths)
        return np.add.reduceat(charts, np.cumsum(sizes) - sizes)

    def cells_of(self, captions: np.ndarray) -> np.ndarray:
        """The indices of all cells in these captions' charts."""
        return ranges(self.bases[captions], self.bases[captions + 1] - self.bases[captions])


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """All the `range(start, start + size)`, one after another."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
