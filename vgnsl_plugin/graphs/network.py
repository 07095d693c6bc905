"""The network of `graphs_en`, without torch. Its model card describes the stored arrays.

A BiLSTM reads the parser's states. It marks the tokens that end an object's name or an attribute,
and classifies pairs of them. A predicate is a verb that it points at, and a class for the rest.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors

from vgnsl_plugin.files import InputError
from vgnsl_plugin.graphs import features as f
from vgnsl_plugin.kernels.lstm import BiLstm, token_states
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.mentions import Mentions

FORMAT, VERSION = "vgnsl_plugin.graphs", 1
LENGTHS = 7  # a token ends a name, or an attribute, of 0 (none) to 6 tokens
LINKING = 128  # the first words of the vocabulary, such as prepositions
IMPLIED_VERBS = ("have", "wear")
_HAVING = """has have had having wear wears wore worn wearing feature features featuring boast
boasts boasting showcases showcasing exhibits exhibiting sports sporting dons donning got"""
# The least probabilities of a pair's end, a fact, and a word's best fact in a first sentence.
_CANDIDATE, _ACCEPTED, _BEST = 0.05, 0.5, 0.3


class Prediction(NamedTuple):
    """What the network finds in a batch. Names and attributes are known by their last tokens."""

    is_object: np.ndarray  # (tokens,): the probability that an object's name ends here
    firsts: np.ndarray  # (tokens, 2): the start of the name, and of the attribute, that end here
    ends: np.ndarray  # (facts, 2): the subject, and the object or attribute
    predicate: np.ndarray  # (facts,): a relation's words, and "" for an attribute
    confidence: np.ndarray


class Network:
    """The model in a `graphs.safetensors` file, whose metadata holds its `settings`."""

    def __init__(self, path: Path) -> None:
        with safetensors.safe_open(path, "numpy") as file:
            header, names = file.metadata() or {}, file.keys()
            if header.get("format") != FORMAT or int(header["version"]) > VERSION:
                raise InputError(path, f"is not a graph model of version {VERSION} or older")
            self.arrays = w = {name: file.get_tensor(name) for name in names}
        w |= {name: w[name].astype(np.float32) for name in w if name != "keys"}
        self.settings = json.loads(header["settings"])
        self.words = {word: index for index, word in enumerate(self.settings["words"], 1)}
        self._lstm = BiLstm(w["recurrent"])
        self._layers = {n: Linear(w[n], w[f"{n}_bias"], True) for n in w if f"{n}_bias" in w}

    def apply(self, layer: str, rows: np.ndarray) -> np.ndarray:
        """One affine `layer`, from `rows` (·, inputs) to (·, outputs)."""
        return self._layers[layer](rows)[:, : len(self.arrays[f"{layer}_bias"])]

    def predict(self, a: Analysis, mentions: Mentions) -> Prediction:
        """Find the objects and the facts of each sentence. `a` must hold the parser's states."""
        features, own = f.token_features(a, mentions, self.words), np.arange(len(a.head))
        words, marks = features[:, 0], self.arrays["marks"][features[:, 1:].T].sum(axis=0)
        inputs = np.hstack([a.states, self.arrays["words"][words], marks])
        posts = self._lstm(self.apply("input", inputs), own, a.sentence_bounds)
        states = token_states(posts, a.sentence_bounds)

        spans = _softmax(self.apply("spans", states).reshape(-1, 2, LENGTHS))
        firsts = own[:, None] - spans[:, :, 1:].argmax(axis=2)
        firsts = a.word_bounds[a.word[np.maximum(firsts, a.sentence_bounds[a.sentence, None])]]
        chances = (1 - spans[:, :, 0]) * (np.diff(a.word, append=-1) != 0)[:, None]
        # Names and attributes don't overlap: in `a Christmas tree`, `Christmas` is neither.
        starts = np.where(chances > 0.5, firsts, own[:, None]).min(axis=1)
        chances[:-1][np.minimum.accumulate(starts[::-1])[-2::-1] <= own[:-1]] = 0

        ends = (np.flatnonzero(p > _CANDIDATE) for p in (chances[:, 0], chances.sum(axis=1)))
        slots, keys = f.find_pairs(a, words, *ends)
        hidden = self._pair_layer(states, slots, keys)
        _, attribute, relation = _softmax(self.apply("kinds", hidden)).T
        confidence, predicate = np.maximum(attribute, relation), np.full(len(slots), "", object)
        np.maximum.at(best := np.zeros_like(chances[:, 0]), slots[:, :2], confidence[:, None])
        is_best = (confidence == best[slots[:, 1]]) & f.in_first_sentence(a)[slots[:, 1]]
        # FACTUAL reads "next to" into "a cup and a fork", which doesn't say so.
        mutual = np.isin(a.sentence, a.sentence[a.is_word("other another together side")])
        listed = (np.ptp(a.first_conjunct[slots[:, :2]], axis=1) == 0) & ~mutual[slots[:, 0]]
        keep = (confidence > np.where(is_best, _BEST, _ACCEPTED)) & ~listed
        pairs = keep & (relation > attribute)
        predicate[pairs] = self._predicates(a, words, states, hidden[pairs], slots[pairs])
        return Prediction(chances[:, 0], firsts, slots[keep, :2], predicate[keep], confidence[keep])

    def _pair_layer(self, states: np.ndarray, slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Each pair's vector: its ends' product, each token's share in its role, and its keys'."""
        known, path = self.arrays["keys"], slots[:, : len(f.ROLES)]
        left, right = np.hsplit(self.apply("product", states), 2)
        total, rows = left[path[:, 0]] * right[path[:, 1]], known.searchsorted(keys) % len(known)
        shares = self.apply("roles", states).reshape(-1, total.shape[1])
        f.sum_rows(total, shares, path * (f.ROLES.max() + 1) + f.ROLES)
        f.sum_rows(total, self.arrays["paths"], np.where(known[rows] == keys, rows, -1))
        np.maximum(total, 0, out=total)
        return total + np.maximum(self.apply("hidden", total), 0)

    def _predicates(
        self, a: Analysis, words: np.ndarray, states: np.ndarray, x: np.ndarray, slots: np.ndarray
    ) -> np.ndarray:
        """`x` holds the pairs' vectors. Slot 0 stands for no verb, or an implied one."""
        rows, endings = np.arange(len(slots)), np.array(self.settings["endings"], object)
        keys, shares = np.hsplit(self.apply("verbs", states), [self.arrays["slots"].shape[1]])
        scores = np.einsum("psi,pi->ps", keys[slots] + self.arrays["slots"], self.apply("query", x))
        no_verb = (slots < 0) | (slots == slots[:, :1]) | (slots == slots[:, 1:2])
        no_verb |= a.has_tag("ADP DET PUNCT PRON CCONJ NUM AUX")[slots]
        # A verb whose object or agent is an end is the predicate, unless it only means "have".
        acts, by = np.where(a.has_relation("dobj"), a.head, -1)[slots[:, 1]], a.head[slots[:, 0]]
        acts = np.where(a.has_relation("agent")[by], a.head[by], acts)
        scores += 100 * ((slots == acts[:, None]) & ~no_verb & ~a.is_word(_HAVING)[slots])
        scores[:, 1:][no_verb[:, 1:]] = -np.inf
        slot = np.einsum("pst,pt->ps", slots[:, :, None] == slots[:, None], _softmax(scores))
        verb = slots[rows, slot.argmax(axis=1)]  # a token may stand in several slots
        has_verb, seen = verb != slots[:, 0], np.zeros((len(slots), LINKING), np.float32)
        seen[rows[:, None], words[slots] * (slots >= 0) * (words[slots] < LINKING)] = 1
        x = np.maximum(x + has_verb[:, None] * shares[verb], 0)
        logits = self.apply("endings", np.hstack([x, seen]))
        logits[np.where(has_verb[:, None], np.isin(endings, IMPLIED_VERBS), endings == "")] = -1e9
        rests, lemmas = endings[logits.argmax(axis=1)], f.verb_lemmas(a, verb[has_verb])
        rests[has_verb] = [f"{v} {rest}".rstrip() for v, rest in zip(lemmas, rests[has_verb])]
        return rests


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
