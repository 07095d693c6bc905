"""Whether a box could be drawn around a noun chunk, from its name and its context.

The private functions give a value for each token, which matters only at the chunks' heads.
Indexing reads another token's value: `x[a.head]` is the head's, `x[a.left]` is that of the chunk's
first word, and `x[a.first_conjunct]` gives `dogs` in `cats and dogs` the value of `cats`.
"""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.word_lists import among, word_list
from vgnsl_plugin.parsers.syntax import Visibility

_LISTS = "compounds style media names places artists quantities keywords subjects characters"
Listed = dict[str, np.ndarray]
"""For each of `_LISTS`, whether a token is the head of a chunk whose name is on that list."""


def are_visual(a: Analysis, heads: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `heads` and `names`."""
    # Each distinct name is looked up once. Indexing by `name` spreads the answers over the tokens.
    ids = {name: at for at, name in enumerate(dict.fromkeys(["", *names]))}
    name = np.zeros(len(a.tokens), np.int64)
    name[heads] = [*map(ids.__getitem__, names)]
    words = [own.rpartition(" ")[2] for own in ids]
    kind = np.array([0, *map(a.parser.visibility, words[1:])])[name]
    words = [word.rpartition("-")[2] for word in words]
    listed = {key: among(word_list(key), ids)[name] for key in _LISTS.split()}
    bare = ~a.has_child(a.has_relation("det poss") | a.is_word("one two three"))  # no article
    is_wanted = listed["subjects"] & (a.in_prompt | a.follows(a.is_word("in through")))  # in space
    kind[listed["compounds"] | is_wanted] = Visibility.ALWAYS

    is_person = a.follows(a.is_word(word_list("first_names")))
    is_code = np.array([len(word) < 2 or not word.isalpha() for word in words])[name]  # 8k
    is_code &= bare | ~a.has_tag("PROPN") | a.follows(a.is_word(word_list("names")))  # not an F-16
    is_nothing = is_code | _is_style(a, listed, bare) | a.has_tag("PRON") | a.is_word("any")[a.left]
    is_reference = _is_reference(a, bare)
    is_nothing |= (listed["names"] & ~listed["compounds"] & ~is_person) | is_reference
    is_place = listed["places"] & ~listed["compounds"] & ~is_person
    is_unknown = ~among(word_list("nouns"), words)[name] & (kind > 0) & ~is_wanted
    is_name = (is_person | listed["artists"] | _looks_like_name(a, is_unknown)) & (name > 0)
    is_name &= bare & ~listed["compounds"]

    # A prompt gives its subject first, and keywords after that.
    is_thing = ((kind == Visibility.ALWAYS) | is_name | is_place) & ~is_nothing
    things_before = is_thing.cumsum() - is_thing
    is_first = (things_before == things_before[a.text_bounds[a.text]])[a.first_conjunct]
    is_keyword = bare & ~is_first & a.has_relation("ROOT appos") & ~a.has_child(a.has_tag("ADP"))
    is_quantity = a.precedes(a.is_word("of") & ~a.has_child(a.has_tag("NUM")))  # not a team of two
    kind[is_name] = _is_shown(a, is_first & ~listed["artists"])[is_name]
    is_pictured = (a.is_word("of") & a.follows(a.is_word(word_list("pictures"))))[a.head]
    is_topic = is_first & a.in_prompt & (a.has_relation("ROOT nsubj") | is_pictured)
    kind[is_place] = is_topic[is_place]  # `Paris at night`, but not `a cafe in Paris`
    kind[is_nothing | (listed["keywords"] & is_keyword) | (listed["quantities"] & is_quantity)] = 0
    kind[listed["characters"] & ~is_reference] = Visibility.ALWAYS
    kind[a.has_tag("PROPN") & a.follows(a.is_word("lake mount mt mt. river"))] = Visibility.ALWAYS
    return (_by_kind(a, kind) | _is_quoted_text(a, heads))[heads]


def _is_reference(a: Analysis, bare: np.ndarray) -> np.ndarray:
    """Whether the picture only resembles or credits it: `like a lion`, `in the style of a map`."""
    lists = a.follows(a.has_tag("NOUN PUNCT")) & a.precedes(a.has_tag("NOUN ADJ"))  # pets like cats
    compares = a.is_word("like") & ~lists
    compares |= a.is_word("of") & a.follows(a.is_word("style styles manner"))
    credits = a.is_word("by") & a.follows(a.is_word(word_list("pictures")))  # art by zeen chin
    credits |= a.is_word("from") & a.follows(a.has_tag("PROPN"))  # Sol from Guilty Gear
    is_object, preposition = a.has_relation("pobj")[a.first_conjunct], a.head[a.first_conjunct]
    return is_object & (compares[preposition] | (credits[preposition] & bare))


def _looks_like_name(a: Analysis, is_unknown: np.ndarray) -> np.ndarray:
    """An unknown noun is a name, unless it is plural or described, as `in a red hanfu` is."""
    is_described = a.has_tag("NN") & a.has_child(a.has_tag("JJ")) & a.has_relation("pobj")
    is_credit = (is_unknown | a.has_tag("PROPN")) & a.follows(a.is_word("by"))[a.left]
    is_plural = a.has_tag("NNS") & ~a.has_relation("appos")  # as a keyword, `rhads` is a surname
    return is_credit | (is_unknown & ~is_plural & ~is_described)


def _by_kind(a: Analysis, kind: np.ndarray) -> np.ndarray:
    """The context decides for the nouns of each `Visibility` but the first two."""
    is_indefinite = a.has_tag("NNS NNPS") | a.is_word("a an another one its their his her")[a.left]
    is_subject = a.has_relation("nsubj nsubjpass ROOT attr")
    visual = kind == Visibility.ALWAYS
    visual |= (kind == Visibility.PICTURE) & is_indefinite & ~is_subject  # she holds a photo
    # `a light`, `its side` and `the street corner` are things, but `the corner` is none.
    unsure = (kind == Visibility.PLACE) | (kind == Visibility.GROUP)
    has_whole = a.precedes(a.is_word("of"))
    visual |= unsure & ~has_whole & (is_indefinite | a.has_child(a.has_relation("poss")))
    for at in np.flatnonzero(unsure & a.follows(a.has_relation("compound"))).tolist():
        visual[at] |= a.parser.visibility(a.tokens[at - 1]) == Visibility.ALWAYS
    # `a piece of X` is visual if X is, through up to three such steps.
    is_part = (kind == Visibility.GROUP) | is_subject | is_indefinite
    parts = np.flatnonzero(has_whole & unsure & is_part)
    wholes = a.child(a.has_relation("pobj"))[parts + 1]
    for _ in range(3):
        visual[parts] |= visual[wholes] & (wholes >= 0)
    return visual


def _is_shown(a: Analysis, may_be_topic: np.ndarray) -> np.ndarray:
    """Whether a name is of someone in the picture, and not a credit, a place or a keyword."""
    acts = a.has_relation("nsubj nsubjpass")[a.first_conjunct]  # Obama speaks
    acts |= a.precedes((a.is_word("as vs") | a.has_tag("VBG")) & ~a.is_word("trending"))
    involves = a.is_word("with beside behind near to under above as vs against between into")
    involves = (involves | a.has_relation("agent")) & ~a.follows(a.is_word(word_list("making")))
    is_title = a.has_tag("PROPN") & ~a.is_word(word_list("pictures"))  # Geralt of Rivia
    involves |= a.is_word("of") & ~a.follows(is_title | a.is_word("works city town"))
    involves |= a.is_word("at") & a.follows(a.is_word("looking looks staring stares smiling"))
    is_involved = a.has_relation("dobj") | (a.has_relation("pobj") & involves[a.head])  # with Yoda
    in_list = a.follows(a.is_word(","))[a.left] & ~a.precedes(a.is_word("and"))
    is_topic = may_be_topic & a.has_relation("ROOT appos attr")[a.first_conjunct]
    return acts | is_topic | (is_involved[a.first_conjunct] & ~in_list)


def _is_style(a: Analysis, listed: Listed, bare: np.ndarray) -> np.ndarray:
    """Whether a noun says how the picture is made: `a barn, oil painting`, `a sketch of a cat`."""
    is_mass = bare & ~a.has_tag("NNS")  # `watercolor`, but not `a watercolor` or `watercolors`
    is_top = a.has_relation("ROOT appos attr")[a.first_conjunct]
    is_top |= a.has_relation("nsubj") & ~a.is_word(word_list("placing"))[a.head]
    has_topic = a.precedes(a.is_word("of by depicting showing featuring shows depicts features"))
    is_keyword = a.follows(a.is_word(", on in"))[a.left] & is_mass
    is_made = (listed["style"] | listed["media"]) & (is_keyword | is_top & (is_mass | has_topic))
    return is_made | (listed["style"] & (bare | a.has_relation("ROOT")))


def _is_quoted_text(a: Analysis, heads: np.ndarray) -> np.ndarray:
    """The words on a sign can be seen, whatever they mean."""
    quotes, is_text = np.append(0, a.is_word("\" “ ' ‘").cumsum()), a.precedes(a.is_word('" ”'))
    before_chunk = a.left - (a.left > a.sentence_bounds[a.sentence])
    is_opened = quotes[:-1] > quotes[before_chunk]  # a quotation mark stands there or in the chunk
    for at in heads[is_opened[heads]].tolist():
        is_text[at] |= len(head := a.tokens[at]) > 1 and (head.isupper() or head.istitle())
    return is_text & is_opened
