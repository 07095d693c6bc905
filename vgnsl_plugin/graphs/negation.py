"""Which words a negation covers. A fact is denied if a negation covers only one of its ends."""

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis


def negation_scopes(a: Analysis) -> np.ndarray:
    """For each token, the negating token that covers it, or -1. Shape: (tokens,).

    A negation covers what follows it in its clause. In "a man is not holding a red cup", it covers
    both `red` and `cup`, but not `man`. So the cup is red, and the man doesn't hold it.
    """
    own, scope = np.arange(len(a.head)), np.full(len(a.head), -1)
    negates = a.is_word("not n't n’t never neither") & ~a.precedes(
        a.is_word("only just far unlike")
    )
    negates |= a.is_word("longer") & a.follows(a.is_word("no"))
    scope[a.head[negates]] = own[negates]
    scope[own[1:][a.follows(negates)[1:]]] = own[:-1][a.follows(negates)[1:]]
    scope[a.is_word("without")] = own[a.is_word("without")]

    is_asserted = a.has_relation("conj") & a.has_child(a.is_word("and but yet"))[a.head]
    starts_clause = a.has_relation("advcl ccomp parataxis nsubj nsubjpass")
    heirs = own[~is_asserted & ~starts_clause & (scope < 0)]
    while (found := scope[a.head[heirs]] >= 0).any():
        scope[heirs[found]], heirs = scope[a.head[heirs[found]]], heirs[~found]
    turns = a.is_word("but instead rather ;").cumsum()
    return np.where((own > scope) & (turns == turns[scope]), scope, -1)
