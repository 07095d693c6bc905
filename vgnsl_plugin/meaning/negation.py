"""Which noun chunks name something that the text says isn't there."""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.word_lists import word_list

_DEFINITE = "the this that these those his her its their my your our"
_IN_VIEW = "visible present seen shown pictured depicted included sight view"


def are_negated(a: Analysis, first: np.ndarray, heads: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `first` tokens, `heads` and `last` tokens."""
    no = a.is_word("no neither nor zero")
    no &= ~a.precedes(a.is_word("more less fewer longer parking smoking entry . of"))
    is_not = a.is_word("not n't n’t never neither")
    is_not |= a.is_word("longer") & a.follows(a.is_word("no"))
    is_not &= ~a.precedes(a.is_word("only just far more less"))
    own = (no | a.follows(no & ~a.is_word("zero")) | is_not | a.follows(is_not))[first]
    own &= ~a.has_tag("PRON")[heads] & ~a.is_word("both all every")[first]
    negated = own | _in_scope(a, is_not, heads[own])[a.first_conjunct[heads]]
    is_next = a.follows(a.is_word("and")) & a.is_word("a an the")  # without a shirt and a woman
    negated &= own | ~(is_next | a.follows(a.is_word("but")))[first]
    for row in np.flatnonzero(negated).tolist():  # a list that ends in `or` is negated whole
        end = row + 1
        while end < len(heads) and a.sentence[heads[end]] == a.sentence[heads[row]]:
            gap = " ".join(a.lower[last[end - 1] + 1 : first[end]])
            joins = gap in ("or", ", or", "/") or (gap == "of" and a.lower[first[end]] != "the")
            if negated[end] or not (joins or gap == ","):
                break
            negated[row : end + 1] |= joins  # no cars, buses or signs of life
            end += 1
    return negated | _in_negative_prompt(a)[heads]


def _in_scope(a: Analysis, is_not: np.ndarray, denied: np.ndarray) -> np.ndarray:
    """The nouns that a preposition or a verb negates. `denied` are those after `no`."""
    lacking = a.is_word("devoid free empty absence lack instead void")
    without = a.is_word("without w/o sans minus") | (a.is_word("of") & a.follows(lacking))
    is_object, is_subject = a.has_relation("dobj attr"), a.has_relation("nsubj nsubjpass")
    nobody = a.is_word("nobody none neither")
    nobody[denied] = True
    nobody |= a.is_word("one") & a.follows(a.is_word("no"))
    has_not = a.has_child(is_not) | (without[a.head] & a.has_relation("pcomp"))
    has_not |= a.has_tag("VERB") & (a.follows(is_not) | has_not[a.head] & a.has_relation("xcomp"))
    # `doesn't catch the ball` leaves a ball in the picture, but `isn't wearing the hat` no hat.
    is_unknown = ~a.is_word(_DEFINITE)[a.left] & ~a.has_tag("PROPN PRON")
    negated = is_object & has_not[a.head] & (is_unknown | a.is_word(word_list("having"))[a.head])
    negated |= is_object & is_unknown & a.has_child(nobody & is_subject)[a.head]
    negated |= (
        is_object & a.is_word("lack lacks lacking missing")[a.head] & ~a.is_word("the")[a.left]
    )
    negated |= a.has_relation("pobj") & without[a.head]
    seen, absent = (
        a.is_word(_IN_VIEW),
        a.is_word("absent missing nowhere") & ~a.has_child(is_object),
    )
    seen |= a.is_word("in") & a.has_child(seen)
    absent |= a.has_child(absent & a.has_relation("acomp"))
    unseen = np.where(has_not, seen | a.has_child(seen & ~a.has_tag("VERB")), absent)
    return negated | (is_subject & unseen[a.head])


def _in_negative_prompt(a: Analysis) -> np.ndarray:
    """The tokens of the sentences that start with a generator's `--no` or `Negative prompt:`."""
    opens = ~a.follows(np.ones(len(a.tokens), bool))
    label = a.is_word("negative") & a.precedes(a.is_word("prompt prompts"))
    found = (opens & label & a.precedes(a.precedes(a.is_word(":")))).nonzero()[0].tolist()
    for at in np.flatnonzero(opens & a.is_word("no")).tolist():
        found += [at] * a.texts[a.text[at]].endswith(("--", "—"), 0, a.batch.starts[a.word[at]])
    return np.isin(a.sentence, a.sentence[found])
