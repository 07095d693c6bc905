"""Set match and SPICE of graphs in FACTUAL's notation, as FACTUAL's scorer computes them.

That is `Evaluator(lemmatize=True)` of zhuang-li/FactualSceneGraph, with its default of
`merge_tuples_synonyms=False`.
"""

from vgnsl_plugin.grading.spice import Fact, count_matches
from vgnsl_plugin.grading.wordnet import bundled_wordnet
from vgnsl_plugin.graphs import read_notation


def set_match(graph: str, gold: str) -> bool:
    """Whether the two graphs have the same facts, once plurals are reduced."""
    return set(_facts(graph)) == set(_facts(gold))


def spice(graph: str, gold: str) -> float:
    """The F1 of the graph's tuples against the gold graph's, from 0 to 1."""
    ours, theirs = (list(map(_as_tuple, _facts(each))) for each in (graph, gold))
    return count_matches(ours, theirs, merge=False)["All"].scores[0]


def _facts(graph: str) -> list[Fact]:
    return [
        tuple(" ".join(map(_singular, part.split())) for part in fact)
        for fact in read_notation(graph)
    ]


def _singular(word: str) -> str:
    forms = bundled_wordnet().lemmas(word, "noun") if word != "is" else []
    return min(forms, key=len, default=word)


def _as_tuple(fact: Fact) -> Fact:
    if len(fact) < 3:
        return fact
    predicate = " ".join(fact[1:-1])
    return (fact[0], fact[-1]) if predicate == "is" else (fact[0], predicate, fact[-1])
