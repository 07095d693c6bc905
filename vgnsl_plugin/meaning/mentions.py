"""The things that a batch of texts mentions."""

from typing import NamedTuple

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.chunks import chunk_heads
from vgnsl_plugin.meaning.counting import count_of
from vgnsl_plugin.meaning.visual import are_visual


class Mentions(NamedTuple):
    """Noun chunks, in the order of the text. Each array has shape (mentions,).

    The first four are tokens of an `Analysis`. In `two hot dogs`, `first` is `two`, `name_first` is
    `hot`, and both `head` and `last` are `dogs`. No two mentions overlap.
    """

    first: np.ndarray
    name_first: np.ndarray
    head: np.ndarray
    last: np.ndarray
    """The end of the chunk and of its name. It follows the head in a word like `passer-by`."""
    name: np.ndarray
    """The dictionary form in lower case, with the words of a fixed compound."""
    number: np.ndarray
    """The count that a numeral gives, or None."""
    negated: np.ndarray
    """Whether the text says that the thing isn't there."""
    visual: np.ndarray
    """Whether a box could be drawn around it. A negated thing is not visual."""


def find_mentions(analysis: Analysis) -> Mentions:
    """Find every noun chunk of an analysed batch, and say what it names.

    Args:
        analysis: The result of `analyse`.

    Returns:
        The `Mentions`, pronouns and abstractions included. The visual ones are the objects.

    >>> from vgnsl_plugin.meaning.analysis import analyse
    >>> found = find_mentions(analyse(["It shows two boats."]))
    >>> found.name.tolist(), found.number.tolist(), found.visual.tolist()
    (['it', 'boat'], [None, 2], [False, True])
    """
    a = analysis
    heads = chunk_heads(a)
    first, name_first = a.word_bounds[a.word[a.left[heads]]], a.word_bounds[a.word[heads]]
    last = a.word_bounds[a.word[heads] + 1] - 1
    names = np.array([lemma.lower() for lemma in word_lemmas(a, heads)], object)
    numeral = a.child(a.has_relation("nummod") & (a.head > np.arange(len(a.head))))[heads]
    numbers, counted = np.full(len(heads), None), numeral >= 0
    numerals = a.batch.plain_texts(
        a.word[a.left[numeral[counted]]], a.word[a.right[numeral[counted]]]
    )
    numbers[counted] = [*map(count_of, numerals, a.has_tag("NNS NNPS")[heads[counted]])]
    negated = a.is_word("no any")[first]
    visual = are_visual(a, heads, names) & ~negated
    return Mentions(first, name_first, heads, last, names, numbers, negated, visual)


def word_lemmas(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The lemma of the word of each of the `heads`. A hyphenated word stays whole."""
    lemmas, words = a.lemmas_of(heads), a.word[heads]
    for row in np.flatnonzero(np.diff(a.word_bounds)[words] > 1).tolist():
        word = "".join(a.tokens[a.word_bounds[words[row]] : a.word_bounds[words[row] + 1]])
        lemmas[row] = a.parser.lemma(word, a.tag[heads[row]])
    return lemmas
