"""The tagger `prompts_en`, which finds the objects of texts that don't end as a sentence does.

Prompts and alt-texts run keywords and names together, so their trees tell the rules too little.
The tagger is a BiLSTM that reads each such text whole. `tools/prompts_en/train.py` trains it.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors

from vgnsl_plugin.kernels.lstm import BiLstm, token_states
from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.meaning.word_lists import word_list
from vgnsl_plugin.parsers.loading import BUNDLED
from vgnsl_plugin.parsers.syntax import Visibility

if TYPE_CHECKING:
    from vgnsl_plugin.meaning.analysis import Analysis

WEIGHTS = BUNDLED / "prompts_en" / "tagger.safetensors"
SURE = 0.5  # a word with a higher probability is an object, even if the rules say no
UNLIKELY = 0.25  # a word with a lower probability is none, even if the rules say yes
_TEXTS_AT_ONCE = 48  # so that the layers' outputs stay in the processor's cache
_LISTS = ["nouns", "first_names", "places", "keywords", "subjects", "quantities", "pictures"]
_LISTS += ["media", "names", "style", "artists", "characters", "compounds"]
Cues = dict[str, tuple[Sequence[str], np.ndarray]]
"""For each kind of cue, the names of its values, and each token's index into those names."""


def in_prompts(a: "Analysis") -> np.ndarray:
    """Whether each token's text lacks a final `.`, `!` or `?`. A closing mark may follow that."""
    is_end = a.is_word(". ! ?")
    is_end |= a.follows(is_end) & a.has_tag("PUNCT")
    return ~is_end[a.text_bounds[a.text + 1] - 1]


def cues_of(a: "Analysis", tokens: np.ndarray) -> Cues:
    """What the tagger reads of the `tokens`, besides their words."""
    lemmas, listed = a.lemmas_of(tokens), _list_numbers()
    distinct = {lemma: at for at, lemma in enumerate(dict.fromkeys(lemmas))}
    index, lower = _looked_up(distinct, lemmas), np.array([*map(str.lower, distinct)], object)
    pair, ends = np.zeros_like(tokens), a.has_tag("NOUN PROPN ADJ")[tokens]
    pair[ends] = _looked_up(listed, a.lower[tokens[ends] - 1] + " " + lower[index[ends]])
    pair[a.sentence_bounds[a.sentence[tokens]] == tokens] = len(_LISTS) + 1
    kinds = np.array([*map(a.parser.visibility, lower)], np.int64)
    written = np.array([*map(a.tokens.__getitem__, tokens.tolist())], object)
    return {
        "tag": ([tag for tag, _ in a.parser.tags], a.tag[tokens]),
        "relation": (a.parser.relations, a.relation[tokens]),
        "case": (["lower", "other"], 1 * (a.lower[tokens] != written)),
        "visibility": ([kind.name for kind in Visibility], kinds[index]),
        "list": (["none", *_LISTS], _looked_up(listed, lower)[index]),
        "pair": (["none", *_LISTS, "first"], pair),  # the list that has `concept art`, at `art`
    }


def cue_rows(cues: Cues, rows: Mapping[str, int]) -> np.ndarray:
    """Shape: (kinds, tokens). `rows` has keys such as "tag NN", and any other cue gets row 0."""
    return np.stack(
        [
            _looked_up(rows, [f"{kind} {name}" for name in names])[index]
            for kind, (names, index) in cues.items()
        ]
    )


class Tagger:
    """The model in a `tagger.safetensors` file. Its card describes the stored arrays."""

    def __init__(self, path: Path = WEIGHTS) -> None:
        with safetensors.safe_open(path, "numpy") as file:
            settings, names = json.loads(file.metadata()["settings"]), file.keys()
            w = {name: file.get_tensor(name).astype(np.float32) for name in names}
        self._words = {word: row for row, word in enumerate(settings["words"], 1)}
        self._cues = {cue: row for row, cue in enumerate(settings["cues"], 1)}
        self._word_vectors, self._cue_vectors = w["words"], w["cues"]
        self._input, self._lstm = Linear(w["input"], w["input_bias"], True), BiLstm(w["recurrent"])
        self._output = Linear(w["output"], w["output_bias"], True)

    def __call__(self, a: "Analysis", tokens: np.ndarray) -> np.ndarray:
        """The probability that each of the `tokens`, which make up whole texts, ends an object."""
        words = _looked_up(self._words, a.lower[tokens])
        cues = cue_rows(cues_of(a, tokens), self._cues)
        text_bounds = np.flatnonzero(np.diff(a.text[tokens], prepend=-1, append=-1))
        logits = np.empty(len(tokens), np.float32)
        for first in range(0, len(text_bounds) - 1, _TEXTS_AT_ONCE):
            bounds = text_bounds[first : first + _TEXTS_AT_ONCE + 1]
            block = slice(bounds[0], bounds[-1])
            logits[block] = self._logits(words[block], cues[:, block], bounds - bounds[0])
        return 1 / (1 + np.exp(-logits))

    def _logits(self, words: np.ndarray, cues: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """From word ids (tokens,), cue ids (kinds, tokens) and the texts' bounds to logits."""
        inputs = np.hstack([self._word_vectors[words], self._cue_vectors[cues].sum(axis=0)])
        posts = self._lstm(self._input(inputs), np.arange(len(words)), bounds)
        return self._output(token_states(posts, bounds))[:, 0]


bundled_tagger = cache(Tagger)  # loaded once a process, and only if a text needs it


def _looked_up(numbers: Mapping[str, int], keys: Collection[str]) -> np.ndarray:
    return np.fromiter(map(numbers.get, keys, repeat(0)), np.int64, len(keys))


@cache
def _list_numbers() -> dict[str, int]:
    """An entry of several lists counts for the last of them."""
    return {entry: number for number, name in enumerate(_LISTS, 1) for entry in word_list(name)}
