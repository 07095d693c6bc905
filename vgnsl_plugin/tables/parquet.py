"""Tables of phrases as Parquet, whose `id` column needs one type from first row to last."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.streaming import Rows
from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.files.delimited import column_key
from vgnsl_plugin.files.parquet import is_parquet
from vgnsl_plugin.tables.finding import Columns

_ROW_GROUP = 1 << 17


def with_typed_ids(batches: Iterable[Rows], source: PathLike, name: str | None) -> Iterator[Rows]:
    """Ids as Arrow arrays: of their type in a Parquet source, else integers or else strings."""
    import pyarrow as pa

    stored = kind = None
    for rows in batches:
        ids = rows.ids or []
        if kind is None:
            stored = _stored_type(Path(source), name or "id")
            whole = _other_than_integer(ids) is None and ids.count(None) < max(len(ids), 1)
            kind = stored or (pa.int64() if whole else pa.string())
        if stored is None and kind == pa.string():
            ids = [i if i is None or type(i) is str else json.dumps(i, default=str) for i in ids]
        elif stored is None and (at := _other_than_integer(ids)) is not None:
            cause = f"the id {ids[at]!r} follows 64-bit integers, and a Parquet column has one type"
            raise InputError(source, f"{cause}; write CSV or JSON Lines", rows.lines[at])
        yield rows._replace(ids=pa.array(ids, kind))


def _stored_type(source: Path, name: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for field in pq.read_schema(source) if is_parquet(source) else ():
        # Of an embedded photo, a struct, only the path is read.
        if column_key(field.name) == column_key(name) and not pa.types.is_struct(field.type):
            return field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    return None


def _other_than_integer(ids: list[Any]) -> int | None:
    """The index of the first id that an int64 column can't hold."""
    for index, value in enumerate(ids):
        if not (type(value) is int and -(2**63) <= value < 2**63) and value is not None:
            return index
    return None


def encode(ids: Any, columns: Columns) -> Any:
    import pyarrow as pa

    return pa.table(
        {
            "id": ids.take(columns["id"]),
            "start": columns["start"],
            "end": columns["end"],
            "label": pa.array(columns["label"], pa.string()),
            "text": pa.array(columns["text"], pa.string()),
            "confidence": pa.array(columns["confidence"], mask=np.isnan(columns["confidence"])),
            "innermost": columns["innermost"],
        }
    )


def write(path: Path, tables: Iterable[Any]) -> None:
    """There must be at least one table, for the schema."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = iter(tables)
    group = [next(tables)]
    with pq.ParquetWriter(path, group[0].schema) as writer:
        for table in tables:
            if sum(map(len, group)) >= _ROW_GROUP or len(group) >= 1000:
                writer.write_table(pa.concat_tables(group))
                group = []
            group.append(table)
        writer.write_table(pa.concat_tables(group))
