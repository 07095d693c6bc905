"""The span layer of Stern, Andreas and Klein (2017): a hidden layer over two fenceposts."""

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers.base import Arrays
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell
from vgnsl_plugin.parsers.spans.flat_trees import Scores


class SpanLayer:
    """Scores spans from a BiLSTM's states. With H the size of a state and S that of this layer:

    - `fenceposts` (2H, 2S): a fencepost's share of the layer as a span's start, and as its end.
    - `widths` (`MAX_LENGTH`, S): the share of the span's width.
    - `output` (S, 1 + labels), `output_bias`: the logit of being a phrase, and of each label.
    """

    def __init__(self, arrays: Arrays) -> None:
        output, self._bias, self._widths = arrays["output"], arrays["output_bias"], arrays["widths"]
        self._fenceposts = Linear(arrays["fenceposts"], quantised=True)
        self._phrase = output[:, 0].copy()
        self._labels = Linear(output[:, 1:], self._bias[1:], quantised=True)

    @staticmethod
    def shapes(state: int, size: int, labels: int) -> dict[str, tuple[int, ...]]:
        return {
            "fenceposts": (2 * state, 2 * size),
            "widths": (MAX_LENGTH, size),
            "output": (size, 1 + labels),
            "output_bias": (1 + labels,),
        }

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> Scores:
        """`states` (fenceposts, 2H) are those of sentences of `lengths` (sentences,)."""
        posts = self._fenceposts(states)

        def label_logits(places: np.ndarray) -> np.ndarray:
            return self._labels(_hidden(posts, self._widths, places))[:, : len(self._bias) - 1]

        logits = _phrase_logits(posts, self._widths, self._phrase, lengths)
        return Scores(logits + self._bias[0], label_logits)


@kernel
def _phrase_logits(
    posts: np.ndarray, widths: np.ndarray, weights: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Each span's logit of being a phrase, (cells,), from `posts` (fenceposts, 2S)."""
    logits = np.empty(cell(0, lengths + 1).sum(), np.float32)
    here = first = 0
    for length in lengths:
        for right in range(first + 1, first + length + 1):
            end = posts[right, len(weights) :]
            for left in range(first, right):
                total, width = np.float32(0), right - left - 1
                for i in range(len(weights)):
                    unit = posts[left, i] + end[i] + widths[width, i]
                    total += weights[i] * max(unit, np.float32(0))
                logits[here] = total
                here += 1
        first += length + 1
    return logits


@kernel
def _hidden(posts: np.ndarray, widths: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The layer (spans, S) for `places`: rows of a cell, a left and a right fencepost."""
    hidden = np.empty((len(places), widths.shape[1]), np.float32)
    for row in range(len(places)):
        left, right = places[row, 1], places[row, 2]
        end = posts[right, widths.shape[1] :]
        for i in range(widths.shape[1]):
            unit = posts[left, i] + end[i] + widths[right - left - 1, i]
            hidden[row, i] = max(unit, np.float32(0))
    return hidden
