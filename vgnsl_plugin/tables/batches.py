"""The columns that every table of a batch has, and their types."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from vgnsl_plugin.meaning.texts import TextBatch, slices, values
from vgnsl_plugin.tables.writers import Columns, Schema, arrow_column, to_arrow


class _TypedColumn(np.ndarray):
    """Numbers or lists whose type Arrow can't infer if all are None or empty, so we tell it."""

    def __array_finalize__(self, source: Any) -> None:
        self.kind = getattr(source, "kind", None) if self.dtype == object else None

    def __arrow_array__(self, type: Any = None) -> Any:
        return arrow_column(np.asarray(self), self.kind)


def span_columns(batch: TextBatch, first: np.ndarray, last: np.ndarray) -> Columns:
    """The `id`, `start`, `end` and `text` of the phrases from word `first` to word `last`.

    The `id` is the index of the phrase's text.
    """
    rows, (start, end) = batch.rows[first], batch.offsets(first, last)
    text = np.array(slices(batch.texts, rows, start, end), object)
    return {"id": rows, "start": start, "end": end, "text": text}


def with_ids(columns: Columns, schema: Schema, ids: Iterable[Any] | None, count: int) -> Columns:
    """The `columns` in the `schema`'s order, with the `ids` of the `count` texts in column `id`."""
    known = np.arange(count) if ids is None else _column(ids)
    if len(known) != count:
        raise ValueError(f"there are {count} texts and {len(known)} ids")
    columns = columns | {"id": known[columns["id"]]}
    if not len(columns["id"]) and known.dtype == object:  # Arrow needs the ids' type
        columns["id"] = np.array([value for value in known if value is not None][:1] or [""])[:0]
    for name, kind in schema.items():
        if kind is str and not len(columns[name]):
            columns[name] = np.array([], str)
        elif kind is not str and columns[name].dtype == object:
            columns[name] = columns[name].view(_TypedColumn)
            columns[name].kind = kind
    return {name: columns[name] for name in ["id", *schema]}


def as_table(
    find: Callable[..., Columns], schema: Schema, texts: Any, ids: Any, **options: Any
) -> Any:
    """`find(texts, **options)` as a `pyarrow.Table`, whose `id` column has the type of `ids`."""
    import pyarrow as pa

    texts = texts if isinstance(texts, str) else values(texts)
    ids = np.arange(len(texts)) if ids is None else ids
    ids = ids if isinstance(ids, pa.Array | pa.ChunkedArray) else pa.array(ids)
    if len(ids) != len(texts):
        raise ValueError(f"there are {len(texts)} texts and {len(ids)} ids")
    return to_arrow(schema, find(texts, **options), ids)


def _column(ids: Any) -> np.ndarray:
    if isinstance(getattr(ids, "dtype", None), np.dtype):
        return np.asarray(ids)
    listed = values(ids)
    return np.fromiter(listed, object, len(listed))  # np.array would turn [7, "a"] into strings
