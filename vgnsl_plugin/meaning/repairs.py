"""Corrections of the network's trees, where a caption without a clear verb misleads it."""

from typing import TYPE_CHECKING

import numpy as np

from vgnsl_plugin.meaning.prompts import SURE
from vgnsl_plugin.meaning.word_lists import among, word_list

if TYPE_CHECKING:
    from vgnsl_plugin.meaning.analysis import Analysis

ARGUMENTS = "nsubj nsubjpass dobj dative pobj pcomp attr oprd appos ROOT"
"""The relations of a noun chunk's head, as in spaCy."""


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


def chunk_tagged_objects(a: "Analysis") -> None:
    """Make a chunk's head of each object that the tagger is sure of.

    In `a girl with red hair blue eyes`, the hair then ends a chunk, and the eyes are another.
    """
    own = np.arange(len(a.head))
    is_top_of_word = (a.word != a.word[a.head]) | (a.head == own)
    is_object = (a.object_chance > SURE) & is_top_of_word & ~a.has_relation("poss")
    # A listed phrase, such as `fire hydrant` or `oil painting`, stays whole.
    inner = np.flatnonzero(is_object[:-1] & (a.head > own)[:-1])
    pairs = a.lower[inner] + " " + a.lemmas_of(inner + 1)
    is_object[inner] = ~among(word_list("compounds style media"), pairs)
    a.tag[is_object & ~a.has_tag("NOUN PROPN")] = a.parser.tags.index(("NN", "NOUN"))
    is_modifier = a.has_relation("compound nmod npadvmod amod") & (a.head > own)
    apposition = a.parser.relations.index("appos")
    for at in np.flatnonzero(is_object & is_modifier).tolist():
        last, before = at, a.head[a.sentence_bounds[a.sentence[at]] : at]
        while is_modifier[last]:
            last = a.head[last]
        # The noun takes the place of the chunk's last word, which becomes its apposition.
        before[(at < before) & (before <= last)] = at
        a.head[at] = at if at < a.head[last] == last else a.head[last]
        a.relation[at] = a.relation[last]
        a.head[last], a.relation[last] = at, apposition
    del a.first_conjunct  # which was cached for the old tree
    is_loose = is_object & ~a.has_relation(ARGUMENTS)[a.first_conjunct]
    a.relation[is_loose], a.first_conjunct[is_loose] = apposition, own[is_loose]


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
    nests &= a.in_prompt
    a.left[nests] = last_comma[nests] + 1
