"""Sentence boundaries from final punctuation and blank lines."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from vgnsl_plugin.text.punctuation import is_punctuation, pairs

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\n\r]*\r|\u2029")
_QUOTES = frozenset('"“”')
_LONGEST_SIGN = 24  # in words. A longer quotation is prose, or its marks don't belong together.


@cache
def _stops() -> frozenset[str]:
    from spacy.pipeline import Sentencizer

    return frozenset(Sentencizer.default_punct_chars)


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
    first = next((at for at, word in enumerate(words) if not is_punctuation(word)), len(words))
    quoted = _quoted(words) if not _QUOTES.isdisjoint(words) else ()
    for stop in [at for at, word in enumerate(words) if word in stops]:
        if stop > first and stop not in quoted and (word := _next_word(words, stop)):
            start = word
            while starts[start] == ends[start - 1] and words[start - 1] not in stops:
                start -= 1  # over opening marks
            found[word] = word if starts[start] == ends[start - 1] else start
    if not text.isprintable():
        for blank in _BLANK_LINE.finditer(text):
            start = bisect_left(starts, blank.start())
            if start > first and (word := _next_word(words, start)):
                found[word] = start
    return sorted(found.values())


def _next_word(words: Sequence[str], start: int) -> int:
    """The first token from `start` on that is no punctuation, or 0 if there is none."""
    while start < len(words) and is_punctuation(words[start]):
        start += 1
    return start % len(words)


def _quoted(words: Sequence[str]) -> set[int]:
    """The words of short quotations. A last stop is left out if a capital comes next."""
    inside: set[int] = set()
    for start, end in pairs(words):
        if words[start] in _QUOTES and end - start <= _LONGEST_SIGN:
            after = _next_word(words, end)
            last = end
            while (
                not words[after][0].islower() and last > start and is_punctuation(words[last - 1])
            ):
                last -= 1
            inside.update(range(start, last))
    return inside
