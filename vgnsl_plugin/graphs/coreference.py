"""Which earlier noun a pronoun or a repeated noun refers to.

Rules of agreement exclude some antecedents. Named cues, with weights that were fitted to examples,
rank the rest against having no antecedent, which scores 0.
"""

from typing import Any, NamedTuple

import numpy as np

from vgnsl_plugin.graphs.nodes import FEMALE, MALE, NEUTER, PLURAL, Nodes
from vgnsl_plugin.meaning.analysis import Analysis

_MEN = f"{MALE} man boy guy gentleman male father son brother husband king groom businessman"
_WOMEN = f"{FEMALE} woman girl lady female mother daughter sister wife queen bride princess"
_NEW = "a an another other second third fourth fifth additional more different"
_COLOURS = "red orange yellow green blue purple pink brown black white gray grey"
_SIDES = "left right top bottom upper lower front back rear first second third middle"


class Choices(NamedTuple):
    """Some nodes (rows,), and the earlier nodes (rows, columns) that each might refer to."""

    nodes: np.ndarray
    earlier: np.ndarray
    allowed: np.ndarray
    cues: dict[str, np.ndarray]


def find_referents(a: Analysis, nodes: Nodes, settings: dict[str, Any]) -> list[list[int]]:
    """For each node, the first mention of each entity that it refers to.

    That is the node itself if it is new, and several nodes for the "they" of "a boy and a girl".
    `settings` are the model's: the `weights` of the cues, and lists of `people` and `animals`.
    """
    referents = [[node] for node in range(len(nodes.last))]
    links: list[tuple[int, int]] = []
    for choices in noun_choices(a, nodes), pronoun_choices(a, nodes, settings):
        scores = np.where(choices.allowed, 0.0, -np.inf)
        for name, cue in choices.cues.items():
            scores += settings["weights"][name] * cue
        rows = np.flatnonzero(scores.max(axis=1) > 0)
        best = choices.earlier[rows, scores[rows].argmax(axis=1)]
        links += zip(choices.nodes[rows].tolist(), best.tolist())
    is_they, group = a.is_word(PLURAL)[nodes.last], _groups(a, nodes)
    is_singular = ~a.has_tag("NNS NNPS")[nodes.last]
    for node, antecedent in sorted(links):
        referents[node] = referents[antecedent]
        if is_they[node] and is_singular[antecedent] and not nodes.pronoun[antecedent]:
            members = antecedent + np.flatnonzero(group[antecedent:node] == group[antecedent])
            referents[node] = sorted({first for n in members for first in referents[n]})
    return referents


def pronoun_choices(a: Analysis, nodes: Nodes, settings: dict[str, Any]) -> Choices:
    """Each pronoun's choice among the 20 nodes before it."""
    rows = np.flatnonzero(nodes.pronoun)
    earlier = rows[:, None] - np.arange(1, 21)
    allowed, earlier = earlier >= 0, earlier.clip(0)
    own, other = nodes.last[rows, None], nodes.last[earlier]
    it, they, man, woman = map(a.is_word, (NEUTER, PLURAL, _MEN, _WOMEN))
    personal, possessive = ~it[own] & ~they[own], a.has_relation("poss")[own]
    plural, is_pronoun = (a.has_tag("NNS NNPS") | they)[other], nodes.pronoun[earlier]
    joined = (np.bincount(_groups(a, nodes), minlength=len(it)) > 1)[other]
    person = (a.is_word(settings["people"]) | man | woman)[other]
    animal = a.is_word(settings["animals"])[other]
    subject = a.has_relation("nsubj nsubjpass ROOT attr")[a.first_conjunct[other]]
    governor, clause = _governors(a)
    same_clause = subject & (clause[own] == clause[other])
    bound = ~possessive & ~a.is_word("itself himself herself themselves")[own]
    beside = a.has_relation("pobj")[own] & (governor[own] == other)  # the vase in "a vase on it"

    allowed &= (a.text[own] == a.text[other]) & ~nodes.negated[earlier]
    allowed &= np.where(they[own], plural | joined | person, ~plural)
    allowed &= ~(man[own] & woman[other] | woman[own] & man[other] | personal & it[other])
    allowed &= ~(it[own] & (man | woman)[other])
    gap, first_word = a.sentence[own] - a.sentence[other], a.text_bounds[a.text[other]]
    is_subject, thing = a.has_relation("nsubj nsubjpass")[own], nodes.thing[earlier]
    return Choices(rows, earlier, allowed, {
        "pronoun": allowed,
        "he or she": personal,
        "nodes between": np.log(np.arange(1, 21)),
        "allowed nodes between": np.log(allowed.cumsum(axis=1).clip(1)),
        "sentences between": gap.clip(0, 4),
        "same sentence": gap == 0,
        "same sentence, possessive": (gap == 0) & possessive,
        "subject": subject,
        "subject, for a subject": subject & is_subject,
        "subject of the clause, possessive": same_clause & possessive,
        "subject of the clause, object": same_clause & bound & (governor[own] == clause[own]),
        "direct object": a.has_relation("dobj")[other],
        "after a preposition": a.has_relation("pobj")[other],
        "after of": a.is_word("of")[a.head[other]],
        "modifier": a.has_relation("poss compound")[other] & ~is_pronoun,
        "later conjunct": a.first_conjunct[other] != other,
        "what the phrase describes": beside,
        "what has that": (governor[governor[own]] == other) & ~is_subject,
        "what the possessed describes": possessive & (governor[a.head[own]] == other),
        "a pronoun": is_pronoun,
        "a thing": thing,
        "in the graph": nodes.wanted[earlier] & thing,
        "first sentence": (a.sentence[other] == a.sentence[first_word]) & thing,
        "first thing": thing & (_rank(a, nodes) == 1)[earlier],
        "definite": a.is_word("the this these")[nodes.chunk_first[earlier]],
        "person, for he or she": personal & person,
        "animal, for he or she": personal & animal,
        "person, for it": it[own] & person,
        "alive": ~personal & (animal | they[own] & person),
        "singular, for they": they[own] & ~plural & ~joined,
    })  # fmt: skip


def noun_choices(a: Analysis, nodes: Nodes) -> Choices:
    """Each noun's choice among the last 6 nodes of its text that have the same head noun."""
    things = np.flatnonzero(nodes.thing)
    heads: dict[str, int] = {}
    ids = [heads.setdefault(name.rpartition(" ")[2], len(heads)) for name in nodes.name[things]]
    keys = a.text[nodes.last[things]] * len(heads) + np.array(ids, np.int64)
    order = np.argsort(keys, kind="stable")
    things, keys = things[order], keys[order]
    repeats = np.flatnonzero(np.diff(keys) == 0) + 1
    before = repeats[:, None] - np.arange(1, 7)
    allowed = (before >= 0) & (keys[before.clip(0)] == keys[repeats, None])
    rows, earlier = things[repeats], things[before.clip(0)]
    own, other = nodes.last[rows, None], nodes.last[earlier]

    def has(words: str) -> np.ndarray:
        counts = np.append(0, a.is_word(words).cumsum())
        return counts[nodes.last] > counts[nodes.chunk_first]

    plural, definite = a.has_tag("NNS NNPS"), has("the this that these those both each")[rows, None]
    possessed = a.has_child(a.has_relation("poss"))[own]
    allowed &= nodes.negated[rows, None] == nodes.negated[earlier]
    allowed &= ~has("another additional")[rows, None] & (plural[other] | ~plural[own])
    allowed &= ~(
        a.is_word("a an")[nodes.chunk_first[rows, None]] & (a.sentence[own] == a.sentence[other])
    )
    words = {
        n: set(a.lower[nodes.chunk_first[n] : nodes.last[n]]) for n in {*rows, *earlier[allowed]}
    }
    kinds = {"colour": set(_COLOURS.split()), "side": set(_SIDES.split())}
    cues = {
        name: np.zeros(allowed.shape)
        for name in ("shared modifiers", "new modifiers", *(f"other {k}" for k in kinds))
    }
    for row, column in zip(*np.nonzero(allowed)):
        ours, theirs = (
            words[n] - {"a", "an", "the", ",", "-", "and"}
            for n in (rows[row], earlier[row, column])
        )
        cues["shared modifiers"][row, column] = bool(ours & theirs)
        cues["new modifiers"][row, column] = bool(ours - theirs)
        for kind, members in kinds.items():
            clash = ours & members and theirs & members and not ours & theirs & members
            cues[f"other {kind}"][row, column] = bool(clash)
    return Choices(rows, earlier, allowed, cues | {
        "noun": allowed,
        "with the": definite,
        "possessed": possessed,
        "with a word for something new": has(_NEW)[rows, None],
        "with other or second": has("other second third fourth")[rows, None] & ~has("other second third fourth")[earlier],
        "counted": a.has_child(a.has_relation("nummod"))[own] & ~definite,
        "plural": plural[own],
        "one of many": plural[other] & ~plural[own],
        "another compound": nodes.name[rows, None] != nodes.name[earlier],
        "namesakes between": np.log(np.arange(1, 7)),
        "in one sentence": a.sentence[own] == a.sentence[other],
        "a phrase follows": a.precedes(a.is_word("on in at to of") & (a.head == np.arange(len(a.head)) - 1))[own],
    })  # fmt: skip


def _groups(a: Analysis, nodes: Nodes) -> np.ndarray:
    """Each node's first conjunct, which the members of "a boy and a girl" share."""
    return a.first_conjunct[nodes.last]


def _rank(a: Analysis, nodes: Nodes) -> np.ndarray:
    """How many things its text has named up to each node."""
    counts, texts = np.append(0, nodes.thing.cumsum()), a.text[nodes.last]
    return counts[1:] - counts[texts.searchsorted(texts)]


def _governors(a: Analysis) -> tuple[np.ndarray, np.ndarray]:
    """Each token's nearest ancestor that is a noun or a finite verb, and its clause's verb."""
    is_clause = a.has_child(a.has_relation("nsubj nsubjpass expl")) | a.has_relation("ROOT")
    found = []
    for stops in is_clause | a.has_tag("NOUN PROPN"), is_clause:
        above = np.where(stops, np.arange(len(stops)), a.head)
        while (above != above[above]).any():
            above = above[above]
        found.append(above[a.head])
    return found[0], found[1]
