"""Corrections of the network's trees, where a caption without a clear verb misleads it."""

from typing import TYPE_CHECKING

import numpy as np

from vgnsl_plugin.meaning.word_lists import among, word_list

if TYPE_CHECKING:
    from vgnsl_plugin.meaning.analysis import Analysis


def restore_verbs(a: "Analysis") -> None:
    """In `a kettle whistles and rattles`, the last two nouns are verbs."""
    noun, plural, finite = a.has_tag("NOUN"), a.has_tag("NNS"), a.has_tag("VBZ VBP VBD MD")
    has_subject = a.follows(noun & a.has_relation("nsubj"))
    is_one = a.has_child(a.is_word("a an one")) & ~a.has_child(a.is_word("few dozen hundred"))
    is_sure = has_subject | (plural & (is_one | a.follows(is_one)))  # `a` allows no plural
    has_verb = np.bincount(a.sentence, finite)[a.sentence] > 0
    is_main = a.has_relation("ROOT") & ~has_verb & (a.has_child(a.is_word("the")) | ~plural)
    is_main |= a.has_child((finite | is_sure) & a.has_relation("conj advcl")) & a.has_relation(
        "ROOT"
    )
    agrees = noun & a.follows(noun) & (plural != a.follows(plural)) & ~a.precedes(a.is_word("of"))
    agrees &= ~a.has_relation("pobj dobj compound")[a.first_conjunct] & ~a.precedes(finite)
    verb = np.zeros_like(noun)
    for at in np.flatnonzero(agrees & (is_sure | is_main)).tolist():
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
    is_prose = np.bincount(a.sentence, a.has_tag("VBZ VBP VBD MD ."))[a.sentence] > 0
    is_whole = a.follows(a.has_tag("ADJ VERB NOUN")) | a.has_relation("nmod")  # not `sky blue`
    ends = a.precedes(a.is_word(word_list("keyword_starts")))
    ends |= a.precedes(a.is_word(word_list("first_names"))) & a.has_relation("pobj")[a.head]
    ends |= (a.precedes(a.has_tag("JJ")) & is_whole) | a.has_tag("NNS")
    ends |= a.precedes(
        a.has_tag("NN VBG") & a.has_relation("appos") & a.is_word(word_list("doing"))
    )
    ends &= a.has_tag("NOUN") & ~a.is_word(word_list("first_names")) | a.precedes(a.is_word("vs +"))
    ends &= ~a.is_word("kids boys girls ladies fireworks hand") & ~a.precedes(
        a.is_word("- and or 's")
    )
    for at in np.flatnonzero(ends & is_modifier & ~is_prose).tolist():
        if a.lower[at + 1] == "vs" or a.parser.lemma(a.lower[at], a.tag[at]) in word_list("nouns"):
            last, before = at, a.head[a.sentence_bounds[a.sentence[at]] : at]
            while is_modifier[last]:
                last = a.head[last]
            before[(at < before) & (before <= last)] = at
            a.head[at] = at if at < a.head[last] == last else a.head[last]
            a.relation[at] = a.relation[last]
            a.head[last], a.relation[last] = at, a.parser.relations.index("appos")


def restore_nouns(a: "Analysis") -> None:
    """In `he stands on a bridge, a basket at his feet`, the basket gets a chunk of its own.

    So does `the hair drier`, whose last word was taken for an adjective.
    """
    is_thing = a.has_tag("ADJ") & a.has_relation("nsubj dobj pobj") & a.is_word(word_list("nouns"))
    a.tag[is_thing & a.has_child(a.is_word("a an the"))] = a.parser.tags.index(("NN", "NOUN"))
    is_loose = a.has_relation("dep npadvmod advcl ccomp parataxis")
    is_loose |= a.has_relation("conj") & a.has_tag("VERB AUX")[a.head]
    is_loose &= a.has_tag("NOUN") & a.follows(a.is_word(", ;"))[a.left] & ~a.has_tag("ADJ")[a.head]
    for at in np.flatnonzero(is_loose & (a.word != a.word[a.head])).tolist():
        if a.parser.visibility(a.parser.lemma(a.lower[at], a.tag[at])):
            a.relation[at], a.first_conjunct[at] = a.parser.relations.index("appos"), at
