"""What the network reads of a token: its word, its last letters and its shape."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.text.words import FIRST_WORD, UNKNOWN, normalise, simplify

HASH_BITS = 12
"""Endings and shapes are hashed to this many bits. They share the first rows of the embeddings."""

_CACHE_LIMIT = 200_000
_RUNS = [
    (re.compile(r"[^\W\dA-Z]+"), "x"),
    (re.compile("[A-Z]{2,}"), "XX"),
    (re.compile(r"\d"), "d"),
]


class TokenCodes(dict[str, int]):
    """A cache from a token to its code: its word's id and three hashes, packed into one integer."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(words, FIRST_WORD)}

    def __missing__(self, token: str) -> int:
        if len(self) >= _CACHE_LIMIT:
            self.clear()
        word = word_of(token)
        code = self.ids.get(word, UNKNOWN)
        for feature in (f"3{word[-3:]}", f"2{word[-2:]}", f"s{_shape(token[:20])}"):
            hashed = zlib.crc32(feature.encode(errors="replace")) % (1 << HASH_BITS)
            code = code << HASH_BITS | hashed
        self[token] = code
        return code

    def encode(self, tokens: Sequence[str]) -> np.ndarray:
        """The tokens' codes, of shape (tokens,)."""
        return np.fromiter(map(self.__getitem__, tokens), np.int64, len(tokens))


def word_of(token: str) -> str:
    """The token as the word list spells it."""
    return simplify(normalise(token))


def embedding_rows(codes: np.ndarray) -> np.ndarray:
    """From codes (...) to rows of the embeddings (..., 4): the word's, then the hashes'."""
    size = 1 << HASH_BITS
    hashes = [(codes >> shift * HASH_BITS) % size for shift in range(3)]
    return np.stack([size + (codes >> 3 * HASH_BITS), *hashes], axis=-1)


def _shape(token: str) -> str:
    """`Xx` for "Dog", `XX` for "STOP", `ddx` for "35mm". Punctuation stays as it is."""
    for pattern, replacement in _RUNS:
        token = pattern.sub(replacement, token)
    return re.sub("[A-Z]", "X", token)[:5]
