"""The things that a batch of texts mentions."""

from typing import NamedTuple

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.chunks import chunk_heads, chunk_starts
from vgnsl_plugin.meaning.counting import counts
from vgnsl_plugin.meaning.idioms import in_idioms
from vgnsl_plugin.meaning.naming import names_of
from vgnsl_plugin.meaning.negation import are_negated
from vgnsl_plugin.meaning.prompts import SURE, UNLIKELY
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


def find_mentions(analysis: Analysis, heads: np.ndarray | None = None) -> Mentions:
    """Find every noun chunk of an analysed batch, and say what it names.

    Args:
        analysis: The result of `analyse`.
        heads: Sorted tokens to describe in place of the chunks' heads, such as possessors.

    Returns:
        The `Mentions`, pronouns and abstractions included. The visual ones are the objects.

    >>> from vgnsl_plugin.meaning.analysis import analyse
    >>> found = find_mentions(analyse(["It shows two boats."]))
    >>> found.name.tolist(), found.number.tolist(), found.visual.tolist()
    (['it', 'boat'], [None, 2], [False, True])
    """
    a = analysis
    are_chunks, heads = heads is None, chunk_heads(a) if heads is None else heads
    first, last = chunk_starts(a, heads), a.word_bounds[a.word[heads] + 1] - 1
    name_first, names = names_of(a, first, heads)
    negated = are_negated(a, first, heads, last)
    visual = are_visual(a, heads, names)
    # In `chest of drawers`, the chest bears the whole name, and the drawers are no second object.
    has_of = np.array([" of " in name for name in names], bool)
    if are_chunks:  # the tagger marks no possessor or modifier
        is_tagged = a.object_chance[heads] > np.where(visual, UNLIKELY, SURE)
        visual = np.where(a.in_prompt[heads] & ~has_of, is_tagged, visual)
    visual &= ~negated & ~np.isin(heads, heads[has_of] + 2)
    visual[visual] = ~in_idioms(a, heads[visual], names[visual])
    return Mentions(first, name_first, heads, last, names, counts(a, heads), negated, visual)
