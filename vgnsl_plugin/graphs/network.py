"""The network of `graphs_en` without torch, and its stored form. `tools/graphs_en` trains it.

A BiLSTM reads the parser's states. It marks the tokens that end an object's name or an attribute,
and classifies pairs of them. A predicate is a verb that it points at, and a class for the rest.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors

from vgnsl_plugin.files import InputError
from vgnsl_plugin.graphs.features import ROLES, find_pairs, token_features, verb_lemma
from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.kernels.lstm import BiLstm
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions

FORMAT, VERSION = "vgnsl_plugin.graphs", 1
LENGTHS = 7
"""A token ends a name, or an attribute, of 0 (none) to 6 tokens."""
IMPLIED_VERBS = ("have", "wear")
_CANDIDATE, _ACCEPTED = 0.03, 0.4  # the least probabilities of a pair's end, and of a fact


class Prediction(NamedTuple):
    """What the network finds in a batch. Names and attributes are known by their last tokens."""

    is_object: np.ndarray
    """Shape: (tokens,). The probability that an object's name ends at the token."""
    firsts: np.ndarray
    """Shape: (tokens, 2). The first token of the name, and of the attribute, that would end here."""
    slots: np.ndarray
    """Shape: (facts, `SLOTS`). Column 0 is the subject, and column 1 the object or attribute."""
    confidence: np.ndarray
    predicate: np.ndarray
    """Shape: (facts,). A relation's words, and "" for an attribute."""


class Network:
    """`settings` has the `words`, the `endings` of predicates, the `spellings` of phrases, and
    what `coreference.find_referents` reads.

    With H and P the sizes of an LSTM state and a pair's layer, the `arrays` are:

    - `words`, `marks`: embeddings for `token_features`. `recurrent` (2, H, 4H): the LSTM's.
    - `keys` (known keys,), sorted, and `paths` (known keys, P): embeddings for `Pairs.keys`.
    - `slots` (`SLOTS`, ·): each slot's share of the key with which a verb is pointed at.
    - A matrix and a `_bias` for each layer in `LAYERS`.
    """

    LAYERS = ("input", "spans", "roles", "product", "verbs", "hidden", "kinds", "query", "endings")

    def __init__(self, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.words = {word: index for index, word in enumerate(settings["words"], 1)}
        self.endings = settings["endings"]
        self.settings = settings | {name: set(settings[name]) for name in ("people", "animals")}
        self._arrays = {
            name: array.astype(np.float32) if array.dtype == np.float16 else array
            for name, array in arrays.items()
        }
        self._lstm = BiLstm(self._arrays["recurrent"])
        self._layers = {
            name: Linear(self._arrays[name], self._arrays[f"{name}_bias"], quantised=True)
            for name in self.LAYERS
        }

    @classmethod
    def load(cls, path: Path) -> "Network":
        """Read a `graphs.safetensors` file, whose metadata holds the version and the settings."""
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT or int(header["version"]) > VERSION:
                raise InputError(path, f"is not a graph model of version {VERSION} or older")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return cls(json.loads(header["settings"]), arrays)

    def predict(self, a: Analysis, mentions: Mentions) -> Prediction:
        """Find the objects and the facts of each sentence. `a` must hold the parser's states."""
        features = token_features(a, mentions, self.words)
        states = self._encode(a, features)
        spans = _softmax(self._apply("spans", states).reshape(-1, 2, LENGTHS))
        is_object, is_attribute = 1 - spans[:, :, 0].T
        firsts = np.arange(len(states))[:, None] - spans[:, :, 1:].argmax(axis=2)
        firsts = np.maximum(firsts, a.sentence_bounds[a.sentence, None])
        ends_word = np.diff(a.word, append=-1) != 0
        subjects = np.flatnonzero(ends_word & (is_object > _CANDIDATE))
        others = np.flatnonzero(ends_word & (is_object + is_attribute > _CANDIDATE))
        slots, keys = find_pairs(a, features[:, 0], subjects, others)
        hidden = self._pair_layer(states, slots, keys)
        kinds = _softmax(self._apply("kinds", hidden))
        confidence = kinds[:, 1:].max(axis=1)
        facts = np.flatnonzero(confidence > _ACCEPTED)
        predicate, related = np.full(len(facts), "", object), kinds[facts, 2] > kinds[facts, 1]
        predicate[related] = self._predicates(
            a, states, hidden[facts[related]], slots[facts[related]]
        )
        whole = a.word_bounds[a.word[firsts]]
        return Prediction(is_object, whole, slots[facts], confidence[facts], predicate)

    def _apply(self, layer: str, rows: np.ndarray) -> np.ndarray:
        return self._layers[layer](rows)[:, : len(self._arrays[f"{layer}_bias"])]

    def _encode(self, a: Analysis, features: np.ndarray) -> np.ndarray:
        """Each token's state, (tokens, 2H)."""
        marks = self._arrays["marks"][features[:, 1:].T].sum(axis=0)
        inputs = np.hstack([a.states, self._arrays["words"][features[:, 0]], marks])
        own = np.arange(len(inputs))
        posts = self._lstm(self._layers["input"](inputs), own, a.sentence_bounds)
        size, before = posts.shape[1] // 2, own + a.sentence
        return np.hstack([posts[before + 1, :size], posts[before, size:]])

    def _pair_layer(self, states: np.ndarray, slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Each pair's vector, (pairs, P). An unknown key adds nothing."""
        known, paths = self._arrays["keys"], self._arrays["paths"]
        rows = known.searchsorted(keys) % len(known)
        rows[known[rows] != keys] = -1
        tables = self._layers["roles"](states), self._layers["product"](states), paths
        first = _first_pair_layer(*tables, slots, rows)
        return first + np.maximum(self._apply("hidden", first), 0)

    def _predicates(
        self, a: Analysis, states: np.ndarray, hidden: np.ndarray, slots: np.ndarray
    ) -> list[str]:
        """Pointing at the subject means that there is no verb, or one of the `IMPLIED_VERBS`."""
        verbs, size = self._apply("verbs", states), self._arrays["slots"].shape[1]
        keys = verbs[slots, :size] + self._arrays["slots"]
        scores = (keys * self._apply("query", hidden)[:, None]).sum(axis=2)
        may_be_verb = (slots >= 0) & (slots != slots[:, :1]) & (slots != slots[:, 1:2])
        scores[:, 1:][
            ~(may_be_verb & ~a.has_tag("ADP DET PUNCT PRON CCONJ NUM AUX")[slots])[:, 1:]
        ] = -np.inf
        weights = _softmax(scores)
        slot = ((slots[:, :, None] == slots[:, None]) * weights[:, None]).sum(axis=2).argmax(axis=1)
        verb, has_verb = slots[np.arange(len(slot)), slot], slot > 0
        logits = self._apply(
            "endings", np.maximum(hidden + has_verb[:, None] * verbs[verb, size:], 0)
        )
        logits[np.ix_(has_verb, np.isin(self.endings, IMPLIED_VERBS))] = -np.inf
        logits[~has_verb, self.endings.index("")] = -np.inf
        return [
            f"{verb_lemma(a, token)} {self.endings[ending]}".rstrip()
            if token >= 0
            else self.endings[ending]
            for token, ending in zip(
                np.where(has_verb, verb, -1).tolist(), logits.argmax(axis=1).tolist()
            )
        ]


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@kernel
def _first_pair_layer(
    roles: np.ndarray, factors: np.ndarray, paths: np.ndarray, slots: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The ReLU of a sum: the ends' product, each token's share in its role, and the keys' rows."""
    size = paths.shape[1]
    layer = np.empty((len(slots), size), np.float32)
    for pair in range(len(slots)):
        total, subject, other = layer[pair], factors[slots[pair, 0]], factors[slots[pair, 1], size:]
        for i in range(size):
            total[i] = subject[i] * other[i]
        for slot in range(len(ROLES)):
            if slots[pair, slot] >= 0:
                share = roles[slots[pair, slot], ROLES[slot] * size :]
                for i in range(size):
                    total[i] += share[i]
        for row in rows[pair]:
            if row >= 0:
                for i in range(size):
                    total[i] += paths[row, i]
        for i in range(size):
            total[i] = max(total[i], np.float32(0))
    return layer
