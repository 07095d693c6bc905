"""The vocabulary class that all systems share, and the normalisation of tokens for look-up."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np

from vgnsl_plugin.trees.escaping import unescape

PADDING, UNKNOWN = 0, 1
FIRST_WORD = 2
NORMALISATION = "lower-nfc-1"
"""Stored with each model, so that a later change here can't alter a saved model's trees."""

_CACHE_LIMIT = 200_000
_DIGITS = re.compile(r"\d+(?:[.,:/]\d+)*")
_ALIKE = dict.fromkeys(["“", "”", "„", "``", "''", "«", "»"], '"') | {"‘": "'", "`": "'"}
_ALIKE |= dict(zip("[{（【]}）】–—，、", "(((())))--,,"))


def normalise(token: str) -> str:
    """Lower-case, compose accents, straighten apostrophes and undo Treebank escapes."""
    word = unescape(token).lower()
    return word if word.isascii() else unicodedata.normalize("NFC", word).replace("’", "'")


def simplify(word: str) -> str:
    """A normalised word with every number as 0, and one kind of quote, bracket and dash."""
    return _ALIKE.get(word) or _DIGITS.sub("0", word)


class WordList(dict[str, int]):
    """Token to id: 0 pads, 1 is any unknown word, and `words` follow from 2.

    Indexing takes tokens as they are written. Their ids are cached, which makes encoding one
    dictionary look-up a token.

    >>> words = WordList(["a", "dog"])
    >>> [words[token] for token in ["A", "dog", "barks"]]
    [2, 3, 1]
    """

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words, FIRST_WORD)}

    @property
    def size(self) -> int:
        """The number of ids, padding and unknown included."""
        return len(self.words) + FIRST_WORD

    def knows(self, token: str) -> bool:
        """Whether the token, once normalised, is one of `words`."""
        return normalise(token) in self._ids

    def id_of(self, word: str) -> int:
        """The id of a normalised word."""
        return self._ids.get(word, UNKNOWN)

    def __missing__(self, token: str) -> int:
        if len(self) >= _CACHE_LIMIT:
            self.clear()
        self[token] = index = self.id_of(normalise(token))
        return index

    def __bool__(self) -> bool:
        return True  # an empty cache is not an empty list

    def encode(self, sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """`ids` (tokens,) and `offsets` (sentences + 1,), the bounds of each sentence's ids."""
        offsets = np.zeros(len(sentences) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, sentences), np.int64, len(sentences)), out=offsets[1:])
        tokens = chain.from_iterable(sentences)
        return np.fromiter(map(self.__getitem__, tokens), np.int64, offsets[-1]), offsets
