"""From a batch of raw texts to the columns of their scene graphs, with one row for each fact."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from vgnsl_plugin.graphs import SceneGraph, scene_graphs
from vgnsl_plugin.tables.batches import as_table, with_ids
from vgnsl_plugin.tables.writers import Columns, Schema

SCHEMA: Schema = dict.fromkeys(["kind", "subject", "predicate", "object"], str)
SCHEMA |= {f"{e}_{n}": int for e in ("subject", "object") for n in ("entity", "start", "end")}
SCHEMA |= {"negated": bool, "confidence": float}


def find_facts(texts: Iterable[str | None], ids: Iterable[Any] | None = None) -> Columns:
    """The objects, attributes and relations of each of the `texts`, as NumPy columns.

    The column `id` has the text's entry in `ids`, else its index. docs/graphs.md has the others.

    >>> find_facts(["Two dogs chase a ball"])["predicate"].tolist()
    [None, None, 'is', 'chase']
    """
    graphs = scene_graphs(texts)
    rows = [(n, *row) for n, graph in enumerate(graphs) for row in _rows(graph)]
    columns = dict(zip(["id", *SCHEMA], np.array(rows, object).reshape(-1, 1 + len(SCHEMA)).T))
    never_null = ["id", "subject_entity", "subject_start", "subject_end", "negated", "confidence"]
    columns |= {name: columns[name].astype(SCHEMA.get(name, int)) for name in never_null}
    return with_ids(columns, SCHEMA, ids, len(graphs))


def fact_table(texts: Iterable[str | None], ids: Any = None) -> Any:
    """`find_facts(texts, ids)` as a `pyarrow.Table`, whose types never vary.

    >>> fact_table(["A red hat"], ["x"]).select(["id", "object"]).to_pylist()
    [{'id': 'x', 'object': None}, {'id': 'x', 'object': 'red'}]
    """
    return as_table(find_facts, SCHEMA, texts, ids)


def _rows(graph: SceneGraph) -> Iterator[tuple[Any, ...]]:
    for e in graph.objects:
        ends: tuple = e.number, *e.mentions[0].span, None, None, None
        yield "object", e.name, None, None, *ends, e.negated, e.confidence
    for own, value, span, value_span, *marks in graph.attributes:
        yield "attribute", own.name, "is", value, own.number, *span, None, *value_span, *marks
    for own, predicate, other, span, other_span, *marks in graph.relations:
        ends = own.number, *span, other.number, *other_span
        yield "relation", own.name, predicate, other.name, *ends, *marks
