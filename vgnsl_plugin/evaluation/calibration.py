"""Whether a labelled parse's confidences are the probabilities that they claim to be."""

from collections.abc import Iterable

import numpy as np

from vgnsl_plugin.trees.tree import Tree

_BINS = 10


def score_confidences(gold: Iterable[Tree], predicted: Iterable[Tree]) -> dict[str, float]:
    """How well confidences predict precision, in percent, over all predicted phrases.

    A phrase is right if the gold tree has its span, with its label as the lowest. The
    `calibration_error` is the mean gap between confidence and precision in ten equal bins,
    weighted by their sizes. `confident_share` of the phrases are above 0.9, and they have the
    `confident_precision`.
    """
    confidences, outcomes = [], []
    for truth, tree in zip(gold, predicted, strict=True):
        lowest = {(start, end): label for label, start, end in truth.labels or ()}
        confidences += tree.label_confidences or []
        outcomes += [lowest.get((start, end)) == label for label, start, end in tree.labels or ()]
    confidence, right = np.array(confidences), np.array(outcomes, float)
    bins = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    gaps, confident = np.bincount(bins, confidence - right), confidence > 0.9
    return {
        "calibration_error": float(100 * np.abs(gaps).sum() / max(len(right), 1)),
        "confident_share": float(100 * confident.sum() / max(len(right), 1)),
        "confident_precision": float(100 * right[confident].sum() / max(confident.sum(), 1)),
    }
