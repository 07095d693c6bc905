"""Whether a box could be drawn around a noun chunk, from its name and its context.

The private functions give a value for each token, which matters only at the chunks' heads.
"""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.idioms import in_idioms
from vgnsl_plugin.meaning.word_lists import among, word_list
from vgnsl_plugin.parsers.syntax import Visibility

_LISTS = ("compounds", "style", "media", "names", "artists", "quantities")


def are_visual(a: Analysis, heads: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `heads` and `names`."""
    ids = {name: at for at, name in enumerate(["", *set(names)])}
    name = np.zeros(len(a.tokens), np.int64)
    name[heads] = [*map(ids.get, names)]
    words = [name.rpartition(" ")[2].rpartition("-")[2] for name in ids]
    listed = {k: among(word_list(k), ids)[name] for k in _LISTS}
    kind = np.array([0, *(a.parser.visibility(n.rpartition(" ")[2]) for n in [*ids][1:])])[name]
    kind[listed["compounds"]] = Visibility.ALWAYS
    is_bare = ~a.has_child(a.has_relation("det poss")) & ~a.has_child(a.is_word("one two three"))
    is_known = among(word_list("nouns"), words)[name] | listed["compounds"]
    is_person = a.follows(a.is_word(word_list("first_names"))) | listed["artists"]
    is_name = is_bare & (is_person | (~is_known & (kind > 0))) & ~listed["compounds"]
    is_name |= is_bare & a.has_tag("PROPN") & a.follows(a.is_word("by in"))[a.left]
    kind[is_name] = _is_shown(a, listed["artists"])[is_name]
    is_code = np.array([len(word) < 2 or not word.isalpha() for word in words])[name]
    kind[a.has_tag("PRON") | listed["names"] | is_code | a.is_word("any")[a.left]] = 0
    kind[_is_style(a, listed["style"], listed["media"], is_bare)] = 0
    kind[listed["quantities"] & a.precedes(a.is_word("of") & ~a.has_child(a.has_tag("NUM")))] = 0
    visual = (_by_kind(a, kind) | _is_quoted_text(a, heads))[heads]
    visual[visual] = ~in_idioms(a, heads[visual], names[visual])
    return visual


def _by_kind(a: Analysis, kind: np.ndarray) -> np.ndarray:
    """The context decides for the nouns of each `Visibility` but the first two."""
    is_indefinite = a.has_tag("NNS NNPS") | a.is_word("a an another one its their his her")[a.left]
    is_subject = a.has_relation("nsubj nsubjpass ROOT attr")
    visual = kind == Visibility.ALWAYS
    visual |= (kind == Visibility.PICTURE) & is_indefinite & ~is_subject
    unsure = (kind == Visibility.PLACE) | (kind == Visibility.GROUP)
    has_whole = a.precedes(a.is_word("of"))
    visual |= unsure & ~has_whole & (is_indefinite | a.has_child(a.has_relation("poss")))
    for at in np.flatnonzero(unsure & a.follows(a.has_relation("compound"))).tolist():
        visual[at] |= a.parser.visibility(a.tokens[at - 1]) == Visibility.ALWAYS
    is_part = (kind == Visibility.GROUP) | is_subject | is_indefinite
    parts = np.flatnonzero(has_whole & unsure & is_part)
    wholes = a.child(a.has_relation("pobj"))[parts + 1]
    for _ in range(3):
        visual[parts] |= visual[wholes] & (wholes >= 0)
    return visual


def _is_shown(a: Analysis, is_artist: np.ndarray) -> np.ndarray:
    """Whether a name is of someone in the picture, and not a credit, a place or a keyword."""
    first = a.first_conjunct
    acts = a.has_relation("nsubj nsubjpass")[first] | a.precedes(a.is_word("as") | a.has_tag("VBG"))
    is_of = a.is_word("of") & ~a.follows(a.is_word("style styles manner art work works city town"))
    is_agent = a.has_relation("agent") & ~a.follows(a.is_word(word_list("making")))
    is_beside = a.is_word("with beside behind near to and under above") & ~a.follows(
        a.is_word(word_list("making"))
    )
    is_involved = a.has_relation("dobj") | (
        a.has_relation("pobj") & (is_of | is_agent | is_beside)[a.head]
    )
    # A prompt gives its subject before its first comma or stop, and keywords after that.
    stops = np.append(0, (a.is_word(", ; :") | ~a.follows(a.tag >= 0)).cumsum())
    is_early = stops[1:] == stops[a.text_bounds[a.text] + 1]
    is_topic = is_early & a.has_relation("ROOT appos attr")[first] & ~is_artist
    is_topic &= ~a.has_tag("PUNCT")[a.left - 1] | (a.left == a.text_bounds[a.text])
    in_list = a.follows(a.is_word(","))[a.left] & ~a.precedes(a.is_word("and"))
    return acts & ~a.precedes(a.is_word("trending")) | is_topic | (is_involved[first] & ~in_list)


def _is_style(a: Analysis, style: np.ndarray, medium: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Whether a noun says how the picture is made: `a barn, oil painting`, `a sketch of a cat`."""
    is_mass = bare & ~a.has_tag("NNS")
    is_top = a.has_relation("ROOT appos attr")[a.first_conjunct]
    is_top |= a.has_relation("nsubj") & ~a.is_word(word_list("placing"))[a.head]
    has_topic = a.precedes(a.is_word("of by depicting showing featuring shows depicts features"))
    is_keyword = a.follows(a.is_word(", on in"))[a.left] & is_mass
    return (style & bare) | ((style | medium) & (is_keyword | is_top & (is_mass | has_topic)))


def _is_quoted_text(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The words on a sign can be seen, whatever they mean."""
    quote, is_text = a.is_word("\" “ ' ‘"), np.zeros(len(a.tokens), bool)
    for at in heads[(quote | a.follows(quote))[a.left[heads]]].tolist():
        is_text[at] = len(head := a.tokens[at]) > 1 and (head.isupper() or head.istitle())
    return is_text
