"""Sentence boundaries from final punctuation and blank lines."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from vgnsl_plugin.text.punctuation import is_punctuation, pairs
from vgnsl_plugin.text.spacy_rules import english_rules

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\n\r]*\r|\u2029")
_QUOTES = frozenset('"“”')
_LONGEST_SIGN = 24  # in words. A longer quotation is prose, or its marks don't belong together.


@cache
def _stops() -> frozenset[str]:
    return frozenset(english_rules().stops)


def may_split(words: Sequence[str], text: str) -> bool:
    """A quick test: if it is false, the words of this text are one sentence."""
    if not _stops().isdisjoint(words[:-1]):
        return True
    return not text.isprintable() and _BLANK_LINE.search(text) is not None


def sentence_starts(
    words: Sequence[str], text: str, starts: Sequence[int], ends: Sequence[int]
) -> list[int]:
    """The first word of each sentence but the first. Word i is `text[starts[i]:ends[i]]`.

    Unlike in spaCy's sentencizer, marks alone are no sentence, an opening quote is not part of the
    sentence before it, and a short quotation, such as the text on a sign, is not split.

    >>> sentence_starts(["Hi", ".", "(", "Bye", ")"], "Hi. (Bye)", [0, 2, 4, 5, 8], [2, 3, 5, 8, 9])
    [2]
    """
    stops, found = _stops(), {}
    word = first = _next_word(words, 0)
    quoted = _quoted(words) if not _QUOTES.isdisjoint(words) else ()
    for stop in [at for at, token in enumerate(words) if token in stops]:
        if stop > word and stop not in quoted and (word := _next_word(words, stop)) < len(words):
            start = word
            while starts[start] == ends[start - 1] and words[start - 1] not in stops:
                start -= 1  # over opening marks
            found[word] = word if starts[start] == ends[start - 1] else start
    word = first
    for blank in () if text.isprintable() else _BLANK_LINE.finditer(text):
        start = bisect_left(starts, blank.start())
        word = _next_word(words, max(start, word))
        if first < word < len(words):
            found[word] = start
    return sorted(found.values())


def _next_word(words: Sequence[str], start: int) -> int:
    """The first token from `start` on that is no punctuation, or else `len(words)`."""
    while start < len(words) and is_punctuation(words[start]):
        start += 1
    return start


def _quoted(words: Sequence[str]) -> set[int]:
    """The tokens of short quotations. One's last stop counts only if its sentence goes on."""
    inside: set[int] = set()
    for start, end in pairs(words):
        if words[start] in _QUOTES and end - start <= _LONGEST_SIGN:
            goes_on = end < len(words) and (words[end][0].islower() or words[end] in ",;")
            while not goes_on and end > start and is_punctuation(words[end - 1]):
                end -= 1
            inside.update(range(start, end))
    return inside
