"""Whether a box could be drawn around a noun chunk, from its head and its context."""

from collections.abc import Collection

import numpy as np

from vgnsl_plugin.parsers.syntax import DependencyParser, Visibility
from vgnsl_plugin.tables.mentions import Chunks

_INDEFINITE = {"a", "an", "another", "one", "its", "their", "his", "her"}
_SUBJECTS = {"nsubj", "nsubjpass", "ROOT", "attr"}
_OPENING_QUOTES = {'"', "“", "'", "‘"}


def are_visual(
    parser: DependencyParser,
    words: np.ndarray,
    bounds: np.ndarray,
    chunks: Chunks,
    kinds: np.ndarray,
    tags: np.ndarray,
    relations: np.ndarray,
) -> np.ndarray:
    """Shape: (chunks,). `chunks` and the sentences' `bounds` hold indices into `words`.

    `kinds`, `tags` and `relations` (chunks,) are the head's `Visibility` and its parser's ids.
    """
    first, before = words[chunks.start], words[chunks.start - 1]
    before[np.isin(chunks.start, bounds)] = ""
    is_name = among({"PROPN"}, [p for _, p in parser.tags])[tags]
    is_plural = among({"NNS", "NNPS"}, [tag for tag, _ in parser.tags])[tags]
    is_indefinite = is_plural | among(_any_case(_INDEFINITE), first)
    is_subject = among(_SUBJECTS, parser.relations)[relations]

    visual = kinds == Visibility.ALWAYS
    # "A photo shows" and "in the photo" speak of the whole picture; "holding a photo" doesn't.
    visual |= (kinds == Visibility.PICTURE) & is_indefinite & ~is_subject
    # "A white top", "its side" and "the traffic light" are things; "the left side" is a place.
    unsure = (kinds == Visibility.PLACE) | (kinds == Visibility.GROUP)
    has_whole = chunks.whole > chunks.head
    visual |= unsure & ~has_whole & (is_indefinite | (chunks.whole >= 0))
    for row in np.flatnonzero(unsure & (chunks.compound >= 0)).tolist():
        visual[row] |= parser.visibility(words[chunks.compound[row]]) == Visibility.ALWAYS
    # "A pair of shoes" is visual as the shoes are. So is "the top of the tower", as a subject.
    parts = has_whole & unsure & ((kinds == Visibility.GROUP) | is_subject | is_indefinite)
    parts &= np.isin(chunks.whole, chunks.head)
    wholes = chunks.head.searchsorted(chunks.whole[parts])
    for _ in range(3):  # "a part of the top of a pair of shoes"
        visual[parts] |= visual[wholes]

    visual &= ~among(_any_case({"no", "any"}), first)
    visual &= ~(is_name & (before == "in") & ~among({"a", "the"}, first))  # "in Paris"
    # Capitalised words in quotes are the text on a sign, whatever they mean.
    quoted = np.flatnonzero(among(_OPENING_QUOTES, before) | among(_OPENING_QUOTES, first))
    for row in quoted.tolist():
        head = words[chunks.head[row]]
        visual[row] |= len(head) > 1 and (head.isupper() or (is_name[row] and head.istitle()))
    return visual


def among(members: Collection[str], words: Collection[str]) -> np.ndarray:
    """Whether each of the words is one of the members."""
    return np.fromiter(map(members.__contains__, words), bool, len(words))


def _any_case(words: set[str]) -> set[str]:
    return words | {word.capitalize() for word in words}
