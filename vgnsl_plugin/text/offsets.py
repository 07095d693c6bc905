"""Words with their character offsets in the text as it was written."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

_IS_TEXT = np.array([not chr(code).isspace() for code in range(0x3002)])  # U+3000 is the last space
_SURROGATE = re.compile("[\ud800-\udfff]")


class Words(NamedTuple):
    """The words of each text. `starts` and `ends` are (all words,), in characters of their text."""

    words: list[list[str]]
    starts: np.ndarray
    ends: np.ndarray


def split_with_offsets(texts: Sequence[str], split: Callable[[str], list[str]]) -> Words:
    """Split the texts in their composed form (NFC), and find each word in the original.

    `split` may drop whitespace and nothing else, as `tokenize` and `str.split` do.

    >>> split_with_offsets([" a  cafe\\u0301 bar", "Hi"], str.split)
    Words(words=[['a', 'café', 'bar'], ['Hi']], starts=array([ 1,  4, 10,  0]), ends=...)
    """
    clean = [text if text.isascii() else _composed(text) for text in texts]
    words = [*map(split, clean)]
    counts = lengths_of(words)
    starts, ends = _offsets(clean, [*chain.from_iterable(words)], counts)
    if clean != list(texts):
        for text, composed, count, last in zip(texts, clean, counts, counts.cumsum()):
            if text != composed:
                own = slice(last - count, last)
                starts[own], ends[own] = _in_original(text, composed, starts[own], ends[own])
    return Words(words, starts, ends)


def without_surrogates(text: str) -> str:
    """Half an emoji, which JSON can hold and UTF-8 can't, becomes U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def lengths_of(items: Sequence[Sequence[str]]) -> np.ndarray:
    """Each item's length, (items,)."""
    return np.fromiter(map(len, items), np.int64, len(items))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", without_surrogates(text).replace("\ufeff", ""))


def _offsets(
    texts: list[str], words: list[str], counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The words, laid end to end, are the characters of the texts that aren't whitespace."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    positions = np.flatnonzero(_IS_TEXT.take(codes, mode="clip"))
    lengths = lengths_of(words)
    if lengths.sum() != len(positions):  # a word holds a space, as Spanish "EE. UU." does
        lengths = lengths_of(["".join(word.split()) for word in words])
    ends, sizes = lengths.cumsum(), lengths_of(texts)
    origins = (sizes.cumsum() - sizes).repeat(counts)
    return positions[ends - lengths] - origins, positions[ends - 1] + 1 - origins


def _in_original(
    text: str, composed: str, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets into `composed` as offsets into `text`. Both have the same decomposed form."""
    theirs, ours = (
        np.cumsum([0, *(len(unicodedata.normalize("NFD", c)) * (c != "\ufeff") for c in form)])
        for form in (text, composed)
    )
    return theirs.searchsorted(ours[starts], "right") - 1, theirs.searchsorted(ours[ends], "left")
