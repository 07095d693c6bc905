"""A `SceneGraph` in the forms of other libraries. What is negated is left out of both."""

from functools import cache
from importlib import import_module
from typing import Any

_english = cache(lambda: import_module("spacy").blank("en"))  # spaCy is slow to import


def to_networkx(graph: Any) -> Any:
    """A `networkx.MultiDiGraph` of entity numbers. A node has its `name` and `attributes`.

    >>> from vgnsl_plugin.graphs import scene_graphs
    >>> scene_graphs(["A dog chases a ball"])[0].to_networkx().edges(data="predicate")
    OutMultiEdgeDataView([(0, 1, 'chase')])
    """
    import networkx

    result = networkx.MultiDiGraph()
    for entity, values in _described(graph):
        result.add_node(entity.number, name=entity.name, attributes=values)
    for fact in (fact for fact in graph.relations if not fact.negated):
        result.add_edge(fact.subject.number, fact.object.number, predicate=fact.predicate)
    return result


def to_sng_parser(graph: Any) -> dict[str, list[dict[str, Any]]]:
    """The `entities` and the `relations`, with the keys that SceneGraphParser's `parse` gives.

    >>> from vgnsl_plugin.graphs import scene_graphs
    >>> scene_graphs(["A dog chases a ball"])[0].to_sng_parser()["relations"]
    [{'subject': 0, 'object': 1, 'relation': 'chase', 'lemma_relation': 'chase'}]
    """
    doc, entities, relations, index = _english()(graph.text), [], [], dict[int, int]()
    for entity, values in _described(graph):
        span, index[entity.number] = entity.mentions[0].chunk, len(index)
        span = doc.char_span(*span, alignment_mode="expand") if isinstance(span, tuple) else span
        words = [("det", word) for word in [span[0].lower_] if word in ("a", "an", "the")]
        words += [("nummod" if value.isdigit() else "amod", value) for value in values]
        entities.append(
            {"span": span.text, "lemma_span": span.text.lower().replace(entity.word, entity.name)}
            | {"head": entity.word, "lemma_head": entity.name, "type": "unknown"}
            | {"span_bounds": (span.start, span.end)}
            | {"modifiers": [{"dep": dep, "span": w, "lemma_span": w} for dep, w in words]}
        )
    for fact in (fact for fact in graph.relations if not fact.negated):
        ends = {"subject": index[fact.subject.number], "object": index[fact.object.number]}
        relations.append(ends | dict.fromkeys(("relation", "lemma_relation"), fact.predicate))
    return {"entities": entities, "relations": relations}


def _described(graph: Any) -> list[tuple[Any, list[str]]]:
    """Each entity that is there, with the values of its attributes."""
    values: list[list[str]] = [[] for _ in graph.objects]
    for fact in graph.attributes:
        values[fact.subject.number] += [] if fact.negated else [fact.value]
    return [(entity, own) for entity, own in zip(graph.objects, values) if not entity.negated]
