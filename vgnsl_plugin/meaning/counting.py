"""How many of a thing an English noun phrase names."""

import re

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.word_lists import word_list

_NUMERALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_VALUES = dict(zip(_NUMERALS.split(), [*range(20), *range(20, 100, 10)]))
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
_HEDGES = {"a", "about", "around", "approximately", "roughly", "exactly", "only", "just", "and"}
_DIGITS = re.compile(r"[0-9]{1,9}|[0-9]{1,3}(?:,[0-9]{3}){1,3}")
_YEARS = frozenset(map(str, range(1700, 2100)))


def counts(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The count that a numeral gives to each of the `heads`, or None."""
    is_numeral = a.has_relation("nummod") & (a.head > np.arange(len(a.head)))
    is_label = a.follows(a.is_word("size sizes number no. # age several many some"))  # size 10
    is_label |= a.follows(a.has_tag("NOUN PROPN") | is_numeral) & (a.left > a.left[a.head])
    is_label |= a.is_word("mm cm km k d ft oz kg lb ml mph")[a.head]
    is_measure = a.precedes(a.is_word(word_list("units")) & ~a.has_child(is_numeral))  # 12 inch
    is_label = (is_label & ~a.is_word(_VALUES.keys() | _FACTORS.keys())) | a.is_word(_YEARS)
    numeral = a.child(is_numeral & ~is_label & ~is_measure)[heads]
    numbers, counted = np.full(len(heads), None), numeral >= 0
    first, last = a.word[a.left[numeral[counted]]], a.word[a.right[numeral[counted]]]
    is_plural = a.has_tag("NNS NNPS")[heads[counted]]
    numbers[counted] = [*map(count_of, a.batch.plain_texts(first, last), is_plural)]
    return numbers


def count_of(numeral: str, is_plural: bool) -> int | None:
    """The value of a noun's numeric modifier, or None if that is a range, a year or a measure.

    >>> [count_of(n, True) for n in ("Twenty-five", "two dozen", "1,200", "two or three", "2.5")]
    [25, 24, 1200, None, None]
    >>> count_of("1967", is_plural=False)  # a 1967 Mustang
    """
    if _DIGITS.fullmatch(numeral):
        value = int(numeral.replace(",", ""))
        return value if is_plural or value == 1 else None
    words = [word for word in re.split(r"[-\s]+", numeral.lower()) if word not in _HEDGES]
    total = group = 0
    for word in words:
        if word in _FACTORS:
            group = (group or 1) * _FACTORS[word]
            total, group = (total + group, 0) if _FACTORS[word] >= 1000 else (total, group)
        elif word in _VALUES and not group % (10 if _VALUES[word] < 10 else 100):
            group += _VALUES[word]
        elif len(words) < 3 and _DIGITS.fullmatch(word) and not group:
            group = int(word.replace(",", ""))
        else:
            return None
    return total + group if words and total + group < 10**15 else None
