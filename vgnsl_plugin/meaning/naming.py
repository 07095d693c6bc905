"""The name of what a noun chunk refers to: its dictionary form, with a fixed compound's words."""

from functools import cache

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.word_lists import among, word_list

_WITH_COMPOUNDS = "compounds style media names places artists characters"


def names_of(a: Analysis, first: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first token of each chunk's name, and the name. All arrays have shape (chunks,)."""
    lemmas, starts = word_lemmas(a, heads), a.word_bounds[a.word[heads]]
    singular = {lemma: _singular(a, lemma.lower()) for lemma in set(lemmas)}
    names = np.array([*map(singular.get, lemmas)], object)
    is_surname = (a.has_tag("PROPN") & a.follows(a.is_word(word_list("first_names"))))[heads]
    names[is_surname] = [lemma.lower() for lemma in lemmas[is_surname]]
    is_drunk_from = a.precedes(a.is_word("of")) | a.has_child(a.is_word(word_list("drinking")))
    rows = np.flatnonzero(starts > first)
    phrases, at, is_part = names[rows], starts[rows] - 1, a.is_word(_first_words())
    names[(a.is_word("glasses") & ~is_drunk_from)[heads]] = "glasses"
    for _ in range(3):  # the longest compound wins
        goes_on = (at >= first[rows]) & is_part[at] & ~a.follows(a.is_word("-"))[at]
        rows, at, phrases = (
            rows[goes_on],
            at[goes_on] - 1,
            a.lower[at[goes_on]] + " " + phrases[goes_on],
        )
        known = among(word_list(_WITH_COMPOUNDS), phrases)
        names[rows[known]], starts[rows[known]] = phrases[known], at[known] + 1
    rows = np.flatnonzero(a.precedes(a.is_word("of") & a.precedes(a.has_tag("NOUN PROPN")))[heads])
    phrases = names[rows] + " of " + a.lower[heads[rows] + 2]  # the Statue of Liberty
    known = among(word_list("compounds"), phrases)
    names[rows[known]] = phrases[known]
    return starts, names


def word_lemmas(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The lemma of the word of each of the `heads`. A hyphenated word stays whole."""
    lemmas, words = a.lemmas_of(heads), a.word[heads]
    for row in np.flatnonzero(np.diff(a.word_bounds)[words] > 1).tolist():
        word = "".join(a.tokens[a.word_bounds[words[row]] : a.word_bounds[words[row] + 1]])
        lemmas[row] = a.parser.lemma(word, a.tag[heads[row]])
    return lemmas


def _singular(a: Analysis, lemma: str) -> str:
    """A plural that was tagged as a name or a singular, as in `Red Shoes`, kept its ending."""
    if lemma not in word_list("nouns names places artists first_names"):
        singular = a.parser.lemma(lemma, a.parser.tags.index(("NNS", "NOUN")))
        lemma = singular if singular in word_list("nouns") else lemma
    spaced = "person" if lemma == "people" else lemma.replace("-", " ")
    return spaced if spaced == "person" or spaced in word_list("compounds") else lemma


@cache
def _first_words() -> frozenset[str]:
    return frozenset(word for entry in word_list(_WITH_COMPOUNDS) for word in entry.split()[:-1])
