"""A scene graph and its parts."""

from dataclasses import dataclass
from typing import NamedTuple

from vgnsl_plugin.graphs import drawing, exports
from vgnsl_plugin.graphs.notation import write_notation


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
        attributes: list = [fact for fact in self.attributes if not fact.negated]
        relations: list = [fact for fact in self.relations if not fact.negated]
        used = {f[0].number for f in attributes + relations} | {r[2].number for r in relations}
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
    to_networkx = exports.to_networkx
    to_sng_parser = exports.to_sng_parser
