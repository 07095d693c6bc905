"""From the scores of spans to flat trees.

A sentence of n tokens has n + 1 fenceposts, the places between and around its tokens. Those of a
batch stand in one row, as do its charts (see `parsers.charts`).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell
from vgnsl_plugin.parsers.constraints import FORBIDDEN, REQUIRED

THRESHOLD = 0.45
"""Spans more probable than this are kept. The best threshold is half the F1 that is reached."""

_THRESHOLD_LOGIT = math.log(THRESHOLD / (1 - THRESHOLD))
_CERTAIN = 20.0  # as a logit


class Scores(NamedTuple):
    """A model's scores for all spans of a batch."""

    phrase_logits: np.ndarray
    """Shape: (cells,). The log odds that each span is a phrase."""
    label_logits: Callable[[np.ndarray], np.ndarray]
    """From rows of (cell, left fencepost, right fencepost) to shape (rows, labels)."""


class Decoded(NamedTuple):
    """Phrases, sentence by sentence in pre-order."""

    spans: np.ndarray  # Shape: (phrases, 3); sentence, start, end
    labels: np.ndarray  # Shape: (phrases,)
    evidence: np.ndarray  # Shape: (phrases, `EVIDENCE`); what confidences are regressed on


EVIDENCE = 5


def decode(scores: Scores, marks: np.ndarray, lengths: np.ndarray) -> Decoded:
    """The best flat trees of sentences of `lengths`, under the `constraint_charts` in `marks`."""
    spans, places, logits = _best_flat_trees(scores.phrase_logits, marks, lengths)
    return Decoded(spans, *_name(scores.label_logits(places), logits, spans))


@kernel
def span_places(lengths: np.ndarray) -> np.ndarray:
    """Shape: (cells, 2). The left and right fencepost of every span."""
    places = np.empty((cell(0, lengths + 1).sum(), 2), np.int64)
    here = post = 0
    for length in lengths:
        for end in range(1, length + 1):
            for start in range(end):
                places[here, 0], places[here, 1] = post + start, post + end
                here += 1
        post += length + 1
    return places


@kernel
def _best_flat_trees(
    logits: np.ndarray, marks: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CKY over max(0, probability - `THRESHOLD`); spans that gain nothing are left out."""
    room, size = 2 * lengths.sum(), MAX_LENGTH + 1
    spans, places = np.empty((room, 3), np.int64), np.empty((room, 3), np.int64)
    chosen = np.empty(room, np.float32)
    best, by_end = np.zeros((size, size), np.float32), np.zeros((size, size), np.float32)
    kept, pending = np.empty((size, size), np.bool_), np.empty((size, 2), np.int64)
    base = post = written = 0
    for sentence in range(len(lengths)):
        length = lengths[sentence]
        if not 0 < length <= MAX_LENGTH:
            raise ValueError("the sentence is empty, or too long for a chart")
        for end in range(1, length + 1):
            for start in range(end - 1, -1, -1):
                here, total = base + cell(start, end), np.float32(0)
                for middle in range(start + 1, end):
                    total = max(total, best[start, middle] + by_end[end, middle])
                kept[start, end] = marks[here] == REQUIRED
                if marks[here] == FORBIDDEN:
                    pass
                elif logits[here] > _THRESHOLD_LOGIT:
                    total += np.float32(1 / (1 + np.exp(-logits[here])) - THRESHOLD)
                    kept[start, end] = True
                if marks[here] == REQUIRED:  # whatever crosses it is forbidden
                    total += np.float32(1)
                best[start, end] = by_end[end, start] = total
        pending[0, 0], pending[0, 1], depth = 0, length, 1
        while depth:
            depth -= 1
            start, end = pending[depth, 0], pending[depth, 1]
            here, whole = base + cell(start, end), end - start == length
            if whole or kept[start, end]:
                spans[written, 0], spans[written, 1], spans[written, 2] = sentence, start, end
                places[written, 0] = here
                places[written, 1], places[written, 2] = post + start, post + end
                chosen[written] = _CERTAIN if whole or marks[here] == REQUIRED else logits[here]
                written += 1
            if end - start > 1:
                split, total = start + 1, np.float32(-1)
                for middle in range(start + 1, end):
                    if best[start, middle] + by_end[end, middle] > total:
                        split, total = middle, best[start, middle] + by_end[end, middle]
                pending[depth, 0], pending[depth, 1] = split, end
                pending[depth + 1, 0], pending[depth + 1, 1] = start, split
                depth += 2
        base, post = base + cell(0, length + 1), post + length + 1
    return spans[:written], places[:written], chosen[:written]


@kernel
def _name(
    label_logits: np.ndarray, phrase_logits: np.ndarray, spans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase's best label, and its evidence.

    That is the log odds of span and label together, a constant, both again if the span was
    given, and whether it is one word.
    """
    labels = np.empty(len(spans), np.int64)
    evidence = np.zeros((len(spans), EVIDENCE), np.float32)
    for row in range(len(spans)):
        best, rivals = 0, np.float32(0)
        for label in range(label_logits.shape[1]):
            if label_logits[row, label] > label_logits[row, best]:
                best = label
        for label in range(label_logits.shape[1]):
            gap = label_logits[row, label] - label_logits[row, best]
            if label != best and gap > -12:
                rivals += np.exp(gap)
        doubt = np.exp(-phrase_logits[row])
        odds = -np.log(rivals + doubt + rivals * doubt + np.float32(1e-5))
        labels[row], evidence[row, 0], evidence[row, 1] = best, odds, 1
        if phrase_logits[row] == _CERTAIN:
            evidence[row, 2], evidence[row, 3] = odds, 1
        evidence[row, 4] = spans[row, 2] - spans[row, 1] == 1
    return labels, evidence


@kernel
def innermost(
    sentences: np.ndarray, starts: np.ndarray, ends: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """Whether each phrase holds none with its label. The arrays are (phrases,), in pre-order."""
    result, latest = np.ones(len(labels), np.bool_), np.full(count, -1, np.int64)
    for row in range(len(labels)):
        before = latest[labels[row]]
        if before >= 0 and sentences[before] == sentences[row] and starts[row] < ends[before]:
            result[before] = False
        latest[labels[row]] = row
    return result
