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

    span: Offsets
    """The entity's own words: "hot dog" in "a large hot dog", or a pronoun."""
    chunk: Offsets
    """The whole noun chunk: "a large hot dog"."""
    pronoun: bool


class Entity(NamedTuple):
    """One thing, or one group of things, however often the text mentions it."""

    number: int
    """Its index in the graph's `objects`."""
    word: str
    """The lower-case words of its first mention: "leaves"."""
    name: str
    """The dictionary form, as in `vgnsl objects`: "leaf"."""
    quantity: int | None
    """How many there are, if the text counts them."""
    negated: bool
    """Whether the text says that it isn't there."""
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
    """What a `text` says. Negated entities and facts are listed too, and are marked.

    `str(graph)` is FACTUAL's notation, without what is negated.
    """

    text: str
    objects: tuple[Entity, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    relations: tuple[Relation, ...] = ()

    def facts(self) -> list[tuple[str, ...]]:
        """What the text asserts, as distinct tuples of words. An object with no fact stands alone.

        >>> wall = Entity(0, "walls", "wall", None, False, 1.0, ())
        >>> SceneGraph("walls", (wall,)).facts()
        [('walls',)]
        """
        attributes = [fact for fact in self.attributes if not fact.negated]
        relations = [fact for fact in self.relations if not fact.negated]
        used = {fact.subject.number for fact in attributes}
        used |= {end.number for fact in relations for end in (fact.subject, fact.object)}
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
