"""Corrections of the network's trees, where a caption without a clear verb misleads it."""

from typing import TYPE_CHECKING

import numpy as np

from vgnsl_plugin.meaning.word_lists import word_list

if TYPE_CHECKING:
    from vgnsl_plugin.meaning.analysis import Analysis


def restore_verbs(a: "Analysis") -> None:
    """In `a kettle whistles and rattles`, the last two nouns are verbs."""
    noun, plural = a.has_tag("NOUN"), a.has_tag("NNS")
    has_verb = np.bincount(a.sentence, a.has_tag("VBZ VBP VBD MD"))[a.sentence] > 0
    has_subject = a.follows(noun & a.has_relation("nsubj"))
    # A plural noun can't follow `a`, and a compound seldom starts with a plural.
    clashes = plural & a.has_child(a.is_word("a an one")) & ~a.has_child(a.is_word("few dozen"))
    is_main = a.has_relation("ROOT") & ~has_verb & (a.has_child(a.is_word("the")) | ~plural)
    agrees = noun & a.follows(noun) & (plural != a.follows(plural)) & ~a.precedes(a.is_word("of"))
    verb, is_clause = np.zeros_like(noun), a.has_relation("ROOT conj advcl")
    for at in np.flatnonzero(agrees & is_clause & (has_subject | clashes | is_main)).tolist():
        lists = "verbs nouns_or_verbs" if has_subject[at] or clashes[at] else "verbs"
        verb[at] = a.parser.lemma(a.lower[at], a.tag[at]) in word_list(lists)
        if verb[at] and a.head[at - 1] == at and not has_subject[at]:
            before = a.head[a.sentence_bounds[a.sentence[at]] : at - 1]
            before[before == at] = at - 1
            a.relation[at - 1] = a.parser.relations.index("nsubj")
    joined = np.flatnonzero(verb[a.first_conjunct] & noun & a.follows(a.is_word("and or ,")))
    verb[joined] = [lemma in word_list("verbs") for lemma in a.lemmas_of(joined)]
    for at in np.flatnonzero(verb).tolist():
        a.tag[at] = a.parser.tags.index(("VBZ" if plural[at] else "VBP", "VERB"))


def attach_loose_nouns(a: "Analysis") -> None:
    """In `he stands on a bridge, a basket at his feet`, the basket gets a chunk of its own."""
    is_loose = a.has_relation("dep npadvmod advcl ccomp parataxis")
    is_loose |= a.has_relation("conj") & a.has_tag("VERB AUX")[a.head]
    is_loose &= a.has_tag("NOUN") & a.follows(a.is_word(", ;"))[a.left] & ~a.has_tag("ADJ")[a.head]
    for at in np.flatnonzero(is_loose & (a.word != a.word[a.head])).tolist():
        if a.parser.visibility(a.parser.lemma(a.lower[at], a.tag[at])):
            a.relation[at], a.first_conjunct[at] = a.parser.relations.index("appos"), at
