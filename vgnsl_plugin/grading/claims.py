"""What a caption claims, in the form that the metrics compare."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from vgnsl_plugin.grading.spice import Fact
from vgnsl_plugin.grading.vectors import WORD
from vgnsl_plugin.graphs import Offsets, SceneGraph
from vgnsl_plugin.graphs.reading import analysed_batches, bundled_network, read_graphs
from vgnsl_plugin.meaning.mentions import find_mentions
from vgnsl_plugin.meaning.texts import values

_KEPT_REFERENCES = 700_000  # more than MSCOCO has
_references: dict[str, "Claims"] = {}


class Claims(NamedTuple):
    """What a `text` asserts. Whatever it negates is left out."""

    text: str
    words: str  # each once, in lower case
    facts: dict[Fact, tuple[Offsets, ...]]  # with the places of their words
    chunks: list[Offsets]  # its noun chunks and possessors, which CHAIR reads
    adjectives: list[Offsets]


def claims_of(captions: list[Any]) -> list[Claims]:
    """Parse the `captions`. A null counts as an empty one."""
    found: list[Claims] = []
    for a in analysed_batches(captions):
        m, owners = find_mentions(a), np.flatnonzero(a.has_relation("poss"))
        modifies = (a.has_tag("ADJ") | a.has_relation("amod")) & ~a.is_word("baby adult")
        adjectives = np.flatnonzero(modifies)  # to the CHAIR script, a baby zebra is no person
        nouns = np.append(m.first, a.left[owners]), np.append(m.last, owners)
        runs = [(m.first[m.negated], m.last[m.negated]), nouns, (adjectives, adjectives)]
        spans: list[list[list[Offsets]]] = [[[], [], []] for _ in a.texts]
        for kind, (first, last) in enumerate(runs):
            places = np.column_stack([a.text[first], a.start[first], a.end[last]])
            for row, *ends in places.tolist():
                spans[row][kind].append(Offsets(*ends))
        found += map(_claims, read_graphs(a, bundled_network(), m), spans)
    return found


def claims_of_references(references: list[Any]) -> list[list[Claims]]:
    """Parse each caption's `references`, less blank ones. A text is parsed only the first time."""
    groups = [[group] if isinstance(group, str) else as_list(group) for group in references]
    if len(_references) > _KEPT_REFERENCES:
        _references.clear()
    if new := [*{text: 0 for group in groups for text in group if text not in _references}]:
        for text, own in zip(new, claims_of(new)):  # the facts' places would only take memory
            _references[text] = own._replace(facts=dict.fromkeys(own.facts, ()))
    return [[own for text in group if (own := _references[text]).text.strip()] for group in groups]


def as_list(items: Iterable[Any], length: int | None = None) -> list[Any]:
    """The `items` as a list of that `length`. A string or a dict would be misread."""
    if isinstance(items, str | Mapping):
        raise TypeError(f"expected a list, not the {type(items).__name__} {items!r:.80}")
    if length not in (None, len(listed := values(items))):
        raise ValueError(f"expected one entry for each of {length} captions, not {len(listed)}")
    return listed


def _claims(graph: SceneGraph, spans: list[list[Offsets]]) -> Claims:
    """`spans` holds the text's negated chunks, all its chunks, and its adjectives."""
    facts: dict[Fact, tuple[Offsets, ...]] = {}
    for e in (entity for entity in graph.objects if not entity.negated):
        facts[e.name,] = (*facts.get((e.name,), ()), *(m.span for m in e.mentions if not m.pronoun))
    facts |= {(a.subject.name, a.value): (a.value_span,) for a in graph.attributes if not a.negated}
    for r in (relation for relation in graph.relations if not relation.negated):
        facts[r.subject.name, r.predicate, r.object.name] = r.subject_span, r.object_span
    (denied, *stated), asserted = spans, graph.text
    for start, end in denied + [a.value_span for a in graph.attributes if a.negated]:
        asserted = asserted[:start] + " " * (end - start) + asserted[end:]
    words = " ".join(dict.fromkeys(WORD.findall(asserted.lower())))
    kept = ([span for span in own if asserted[span.end - 1] != " "] for own in stated)
    return Claims(graph.text, words, facts, *kept)
