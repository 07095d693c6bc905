"""A distilled span scorer: one BiLSTM layer, and a hidden layer over a span's two fenceposts.

It is Stern, Andreas and Klein's (2017) span model at a small size. `network.py` trains it.
"""

from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.kernels.lstm import BiLstm
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers.base import Arrays, Settings, check_shapes
from vgnsl_plugin.parsers.spans.flat_trees import Scores
from vgnsl_plugin.parsers.spans.layer import SpanLayer
from vgnsl_plugin.systems.grammar.lexicon import Lexicon
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise, simplify


class SimpleLexicon(Lexicon):
    """Words are simplified. An unknown compound counts as its last part, and a symbol as `-`."""

    def knows(self, token: str) -> bool:
        return simplify(normalise(token)) in self._ids

    def id_of(self, word: str) -> int:
        word = simplify(word)
        if word not in self._ids:
            word = "-" if is_punctuation(word) else word.rstrip("-").rpartition("-")[2]
        return super().id_of(word)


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
