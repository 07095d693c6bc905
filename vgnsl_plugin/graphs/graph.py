"""A scene graph and its parts."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from vgnsl_plugin.graphs import drawing
from vgnsl_plugin.graphs.notation import write_notation

_english = cache(lambda: import_module("spacy").blank("en"))  # spaCy is slow to import


class Offsets(NamedTuple):
    """The characters `text[start:end]`. In a `Doc`'s graph, a spaCy `Span` takes its place."""

    start: int
    end: int


class Mention(NamedTuple):
    """One place where the text refers to an entity."""

    span: Offsets  # the entity's own words: "hot dog" in "a large hot dog", or a pronoun
    chunk: Offsets  # the whole noun chunk: "a large hot dog"
    pronoun: bool


class Entity(NamedTuple):
    """One thing, or one group of things, however often the text mentions it."""

    number: int  # its index in the graph's `objects`
    word: str  # the lower-case words of its first mention: "leaves"
    name: str  # the dictionary form, as in `vgnsl objects`: "leaf"
    quantity: int | None  # how many there are, if the text counts them
    negated: bool  # whether the text says that it isn't there
    confidence: float
    mentions: tuple[Mention, ...]


class Attribute(NamedTuple):
    """A property of an entity. A quantity is one too, written in digits."""

    subject: Entity
    value: str
    subject_span: Offsets
    value_span: Offsets
    negated: bool
    confidence: float


class Relation(NamedTuple):
    """A relation between two entities, in the active voice and with the verb's lemma."""

    subject: Entity
    predicate: str
    object: Entity
    subject_span: Offsets
    object_span: Offsets
    negated: bool
    confidence: float


@dataclass(frozen=True, slots=True)
class SceneGraph:
    """What a `text` says. What it negates is listed and marked, but is not in `str(graph)`."""

    text: str
    objects: tuple[Entity, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    relations: tuple[Relation, ...] = ()

    def facts(self) -> list[tuple[str, ...]]:
        """What the text asserts, as distinct tuples. An object with no fact stands alone."""
        attributes, relations = [a for a in self.attributes if not a.negated], self._asserted()
        used = {a[0].number for a in attributes} | {e.number for r in relations for e in r[:3:2]}
        facts: list[tuple[str, ...]] = [(a.subject.word, "is", a.value) for a in attributes]
        facts += [(r.subject.word, r.predicate, r.object.word) for r in relations]
        facts += [(e.word,) for e in self.objects if not e.negated and e.number not in used]
        return list(dict.fromkeys(facts))

    def __str__(self) -> str:
        return write_notation(self.facts())

    def to_svg(self) -> str:
        """A drawing of the graph, as the text of an SVG document. A notebook shows it too."""
        return drawing.picture(self).to_svg()

    _repr_svg_ = to_svg

    def to_networkx(self) -> Any:
        """A `networkx.MultiDiGraph` of what is asserted. Its nodes are the entities' numbers.

        >>> from vgnsl_plugin.graphs import scene_graphs
        >>> scene_graphs(["A dog chases a ball"])[0].to_networkx().edges(data="predicate")
        OutMultiEdgeDataView([(0, 1, 'chase')])
        """
        import networkx

        result = networkx.MultiDiGraph()
        for entity, values in self._described():
            result.add_node(entity.number, name=entity.name, attributes=values)
        for fact in self._asserted():
            result.add_edge(fact.subject.number, fact.object.number, predicate=fact.predicate)
        return result

    def to_sng_parser(self) -> dict[str, list[dict[str, Any]]]:
        """What is asserted, as the `entities` and `relations` of SceneGraphParser's `parse`.

        >>> from vgnsl_plugin.graphs import scene_graphs
        >>> scene_graphs(["A dog chases a ball"])[0].to_sng_parser()["relations"]
        [{'subject': 0, 'object': 1, 'relation': 'chase', 'lemma_relation': 'chase'}]
        """
        doc, entities, index = _english()(self.text), [], dict[int, int]()
        for entity, values in self._described():
            at, index[entity.number] = entity.mentions[0].chunk, len(index)
            span = doc.char_span(*at, alignment_mode="expand") if isinstance(at, tuple) else at
            words = [("det", word) for word in [span[0].lower_] if word in ("a", "an", "the")]
            words += [("nummod" if value.isdigit() else "amod", value) for value in values]
            own = {"span": span.text, "span_bounds": (span.start, span.end), "type": "unknown"}
            own["lemma_span"] = span.text.lower().replace(entity.word, entity.name)
            own["modifiers"] = [{"dep": dep, "span": w, "lemma_span": w} for dep, w in words]
            entities.append(own | {"head": entity.word, "lemma_head": entity.name})
        links = [(index[r[0].number], index[r[2].number], r[1], r[1]) for r in self._asserted()]
        keys = "subject", "object", "relation", "lemma_relation"
        return {"entities": entities, "relations": [dict(zip(keys, link)) for link in links]}

    def _asserted(self) -> list[Relation]:
        return [fact for fact in self.relations if not fact.negated]

    def _described(self) -> list[tuple[Entity, list[str]]]:
        """Each entity that is there, with the values of its attributes."""
        values: list[list[str]] = [[] for _ in self.objects]
        for fact in self.attributes:
            values[fact.subject.number] += [] if fact.negated else [fact.value]
        return [(entity, own) for entity, own in zip(self.objects, values) if not entity.negated]
