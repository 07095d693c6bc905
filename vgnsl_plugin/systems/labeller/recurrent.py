"""A distilled span scorer: one BiLSTM layer, and a hidden layer over a span's two fenceposts.

It is Stern, Andreas and Klein's (2017) span model at a small size. `network.py` trains it.
"""

import re
from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.parsers.base import Arrays, Settings, check_shapes
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell
from vgnsl_plugin.systems.grammar.lexicon import Lexicon
from vgnsl_plugin.systems.labeller.flat_trees import Scores
from vgnsl_plugin.systems.labeller.lstm import BiLstm
from vgnsl_plugin.systems.labeller.products import Linear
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
        self._lstm = BiLstm(arrays["recurrent"])
        self._spans = SpanLayer(arrays)

    def __call__(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        states = self._lstm(self._gates, *self.lexicon.encode(sentences))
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
