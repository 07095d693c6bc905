"""A softmax over "no phrase" and the labels, on the features of a grammar's chart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.spans.flat_trees import Scores, span_places
from vgnsl_plugin.systems.labeller.features import Features, chart_features, grammars_in
from vgnsl_plugin.systems.labeller.lbfgs import minimise

_L2, _STEPS = 1.0, 150


class Weights(NamedTuple):
    """A column for each label, and a last one that they share. "No phrase" has the logit 0."""

    spans: np.ndarray  # Shape: (span features, labels + 1)
    words: np.ndarray
    """Shape: (word features, 4, labels + 1): a span's first and last word, and those beside it."""


class LinearScorer:
    """Scores spans by `Weights` on the chart features of a frozen `grammar`."""

    name = "linear"

    def __init__(self, grammar: Parser, weights: Weights) -> None:
        self.grammar, self.weights = grammar, weights
        self._grammars = grammars_in(grammar)

    def __call__(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        return score(self.weights, chart_features(self._grammars, sentences, lengths), lengths)

    def knows(self, token: str) -> bool:
        return self.grammar.knows(token)

    def concreteness(self, token: str) -> float | None:
        return self.grammar.concreteness(token)

    def to_state(self) -> tuple[Settings, Arrays]:
        description, arrays = storage.describe(self.grammar)
        arrays = {f"grammar.{name}": array for name, array in arrays.items()}
        return {"grammar": description}, arrays | self.weights._asdict()

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays, labels: int) -> "LinearScorer":
        own = {n.removeprefix("grammar."): a for n, a in arrays.items() if n.startswith("grammar.")}
        grammar = storage.rebuild(settings["grammar"], own)
        spans, words = chart_features(grammars_in(grammar), [["a"]], np.ones(1, np.int64))
        columns = labels + 1
        check_shapes(arrays, spans=(spans.shape[1], columns), words=(words.shape[1], 4, columns))
        return cls(grammar, Weights(arrays["spans"], arrays["words"]))


def score(weights: Weights, features: Features, lengths: np.ndarray) -> Scores:
    """The scores of all spans of sentences of `lengths` (sentences,), from their `features`."""
    size, _, columns = weights.words.shape
    logits = Linear(weights.spans)(features.spans)[:, :columns].copy()
    words = Linear(weights.words.reshape(size, -1))(features.words)[:, : 4 * columns]
    _add_words(logits, _padded(words.reshape(-1, 4, columns)), _neighbours(lengths))
    labels = logits[:, :-1]
    peaks = labels.max(axis=1)
    totals = np.log(np.exp(labels - peaks[:, None]).sum(axis=1)) + peaks
    return Scores(totals + logits[:, -1], lambda places: labels[places[:, 0]])


def fit(features: Features, lengths: np.ndarray, targets: np.ndarray, labels: int) -> Weights:
    """Minimise the summed log loss with an L2 penalty. `targets` has each cell's label, or -1."""
    columns, neighbours = labels + 1, _neighbours(lengths)
    split = features.spans.shape[1] * columns

    def unflatten(flat: np.ndarray) -> Weights:
        return Weights(flat[:split].reshape(-1, columns), flat[split:].reshape(-1, 4, columns))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unflatten(flat)
        logits = features.spans @ weights.spans
        words = features.words @ weights.words.reshape(-1, 4 * columns)
        words = _padded(words.reshape(-1, 4, columns))
        _add_words(logits, words, neighbours)
        d_words = np.zeros_like(words)
        loss = _log_loss(logits, targets, d_words, neighbours)
        gradients = (
            features.spans.T @ logits,
            features.words.T @ d_words[:-1].reshape(-1, 4 * columns),
        )
        gradient = np.concatenate([part.ravel() for part in gradients])
        return loss + _L2 * float(flat @ flat), gradient + np.float32(2 * _L2) * flat

    start = np.zeros(split + features.words.shape[1] * 4 * columns, np.float32)
    return unflatten(minimise(objective, start, _STEPS))


def _padded(words: np.ndarray) -> np.ndarray:
    """With a last row of zeros, for the word beyond a sentence's edge."""
    return np.concatenate([words, np.zeros((1, *words.shape[1:]), np.float32)])


def _neighbours(lengths: np.ndarray) -> np.ndarray:
    """Shape: (cells, 4). Each span's first word, last word and those beside it, or the padding."""
    total = lengths.sum()
    posts = np.arange(total + len(lengths)) - np.repeat(np.arange(len(lengths)), lengths + 1)
    after, before = posts.copy(), posts - 1
    lasts = np.cumsum(lengths + 1) - 1
    after[lasts], before[lasts - lengths] = total, total
    left, right = span_places(lengths).T
    return np.stack([after[left], before[right], before[left], after[right]], axis=1)


@kernel
def _add_words(logits: np.ndarray, words: np.ndarray, neighbours: np.ndarray) -> None:
    for row in range(len(logits)):
        a, b, c, d = neighbours[row, 0], neighbours[row, 1], neighbours[row, 2], neighbours[row, 3]
        for i in range(logits.shape[1]):
            logits[row, i] += words[a, 0, i] + words[b, 1, i] + words[c, 2, i] + words[d, 3, i]


@kernel
def _log_loss(
    logits: np.ndarray, targets: np.ndarray, d_words: np.ndarray, neighbours: np.ndarray
) -> float:
    """The summed loss. `logits` are replaced by their gradient, which `d_words` gathers."""
    loss, shared = 0.0, logits.shape[1] - 1
    for row in range(len(logits)):
        peak, target = np.float32(0), targets[row]
        for i in range(shared):
            logits[row, i] += logits[row, shared]
            peak = max(peak, logits[row, i])
        loss += float(peak - (logits[row, target] if target >= 0 else 0))
        none = np.exp(-peak)
        total = none
        for i in range(shared):
            gap = logits[row, i] - peak
            logits[row, i] = np.exp(gap) if gap > -16 else 0
            total += logits[row, i]
        loss += np.log(total)
        for i in range(shared):
            logits[row, i] /= total
        logits[row, shared] = 1 - none / total
        if target >= 0:
            logits[row, target] -= 1
            logits[row, shared] -= 1
        for side in range(4):
            word = neighbours[row, side]
            for i in range(shared + 1):
                d_words[word, side, i] += logits[row, i]
    return loss
