"""Whether a box could be drawn around a noun chunk, from its head and its context."""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.parsers.syntax import Visibility


def are_visual(a: Analysis, heads: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `heads` and `names`."""
    known = {name: a.parser.visibility(name) for name in set(names)}
    kind = np.zeros(len(a.tokens), np.int64)
    kind[heads] = [*map(known.get, names)]
    kind[a.has_tag("PRON")] = Visibility.NEVER
    is_indefinite = a.has_tag("NNS NNPS") | a.is_word("a an another one its their his her")[a.left]
    is_subject = a.has_relation("nsubj nsubjpass ROOT attr")
    visual = kind == Visibility.ALWAYS
    visual |= (kind == Visibility.PICTURE) & is_indefinite & ~is_subject
    unsure = (kind == Visibility.PLACE) | (kind == Visibility.GROUP)
    has_whole = a.precedes(a.is_word("of"))
    visual |= unsure & ~has_whole & (is_indefinite | a.has_child(a.has_relation("poss")))
    for at in np.flatnonzero(unsure & a.follows(a.has_relation("compound"))).tolist():
        visual[at] |= a.parser.visibility(a.tokens[at - 1]) == Visibility.ALWAYS
    parts = np.flatnonzero(
        has_whole & unsure & ((kind == Visibility.GROUP) | is_subject | is_indefinite)
    )
    wholes = a.child(a.has_relation("pobj"))[parts + 1]
    for _ in range(3):
        visual[parts] |= visual[wholes] & (wholes >= 0)
    after_in = a.follows(a.is_word("in")) & ~a.is_word("a the")
    visual &= ~(a.has_tag("PROPN") & after_in[a.left])
    quote = a.is_word("\" “ ' ‘")
    for at in heads[(quote | a.follows(quote))[a.left[heads]]].tolist():
        head = a.tokens[at]
        visual[at] |= len(head) > 1 and (head.isupper() or head.istitle())
    return visual[heads]
