"""The network without torch: two BiLSTM layers, and an output layer for each task.

Spans are scored as by Stern, Andreas and Klein (2017), and arcs as by Dozat and Manning (2017).
`tools/phrases_en/student.py` trains it.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.kernels.lstm import BiLstm, token_states
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers.base import Arrays, check_shapes
from vgnsl_plugin.parsers.spans.flat_trees import Scores
from vgnsl_plugin.parsers.spans.layer import SpanLayer
from vgnsl_plugin.parsers.syntax import TokenArrays
from vgnsl_plugin.systems.syntax.dependencies import CHUNK_PLACES, DISTANCES, best_heads
from vgnsl_plugin.systems.syntax.features import HASH_BITS, TokenCodes, embedding_rows
from vgnsl_plugin.text.compounds import split_compounds
from vgnsl_plugin.text.words import FIRST_WORD

_TOKENS_AT_ONCE = 640  # so that the layers' outputs stay in the processor's cache


class Network:
    """With E, H, A and R the sizes of an embedding, an LSTM state, an arc and a relation layer:

    - `embeddings` (hashes + word ids, E): a token's input is the sum of its `embedding_rows`.
    - `input0` (E, 8H), `input1` (2H, 8H), and for each layer n `recurrent{n}` (2, H, 4H) and
      `bias{n}` (8H,): both directions, with gates in torch's order. The layers' states are added.
    - `tokens` (2H, 2A + 2R + `DISTANCES` + `CHUNK_PLACES` + tags), `tokens_bias`: a token's query
      and key for arcs, its share of the relation layer as dependent and as head, and its logits.
    - `relations` (R, relations), `relations_bias`, and the arrays of a `SpanLayer`.
    """

    def __init__(
        self, words: Sequence[str], arrays: Arrays, labels: int, tags: int, relations: int
    ) -> None:
        size, state = arrays["embeddings"].shape[1], arrays["recurrent0"].shape[1]
        self._relation_size, span = len(arrays["relations"]), len(arrays["output"])
        others = 2 * self._relation_size + DISTANCES + CHUNK_PLACES + tags
        self._arc_size = max((len(arrays["tokens_bias"]) - others) // 2, 1)
        shapes: dict[str, tuple[int, ...]] = {
            "embeddings": ((1 << HASH_BITS) + FIRST_WORD + len(words), size),
            "input0": (size, 8 * state),
            "input1": (2 * state, 8 * state),
            **dict.fromkeys(["recurrent0", "recurrent1"], (2, state, 4 * state)),
            **dict.fromkeys(["bias0", "bias1"], (8 * state,)),
            "tokens": (2 * state, 2 * self._arc_size + others),
            "tokens_bias": (2 * self._arc_size + others,),
            "relations": (self._relation_size, relations),
            "relations_bias": (relations,),
            **SpanLayer.shapes(state, span, labels),
        }
        check_shapes(arrays, **shapes)
        self.codes, self.arrays = TokenCodes(words), {name: arrays[name] for name in shapes}
        layer = partial(Linear, quantised=True)
        self._inputs = [layer(arrays[f"input{n}"], arrays[f"bias{n}"]) for n in (0, 1)]
        self._lstms = [BiLstm(arrays[f"recurrent{n}"]) for n in (0, 1)]
        self._tokens = layer(arrays["tokens"], arrays["tokens_bias"])
        self._relations = layer(arrays["relations"], arrays["relations_bias"])
        self._spans = SpanLayer(arrays)
        self._tags = tags

    def score_spans(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        """The scores of all spans of words. `lengths` (sentences,) are at most `MAX_LENGTH`."""
        tokens, firsts = split_compounds([*chain.from_iterable(sentences)])
        bounds = np.append(0, lengths.cumsum())
        states = self._encode(*self._first_gates(tokens), firsts[bounds])
        if len(tokens) > bounds[-1]:  # keep only the fenceposts between words
            sentence = np.arange(len(lengths)).repeat(lengths + 1)
            states = states[firsts[np.arange(len(sentence)) - sentence] + sentence]
        return self._spans(states, lengths)

    def predict(
        self, tokens: Sequence[str], lengths: np.ndarray, states: bool = False
    ) -> TokenArrays:
        """As `DependencyParser.analyse`, but a root's relation is arbitrary."""
        table, ids = self._first_gates(tokens)
        tag, head, relation = np.empty((3, len(tokens)), np.int64)
        width = len(self.arrays["tokens"]) if states else 0
        logits, kept = (np.empty((len(tokens), n), np.float32) for n in (CHUNK_PLACES, width))
        found = TokenArrays(tag, head, relation, logits, kept)
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        starts, groups = lengths.cumsum() - lengths, lengths[order].cumsum() // _TOKENS_AT_ONCE
        for group in np.split(order, np.flatnonzero(np.diff(groups)) + 1) if len(order) else ():
            bounds = np.append(0, lengths[group].cumsum())
            rows = (starts[group] - bounds[:-1]).repeat(lengths[group]) + np.arange(bounds[-1])
            own = self._predict(self._encode(table, ids[rows], bounds), bounds)
            for whole, part in zip(
                found, own._replace(head=rows[own.head], states=own.states[:, :width])
            ):
                whole[rows] = part
        return found

    def _first_gates(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The first layer's input (distinct tokens, 8H), and each token's row in it."""
        codes, ids = np.unique(self.codes.encode(tokens), return_inverse=True)
        return self._inputs[0](self.arrays["embeddings"][embedding_rows(codes).T].sum(axis=0)), ids

    def _encode(self, table: np.ndarray, ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """The states of the fenceposts, (tokens + sentences, 2H)."""
        states = self._lstms[0](table, ids, bounds)
        table = self._inputs[1](token_states(states, bounds))
        return self._lstms[1](table, np.arange(len(ids)), bounds, onto=states)

    def _predict(self, states: np.ndarray, bounds: np.ndarray) -> TokenArrays:
        states = token_states(states, bounds)
        layer, size = self._tokens(states), self._relation_size
        child = 2 * self._arc_size
        distances = child + 2 * size
        chunks = distances + DISTANCES
        heads = best_heads(layer, self._arc_size, distances, bounds)
        logits = self._relations(_relation_layer(layer, heads, child, size))
        relations = _best_columns(logits, 0, len(self.arrays["relations_bias"]))
        tags = _best_columns(layer, chunks + CHUNK_PLACES, self._tags)
        return TokenArrays(tags, heads, relations, layer[:, chunks:][:, :CHUNK_PLACES], states)


@kernel
def _relation_layer(layer: np.ndarray, heads: np.ndarray, first: int, size: int) -> np.ndarray:
    """The ReLU of each token's `size` columns from `first` plus its head's next `size` columns."""
    hidden = np.empty((len(layer), size), np.float32)
    for token in range(len(layer)):
        own, heads_own = layer[token, first:], layer[heads[token], first + size :]
        for i in range(size):
            hidden[token, i] = max(own[i] + heads_own[i], np.float32(0))
    return hidden


@kernel
def _best_columns(logits: np.ndarray, first: int, count: int) -> np.ndarray:
    """`logits[:, first : first + count].argmax(axis=1)`, without copying."""
    best = np.empty(len(logits), np.int64)
    for row in range(len(logits)):
        own, column, score = logits[row, first:], 0, np.float32(-np.inf)
        for i in range(count):
            column, score = i if own[i] > score else column, max(score, own[i])
        best[row] = column
    return best
