"""Noun chunks, their modifiers and their whole mentions, read off dependency trees."""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.repairs import ARGUMENTS

_MODIFIERS = "amod compound nmod poss"
_DESCRIPTIONS = "prep acl relcl amod advmod npadvmod nummod prt"


def chunk_heads(a: Analysis) -> np.ndarray:
    """The last tokens of the chunks that spaCy's rule for English gives, (chunks,)."""
    is_argument = a.has_relation(ARGUMENTS)[a.first_conjunct]
    heads = np.flatnonzero(a.has_tag("NOUN PROPN PRON") & is_argument)
    # Chunks don't nest, and no two share a hyphenated word.
    return heads[a.word[a.left[heads]] > np.append(-1, a.word[heads])[:-1]]


def chunk_starts(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The first token of each chunk. A bracket that closes after the head is left out."""
    first, closed = a.word_bounds[a.word[a.left[heads]]], a.is_word(") ] }").cumsum()
    return first + (a.is_word("( [ {")[first] & (closed[first] == closed[heads]) & (first < heads))


def modifiers(a: Analysis, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The adjectives, nouns and possessors before the `heads`, in the order of the text.

    Returns each modifier's index into `heads`, its first word and its last word.
    """
    last = np.flatnonzero(a.has_relation(_MODIFIERS)[a.first_conjunct])
    nouns = a.head[a.first_conjunct[last]]
    wanted = np.isin(nouns, heads) & (a.word[last] < a.word[nouns])  # not the "t" of "t-shirt"
    last, nouns = last[wanted], nouns[wanted]
    first, is_skipped = a.left[last], a.has_relation("det predet punct")
    while (skips := is_skipped[first] & (first < last)).any():
        first += skips
    first, last = a.word[first], a.word[last]
    new = first > np.append(-1, last)[:-1]  # not the "white" of "black-and-white" once more
    return heads.searchsorted(nouns[new]), first[new], last[new]


def mention_ends(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The last token of each of the `heads` with the phrases and clauses that describe it."""
    after = np.flatnonzero((a.head < np.arange(len(a.head))) & ~a.has_relation("punct"))
    describes = a.has_relation(_DESCRIPTIONS)[after]
    # Any other dependent, such as a conjunct, ends the mention.
    limit, last = np.full(len(a.head), len(a.head)), np.arange(len(a.head))
    np.minimum.at(limit, a.head[after[~describes]], after[~describes])
    after = after[after < limit[a.head[after]]]
    np.maximum.at(last, a.head[after], a.right[after])
    last, is_stop = last[heads], a.has_tag(", . :")
    while (skips := is_stop[last] & (last > heads)).any():
        last -= skips
    return last


def confidences(a: Analysis, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The probability of each chunk: the least with which one of its tokens has its place in it.

    `first` and `last` (chunks,) are the chunks' first and last tokens.
    """
    sizes = last - first + 1
    ends = sizes.cumsum()
    tokens = np.arange(sizes.sum()) + (last + 1 - ends).repeat(sizes)
    places = np.full(len(tokens), 2)  # see `TokenArrays.chunk_logits`
    places[ends - sizes], places[ends - 1] = 1, np.where(sizes > 1, 3, 4)
    odds = np.exp(a.chunk_logits[tokens].T.astype(float) - a.chunk_logits[tokens, places])
    return 1 / np.maximum.reduceat(sum(odds), ends - sizes)
