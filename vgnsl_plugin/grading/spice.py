"""SPICE (Anderson et al. 2016) of tuples: the F1 of a caption's against its references'."""

from collections.abc import Iterable
from typing import NamedTuple

from vgnsl_plugin.grading.stored import read_kinds
from vgnsl_plugin.grading.wordnet import Senses, bundled_wordnet

Fact = tuple[str, ...]
"""An object, an object and its attribute, or a subject, a predicate and an object."""

SUBSETS = ("All", "Object", "Attribute", "Relation", "Cardinality", "Color", "Size")
_SUBSET_OF = read_kinds("attributes.txt")
_Tuples = list[tuple[Senses, ...]]


class Counts(NamedTuple):
    """How many tuples match, are only in the caption, and are only in the references."""

    tp: int
    fp: int
    fn: int

    @property
    def scores(self) -> tuple[float, float, float]:
        """F1, precision and recall, from 0 to 1."""
        tp, fp, fn = self
        return 2 * tp / max(2 * tp + fp + fn, 1), tp / max(tp + fp, 1), tp / max(tp + fn, 1)


def count_matches(
    caption: Iterable[Fact], references: Iterable[Fact], merge: bool = True
) -> dict[str, Counts]:
    """The counts for each of `SUBSETS`, from the facts of a `caption` and of all its `references`.

    The objects in a fact count as facts too. With `merge`, as in the paper, objects that are
    synonyms become one. FACTUAL's figures for parsers are without it.

    >>> count_matches([("sofa", "red")], [("couch", "red"), ("cat", "on", "couch")])["All"]
    Counts(tp=2, fp=0, fn=2)
    """
    ours, theirs = _by_subset(caption, merge), _by_subset(references, merge)
    counts = {subset: _count(ours[subset], theirs[subset]) for subset in SUBSETS[1:]}
    total = Counts(*map(sum, zip(counts["Object"], counts["Attribute"], counts["Relation"])))
    return {"All": total} | counts


def _by_subset(facts: Iterable[Fact], merge: bool) -> dict[str, _Tuples]:
    """The distinct tuples of each subset, with each word replaced by its senses."""
    senses, facts = bundled_wordnet().senses, sorted(set(facts))
    nodes = {name: senses(name) for name in sorted({end for fact in facts for end in fact[::2]})}
    nodes = _merged(nodes) if merge else nodes
    found: dict[str, _Tuples] = {subset: [] for subset in SUBSETS[1:]}
    found["Object"] = [(node,) for node in nodes.values()]
    for fact in facts:
        if len(fact) == 3:
            found["Relation"].append((nodes[fact[0]], senses(fact[1]), nodes[fact[2]]))
        elif len(fact) == 2:
            found["Attribute"].append(attribute := (nodes[fact[0]], senses(fact[1])))
            if subset := "Cardinality" if fact[1].isdecimal() else _SUBSET_OF.get(fact[1]):
                found[subset].append(attribute)
    return {subset: list(dict.fromkeys(tuples)) for subset, tuples in found.items()}


def _merged(nodes: dict[str, Senses]) -> dict[str, Senses]:
    """Each object joins the first group that shares a sense with it, and takes all its senses."""
    groups: list[Senses] = []
    places = {}
    for name, senses in nodes.items():
        for place, group in enumerate(groups):
            if not senses.isdisjoint(group):
                groups[place], places[name] = group | senses, place
                break
        else:
            places[name] = len(groups)
            groups.append(senses)
    return {name: groups[place] for name, place in places.items()}


def _count(ours: _Tuples, theirs: _Tuples) -> Counts:
    """Pair equal tuples first, and then synonymous ones. No tuple is in two pairs."""
    equal = set(ours).intersection(theirs)
    free = [other for other in theirs if other not in equal]
    for one in ours:
        if one not in equal:
            for other in free:
                if not any(map(frozenset.isdisjoint, one, other)):
                    free.remove(other)
                    break
    matched = len(theirs) - len(free)
    return Counts(matched, len(ours) - matched, len(free))
