"""Punctuation, and the pairs that brackets and quotes form."""

import re
from bisect import bisect_left
from collections.abc import Sequence

_WORD_CHARACTER = re.compile(r"\w")

BRACKETS = dict(zip("([{（【", ")]}）】")) | {f"-L{k}B-": f"-R{k}B-" for k in "RSC"}
_QUOTES = {'"': ('"', "”"), "“": ("”", '"'), "„": ("“", "”", '"'), "``": ("''",), "''": ("''",)}
_QUOTES |= {"'": ("'",), "‘": ("’", "'"), "‚": ("‘",), "`": ("'",), "«": ("»",), "»": ("«",)}
_QUOTES |= {"‹": ("›",), "›": ("‹",), "「": ("」",), "『": ("』",)}
_CLOSERS = {opener: (closer,) for opener, closer in BRACKETS.items()} | _QUOTES
_PERCENT = ("%", "％", "‰")

PAIRING = frozenset([*_CLOSERS, *_PERCENT])
"""A sentence without any of these tokens has no `pairs`."""
_MARKS = PAIRING.union(*_CLOSERS.values())


def is_punctuation(token: str) -> bool:
    """Whether the token has no letter, digit or underscore."""
    return not token.isalnum() and _WORD_CHARACTER.search(token) is None


def body_length(tokens: Sequence[str]) -> int:
    """The number of tokens before the trailing run of punctuation."""
    length = len(tokens)
    if length > 1 and tokens[-1] == "." and tokens[-2].isalnum():  # most captions, quickly
        return length - 1
    while length and is_punctuation(tokens[length - 1]):
        length -= 1
    return length


def pairs(tokens: Sequence[str]) -> list[tuple[int, int]]:
    """The nested spans from a bracket or quote to its partner, and from a number to its `%`.

    >>> pairs("a ( 5 % ) discount on the boys ' toys".split())
    [(2, 4), (1, 5)]
    """
    found: list[tuple[int, int]] = []
    unclosed: list[int] = []
    awaited: dict[str, list[int]] = {}  # by closing token; may name openers that were given up
    for at, token in [item for item in enumerate(tokens) if item[1] in _MARKS]:
        after_number = at > 0 and tokens[at - 1][-1:].isdigit()
        openers = awaited.get(token, [])
        while openers and not _is_open(openers[-1], unclosed):
            openers.pop()
        if token in _PERCENT and after_number:
            found.append((at - 1, at + 1))
        elif openers and not (_is_possessive(tokens, openers[-1]) and _is_possessive(tokens, at)):
            while unclosed.pop() != openers[-1]:
                pass
            found.append((openers.pop(), at + 1))
        elif token in _CLOSERS and not (after_number and token in ('"', "'", "''")):  # 12" pizza
            unclosed.append(at)
            for closer in _CLOSERS[token]:
                awaited.setdefault(closer, []).append(at)
    return found


def _is_open(opener: int, unclosed: list[int]) -> bool:
    position = bisect_left(unclosed, opener)
    return unclosed[position : position + 1] == [opener]


def _is_possessive(tokens: Sequence[str], at: int) -> bool:
    """Whether the token could be the apostrophe of `the boys ' toys`."""
    if tokens[at] != "'" or not 0 < at < len(tokens) - 1:
        return False
    return tokens[at - 1].endswith("s") and not is_punctuation(tokens[at + 1])
