"""Whether a box could be drawn around a noun chunk, from its name and its context.

The private functions give a value for each token, which matters only at the chunks' heads.
"""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.idioms import in_idioms
from vgnsl_plugin.meaning.word_lists import among, word_list
from vgnsl_plugin.parsers.syntax import Visibility

_LISTS = ("compounds", "style", "media", "names", "artists", "quantities", "keywords")


def are_visual(a: Analysis, heads: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `heads` and `names`."""
    ids = {name: at for at, name in enumerate(["", *set(names)])}
    name = np.zeros(len(a.tokens), np.int64)
    name[heads] = [*map(ids.get, names)]
    words = [name.rpartition(" ")[2].rpartition("-")[2] for name in ids]
    listed = {k: among(word_list(k), ids)[name] for k in _LISTS}
    kind = np.array([0, *(a.parser.visibility(n.rpartition(" ")[2]) for n in [*ids][1:])])[name]
    kind[listed["compounds"]] = Visibility.ALWAYS
    is_bare = ~a.has_child(a.has_relation("det poss") | a.is_word("one two three"))
    is_code = np.array([len(word) < 2 or not word.isalpha() for word in words])[name]
    is_code &= is_bare | ~a.has_tag("PROPN") | a.follows(a.is_word(word_list("names")))  # 8k
    is_nothing = is_code | (listed["names"] & ~listed["compounds"]) | a.has_tag("PRON")
    is_nothing |= _is_style(a, listed["style"], listed["media"], is_bare) | a.is_word("any")[a.left]
    is_unknown = ~among(word_list("nouns"), words)[name] & (kind > 0) & ~a.has_tag("NNS")
    is_name = is_unknown | listed["artists"] | a.follows(a.is_word(word_list("first_names")))
    is_name |= a.has_tag("PROPN") & a.follows(a.is_word("by in"))[a.left]
    is_name &= is_bare & ~listed["compounds"] & (name > 0)
    # A prompt gives its subject first, and keywords after that.
    is_thing = ((kind == Visibility.ALWAYS) | is_name) & ~is_nothing
    things = is_thing.cumsum() - is_thing
    is_first = (things == things[a.text_bounds[a.text]])[a.first_conjunct]
    kind[is_name] = _is_shown(a, is_first & ~listed["artists"])[is_name]
    is_keyword = is_bare & ~is_first & a.has_relation("ROOT appos") & ~a.has_child(a.has_tag("ADP"))
    kind[is_nothing | (listed["keywords"] & is_keyword)] = 0
    kind[a.has_tag("PROPN") & a.follows(a.is_word("lake mount mt mt. river"))] = Visibility.ALWAYS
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


def _is_shown(a: Analysis, may_be_topic: np.ndarray) -> np.ndarray:
    """Whether a name is of someone in the picture, and not a credit, a place or a keyword."""
    acts = a.has_relation("nsubj nsubjpass")[a.first_conjunct]
    acts |= a.precedes((a.is_word("as vs") | a.has_tag("VBG")) & ~a.is_word("trending"))
    is_source = a.is_word(word_list("making")) | a.has_tag("PROPN")  # painted by, in the style of
    involves = a.is_word("of with beside behind near to under above as vs against")
    involves = (involves | a.has_relation("agent")) & ~a.follows(is_source)
    is_involved = a.has_relation("dobj") | (a.has_relation("pobj") & involves[a.head])
    in_list = a.follows(a.is_word(","))[a.left] & ~a.precedes(a.is_word("and"))
    is_topic = may_be_topic & a.has_relation("ROOT appos attr")[a.first_conjunct]
    return acts | is_topic | (is_involved[a.first_conjunct] & ~in_list)


def _is_style(a: Analysis, style: np.ndarray, medium: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """Whether a noun says how the picture is made: `a barn, oil painting`, `a sketch of a cat`."""
    is_mass = bare & ~a.has_tag("NNS")
    is_top = a.has_relation("ROOT appos attr")[a.first_conjunct]
    is_top |= a.has_relation("nsubj") & ~a.is_word(word_list("placing"))[a.head]
    has_topic = a.precedes(a.is_word("of by depicting showing featuring shows depicts features"))
    is_keyword = a.follows(a.is_word(", on in"))[a.left] & is_mass
    is_made = (style | medium) & (is_keyword | is_top & (is_mass | has_topic))
    return is_made | (style & (bare | a.has_relation("ROOT")))


def _is_quoted_text(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The words on a sign can be seen, whatever they mean."""
    quotes, is_text = np.append(0, a.is_word("\" “ ' ‘").cumsum()), a.precedes(a.is_word('" ”'))
    is_opened = quotes[:-1] > quotes[a.left - a.follows(a.tag >= 0)[a.left]]
    for at in heads[is_opened[heads]].tolist():
        is_text[at] |= len(head := a.tokens[at]) > 1 and (head.isupper() or head.istitle())
    return is_text & is_opened
