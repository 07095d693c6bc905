"""Corrections of the network's trees, where a caption without a clear verb misleads it."""

from typing import TYPE_CHECKING

import numpy as np

from vgnsl_plugin.meaning.word_lists import among, word_list
from vgnsl_plugin.parsers.syntax import Visibility

if TYPE_CHECKING:
    from vgnsl_plugin.meaning.analysis import Analysis


def restore_verbs(a: "Analysis") -> None:
    """In `a kettle whistles and rattles`, the last two nouns are verbs."""
    noun, finite = a.has_tag("NOUN"), a.has_tag("VBZ VBP VBD MD")
    plural = a.has_tag("NNS") | (noun & a.is_word({verb + "s" for verb in word_list("verbs")}))
    has_subject = a.follows(noun & a.has_relation("nsubj"))
    is_one = a.has_child(a.is_word("a an one")) & ~a.has_child(a.is_word("few dozen hundred"))
    is_sure = has_subject | (plural & (is_one | a.follows(is_one)))  # `a` allows no plural
    has_verb = np.bincount(a.sentence, finite)[a.sentence] > 0
    is_main = ~has_verb & (a.has_child(a.is_word("the")) | ~plural)  # the dog barks, birds chirp
    is_main |= a.has_child((finite | is_sure) & a.has_relation("conj advcl"))
    agrees = noun & a.follows(noun) & (plural != a.follows(plural)) & ~a.precedes(a.is_word("of"))
    agrees &= ~a.has_relation("pobj dobj compound")[a.first_conjunct] & ~a.precedes(finite)
    verb = np.zeros_like(noun)
    for at in np.flatnonzero(agrees & (is_sure | is_main & a.has_relation("ROOT"))).tolist():
        lists = "verbs nouns_or_verbs" if is_sure[at] else "verbs"
        verb[at] = a.parser.lemma(a.lower[at], a.tag[at]) in word_list(lists)
        if verb[at] and a.head[at - 1] == at and not has_subject[at]:
            before = a.head[a.sentence_bounds[a.sentence[at]] : at - 1]
            before[before == at] = at - 1
            a.relation[at - 1] = a.parser.relations.index("nsubj")
    is_joined = (verb | a.has_tag("VBZ"))[a.first_conjunct] & a.follows(a.is_word("and or ,"))
    joined = np.flatnonzero(is_joined & noun & ~verb & (plural | verb[a.first_conjunct]))
    verb[joined] = among(word_list("verbs nouns_or_verbs"), a.lemmas_of(joined))
    for at in np.flatnonzero(verb).tolist():
        a.tag[at] = a.parser.tags.index(("VBZ" if plural[at] else "VBP", "VERB"))


def split_run_on_keywords(a: "Analysis") -> None:
    """In `a girl with red hair blue eyes`, the hair ends a chunk, and the eyes are another."""
    is_modifier = a.has_relation("compound nmod npadvmod amod") & (a.head > np.arange(len(a.head)))
    is_prose = in_prose(a)
    is_whole = a.follows(a.has_tag("ADJ VERB NOUN ADP")) | a.has_relation("nmod")  # not `sky blue`
    is_given_name = a.is_word(word_list("first_names"))
    ends = a.has_tag("NNS") | (a.precedes(is_given_name) & a.has_relation("pobj")[a.head])
    ends |= a.precedes(a.has_tag("JJ")) & is_whole
    ends |= a.has_relation("compound") & a.has_tag("ADJ ADV")[a.head]  # pilot asleep
    ends |= a.precedes(a.has_relation("appos") & a.is_word(word_list("doing")))  # deer grazing
    ends |= a.precedes(a.is_word(word_list("names artists")))  # a hoodie pixiv
    inner = np.flatnonzero((is_modifier & ~is_prose)[:-2])
    next_two = a.lower[inner + 1] + " " + a.lower[inner + 2]
    ends[inner] |= among(word_list("style media names artists"), next_two)  # a pipe oil painting
    is_sure = a.precedes(a.is_word(word_list("keyword_starts"))) & a.has_tag("NOUN PROPN")
    is_sure |= _subjects_before_pictures(a)
    ends = ((ends & a.has_tag("NOUN PROPN")) | is_sure) & ~is_given_name
    ends &= ~a.is_word("kids boys girls ladies hand") & ~a.precedes(a.is_word("- and or 's"))
    for at in np.flatnonzero(ends & is_modifier & ~is_prose).tolist():
        if is_sure[at] or a.parser.lemma(a.lower[at], a.tag[at]) in word_list("nouns"):
            last, before = at, a.head[a.sentence_bounds[a.sentence[at]] : at]
            while is_modifier[last]:
                last = a.head[last]
            # The noun takes the place of the chunk's last word, which becomes its apposition.
            before[(at < before) & (before <= last)] = at
            a.head[at] = at if at < a.head[last] == last else a.head[last]
            a.relation[at] = a.relation[last]
            a.head[last], a.relation[last] = at, a.parser.relations.index("appos")


def in_prose(a: "Analysis") -> np.ndarray:
    """Whether each token's sentence has a full stop, or a finite verb with a subject."""
    has_subject = a.has_relation("aux auxpass") | a.has_child(a.has_relation("nsubj expl"))
    is_sign = a.has_tag(".") | (a.has_tag("VBZ VBP VBD MD") & has_subject)
    return np.bincount(a.sentence, is_sign)[a.sentence] > 0


def _subjects_before_pictures(a: "Analysis") -> np.ndarray:
    """Marks `cat` in `cat portrait`, but no word of `oil portrait` or `hero portrait of a cat`."""
    is_top = a.has_relation("ROOT nsubj")
    for _ in range(2):  # `character` and `concept` in `cat character concept art`
        is_top |= is_top[a.head] & a.has_relation("compound nmod")
    is_picture = is_top & a.is_word(word_list("pictures")) & ~a.precedes(a.is_word("of on with"))
    not_things = word_list("style media keywords artists names compounds")
    found = a.precedes(is_picture) & a.has_tag("NOUN PROPN") & ~a.is_word(not_things)
    for at in np.flatnonzero(found).tolist():
        is_thing = a.parser.visibility(a.parser.lemma(a.lower[at], a.tag[at])) == Visibility.ALWAYS
        found[at] = is_thing and " ".join(a.lower[at : at + 2]) not in not_things  # `box art`
    return found


def restore_nouns(a: "Analysis") -> None:
    """In `he stands on a bridge, a basket at his feet`, the basket gets a chunk of its own.

    So do `the hair drier` and `Taylor Swift`, whose last words were taken for adjectives.
    """
    is_thing = a.has_relation("nsubj dobj pobj") & a.has_child(a.is_word("a an the"))
    opens = a.has_relation("ROOT") & (a.sentence_bounds[a.sentence] == np.arange(len(a.head)))
    is_thing |= opens & ~a.precedes(a.has_tag("CC PUNCT"))  # luffy on a ship
    a.tag[is_thing & a.has_tag("ADJ X") & a.is_word(word_list("nouns"))] = a.parser.tags.index(
        ("NN", "NOUN")
    )
    a.tag[a.is_word(word_list("characters"))] = a.parser.tags.index(("NNP", "PROPN"))
    is_given = a.is_word(word_list("first_names")) & (a.head == np.arange(len(a.head)) + 1)
    surnames = np.flatnonzero(a.follows(is_given) & a.has_tag("ADJ"))
    a.tag[surnames] = a.parser.tags.index(("NNP", "PROPN"))
    a.relation[surnames - 1] = a.parser.relations.index("compound")
    is_loose = a.has_relation("dep npadvmod advcl ccomp parataxis")
    is_loose |= a.has_relation("conj") & a.has_tag("VERB AUX")[a.head]
    is_loose &= a.follows(a.is_word(", ;"))[a.left] & ~a.has_tag("ADJ")[a.head]
    is_loose = (is_loose | a.has_relation("dep")) & a.has_tag("NOUN")
    for at in np.flatnonzero(is_loose & (a.word != a.word[a.head])).tolist():
        if a.parser.visibility(a.parser.lemma(a.lower[at], a.tag[at])):
            a.relation[at], a.first_conjunct[at] = a.parser.relations.index("appos"), at


def unnest_keywords(a: "Analysis") -> None:
    """In `a cat, in fog, forest`, the forest's chunk starts at its comma, and not at `in fog`."""
    tokens = np.arange(len(a.head))
    is_whole = a.has_tag("NOUN PROPN") & a.has_relation("pobj dobj nsubj appos")
    last_whole = np.append(-1, np.maximum.accumulate(np.where(is_whole, tokens, -1)))[:-1]
    last_comma = np.maximum.accumulate(np.where(a.is_word(","), tokens, -1))
    nests = a.has_tag("NOUN PROPN") & (a.left <= last_whole) & (last_whole < last_comma)
    nests &= ~in_prose(a)
    a.left[nests] = last_comma[nests] + 1
