"""What to look for: the phrases of a caption, gathered into things by its scene graph."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vgnsl_plugin.graphs import Entity, Mention, Offsets, SceneGraph
from vgnsl_plugin.grounding.protocol import Query
from vgnsl_plugin.trees.tree import Span

_SIDE = r"(?:(?:far|very|left|right|top|bottom|upper|lower)[- ]?)+(?:most)?\b"
_AT_SIDE = rf"\b(?:on|to|at|in) the ({_SIDE})(?:[- ]hand)?(?: side| corner)?"
_OF_PHOTO = r"(?: of the (?:image|photo|picture|frame))?"
# "The left dog", "the dog on the left" and "on the left is a dog"; not "his left hand".
_WITHIN = re.compile(rf"the ({_SIDE})", re.IGNORECASE)
_AFTER = re.compile(rf"(?: is| are)? (?>{_AT_SIDE}{_OF_PHOTO})(?! of\b)", re.IGNORECASE)
_BEFORE = re.compile(rf"(?:^|[.,;] |and ){_AT_SIDE}{_OF_PHOTO},?(?: there)?(?: is| are)? $", re.I)
_DIRECTIONS = {
    "left": -1,
    "right": 1,
    "above|over|top|upper": -1j,
    "below|under|beneath|bottom|lower": 1j,
}


@dataclass
class Thing:
    """One thing or group. A direction is a complex number: 1 is rightwards and 1j downwards."""

    query: Query
    count: int | None = 1  # None is a plural without a number
    negated: bool = False
    side: complex = 0  # where in the photo the caption puts it
    relations: list[tuple[int, complex]] = field(default_factory=list)
    """Other things' indices, each with this one's direction from it, or 0 if they just touch."""


def things_of(graph: SceneGraph, spans: Sequence[Span]) -> tuple[list[Thing], list[int]]:
    """The things that the `spans` of the graph's text name, and each span's index among them.

    A span that mentions no entity is a thing of its own.
    """
    ends = {m.span.end: (e, m) for e in graph.objects for m in e.mentions}
    numbers: dict[object, int] = {}
    things, owners = list[Thing](), list[int]()
    for start, end in spans:
        entity, mention = ends.get(end, (None, None))
        inside = [e for at, (e, m) in sorted(ends.items()) if start < at < end and not m.pronoun]
        # "A man with a hat" ends as a mention of the hat does, but it names the man.
        if entity and mention and (not inside or start >= mention.chunk.start):
            key: object = entity.number
            thing = _thing(graph, entity, mention._replace(chunk=Offsets(start, end)))
        else:
            key, name = (start, end), inside[0].name if inside else ""
            thing = Thing(Query(graph.text[start:end], graph.text[start:end], name))
        owners.append(numbers.setdefault(key, len(things)))
        if owners[-1] == len(things):
            things.append(thing)
    for fact in graph.relations:
        own, other = (numbers.get(end.number) for end in (fact.subject, fact.object))
        if own is not None and other is not None and not fact.negated:
            things[own].relations.append((other, _direction(fact.predicate)))
    return things, owners


def _thing(graph: SceneGraph, entity: Entity, mention: Mention) -> Thing:
    """The entity as `mention` describes it, or as its first mention does if that is another."""
    text, first = graph.text, entity.mentions[0]
    (head, end), (start, _), _ = mention if mention.span == first.span else first
    head = max(head, start)
    facts = [a for a in graph.attributes if a.subject.number == entity.number and not a.negated]
    # "The car is red" asks for "the red car". What a thing is doing only misleads a detector.
    later = [f"{a.value} " for a in facts if a.value_span.start >= end and a.value[-3:] != "ing"]
    words = entity.word if first.pronoun else text[start:head] + "".join(later) + text[head:end]
    is_plural = entity.word.split()[-1:] != entity.name.split()[-1:]
    side = 0j
    for left, right in (m.chunk for m in entity.mentions):
        found = _WITHIN.match(text, left, right) or _AFTER.match(text, right)
        if found := found or _BEFORE.search(text, max(left - 80, 0), left):
            side = side or _direction(found[1].lower())
    count = entity.quantity or (None if is_plural else 1)
    counted = [a.value_span.end for a in facts if a.value.isdigit() and a.value_span.end <= head]
    described = words[max([start, *counted]) - start :].split()[:-1]
    single = words if count == 1 else " ".join([*described, *entity.name.split()[-1:]])
    return Thing(Query(words, single, entity.name), count, entity.negated, side)


def _direction(words: str) -> complex:
    return sum(way for pattern, way in _DIRECTIONS.items() if re.search(rf"\b({pattern})", words))
