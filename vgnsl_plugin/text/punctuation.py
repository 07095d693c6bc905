"""What counts as punctuation: a token with no letter, digit or underscore."""

import re
from collections.abc import Sequence

_WORD_CHARACTER = re.compile(r"\w")


def is_punctuation(token: str) -> bool:
    return _WORD_CHARACTER.search(token) is None


def body_length(tokens: Sequence[str]) -> int:
    """The number of tokens before the trailing run of punctuation."""
    length = len(tokens)
    while length and is_punctuation(tokens[length - 1]):
        length -= 1
    return length
