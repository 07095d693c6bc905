"""A distilled span scorer: one BiLSTM layer, and a hidden layer over a span's two fenceposts.

It is Stern, Andreas and Klein's (2017) span model at a small size. `network.py` trains it.
"""

import re
from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.kernels.compiling import inlined, kernel
from vgnsl_plugin.parsers.base import Arrays, Settings, check_shapes
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell
from vgnsl_plugin.systems.grammar.lexicon import Lexicon
from vgnsl_plugin.systems.labeller.flat_trees import Scores
from vgnsl_plugin.systems.labeller.products import COLUMNS, ROWS, Linear, add_product, pack
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise

_DIGITS = re.compile(r"\d+(?:[.,:/]\d+)*")
_ALIKE = dict.fromkeys(["“", "”", "„", "``", "''", "«", "»"], '"') | {"‘": "'", "`": "'"}
_ALIKE |= dict(zip("[{（【]}）】–—，、", "(((())))--,,"))


def simplify(word: str) -> str:
    """A normalised word with every number as 0, and one kind of quote, bracket and dash."""
    return _ALIKE.get(word) or _DIGITS.sub("0", word)


class SimpleLexicon(Lexicon):
    """Words are simplified. An unknown compound counts as its last part, and a symbol as `-`."""

    def knows(self, token: str) -> bool:
        return simplify(normalise(token)) in self._ids

    def id_of(self, word: str) -> int:
        word = simplify(word)
        if word not in self._ids:
            word = "-" if is_punctuation(word) else word.rstrip("-").rpartition("-")[2]
        return super().id_of(word)


class SpanLayer:
    """Scores spans from a BiLSTM's states. With H the size of a state and S that of this layer:

    - `fenceposts` (2H, 2S): a fencepost's share of the layer as a span's start, and as its end.
    - `widths` (`MAX_LENGTH`, S): the share of the span's width.
    - `output` (S, 1 + labels), `output_bias`: the logit of being a phrase, and of each label.
    """

    def __init__(self, arrays: Arrays) -> None:
        output, self._bias, self._widths = arrays["output"], arrays["output_bias"], arrays["widths"]
        self._fenceposts, self._phrase = Linear(arrays["fenceposts"]), output[:, 0].copy()
        self._labels = Linear(output[:, 1:], self._bias[1:])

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


class RecurrentScorer:
    """With E and H the sizes of an embedding and an LSTM state, `arrays` are a `SpanLayer`'s and:

    `embeddings` (words, E), `input` (2, E, 4H), `recurrent` (2, H, 4H) and `bias` (2, 4H), the two
    directions of the LSTM, with gates in torch's order.
    """

    name = "recurrent"

    def __init__(self, lexicon: SimpleLexicon, arrays: Arrays) -> None:
        self.lexicon, self.arrays = lexicon, arrays
        inputs = Linear(np.hstack(list(arrays["input"])), arrays["bias"].ravel())
        self._gates = inputs(arrays["embeddings"])  # the input's share, once for each word
        self._recurrent = pack(arrays["recurrent"])
        self._spans = SpanLayer(arrays)

    def __call__(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        states = bilstm(self._gates, self._recurrent, *self.lexicon.encode(sentences))
        return self._spans(states, lengths)

    def knows(self, token: str) -> bool:
        return self.lexicon.knows(token)

    def concreteness(self, token: str) -> float | None:
        return None

    def to_state(self) -> tuple[Settings, Arrays]:
        return {"words": self.lexicon.words, "endings": self.lexicon.endings}, self.arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays, labels: int) -> "RecurrentScorer":
        lexicon = SimpleLexicon(settings["words"], settings["endings"])
        size, state = arrays["embeddings"].shape[1], arrays["recurrent"].shape[1]
        shapes = {
            "embeddings": (lexicon.size + len(lexicon.endings), size),
            "input": (2, size, 4 * state),
            "recurrent": (2, state, 4 * state),
            "bias": (2, 4 * state),
            **SpanLayer.shapes(state, len(arrays["output"]), labels),
        }
        check_shapes(arrays, **shapes)
        return cls(lexicon, {name: arrays[name] for name in shapes})


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4. Unlike the library's tanh, it vectorises."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    y = x * x
    above = f(135135) + y * (f(17325) + y * (f(378) + y))
    return x * above / (f(135135) + y * (f(62370) + y * (f(3150) + y * f(28))))


def bilstm(
    table: np.ndarray, recurrent: np.ndarray, ids: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Each fencepost's states after the words to its left and to its right, (fenceposts, 2H).

    table: (rows, 8H), the input's share of the gates of both directions.
    recurrent: each direction's matrix (H, 4H), packed.
    ids: (tokens,), each token's row of `table`.
    starts: (sentences + 1,), the bounds of the sentences among the tokens.
    """
    if 4 * recurrent.shape[2] % COLUMNS:
        raise ValueError("the size of an LSTM state must be a multiple of 16")
    return _bilstm(table, recurrent, ids, starts, np.argsort(-np.diff(starts)))


@kernel
def _bilstm(
    table: np.ndarray, recurrent: np.ndarray, ids: np.ndarray, starts: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """`order` has the longest sentence first, and `ROWS` neighbours in it advance together."""
    size, half = recurrent.shape[2], np.float32(0.5)
    states = np.zeros((len(ids) + len(order), 2, size), np.float32)
    gates = np.empty((ROWS, 4 * size), np.float32)
    by_gate, flat = gates.reshape(ROWS, 4, size), gates.reshape(-1)
    hidden, memory = np.empty((ROWS, size), np.float32), np.empty((ROWS, size), np.float32)
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one pass serves all four gates.
    scales = np.full((ROWS, 4, size), half)
    scales[:, 2] = 1
    scale = scales.reshape(-1)
    for side in range(2):
        weights = recurrent[side]
        for first in range(0, len(order), ROWS):
            group = order[first : first + ROWS]
            memory[:], active = 0, len(group)
            for step in range(starts[group[0] + 1] - starts[group[0]]):
                while starts[group[active - 1] + 1] - starts[group[active - 1]] <= step:
                    active -= 1
                for row in range(active):
                    at = starts[group[row] + 1] - 1 - step if side else starts[group[row]] + step
                    inputs = table[ids[at], side * 4 * size :]
                    for i in range(4 * size):
                        gates[row, i] = inputs[i]
                if step:
                    add_product(gates, hidden[:active], weights)
                for i in range(active * 4 * size):
                    flat[i] = scale[i] * _tanh(scale[i] * flat[i]) + (np.float32(1) - scale[i])
                for row in range(active):
                    at = starts[group[row] + 1] - 1 - step if side else starts[group[row]] + step
                    post = at + group[row] + 1 - side
                    for i in range(size):
                        kept = by_gate[row, 1, i] * memory[row, i]
                        memory[row, i] = kept + by_gate[row, 0, i] * by_gate[row, 2, i]
                    for i in range(size):
                        hidden[row, i] = by_gate[row, 3, i] * _tanh(memory[row, i])
                    for i in range(size):
                        states[post, side, i] = hidden[row, i]
    return states.reshape(-1, 2 * size)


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
