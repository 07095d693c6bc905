"""Tables as CSV, JSON Lines or Parquet.

A schema gives each column's type: `str`, `int`, `float`, `bool` or a list of one, as `list[str]`.
Any value may be None or NaN. Columns are lists or NumPy arrays. The column `id`, which the schema
leaves out, holds indices into a batch's ids.

A format has two halves: `encode`, which runs in a worker, and `write`, which runs in the parent.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

Schema = dict[str, Any]
Columns = dict[str, Any]

_ROW_GROUP = 1 << 17
_FORMULA_STARTS = frozenset("=+-@\t\r＝＋－＠")
# An id must still join with its table, so one like -5 or -Xb3_a.jpg, which can call nothing, stays.
_PLAIN_ID = re.compile(r"([+@-]?\w[\w./:-]*|-[\w.-]+)?")


class Format(NamedTuple):
    """`encode(schema, columns, ids)` makes a block, and `write(path, schema, blocks)` the file."""

    encode: Callable[[Schema, Columns, Any], Any]
    write: Callable[[Path, Schema, Iterable[Any]], None]


def to_arrow(schema: Schema, columns: Columns, ids: Any) -> Any:
    """The columns as an Arrow table, typed even if it is empty. `ids` is an Arrow array."""
    import pyarrow as pa

    rows = np.asarray(columns["id"], np.int64)
    try:
        table = {"id": ids.take(rows)}
    except pa.ArrowNotImplementedError:  # as for string_view
        table = {"id": pa.array(_take(ids.to_pylist(), rows), ids.type)}
    return pa.table(table | {name: arrow_column(columns[name], schema[name]) for name in schema})


def arrow_column(values: Any, kind: Any) -> Any:
    """The `values` as an Arrow array of a schema's `kind`, in which NaN is null."""
    import pyarrow as pa

    kinds = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    kinds |= {list[kind]: pa.list_(arrow) for kind, arrow in kinds.items()}  # type: ignore[misc,valid-type]
    kinds[list[list[float]]] = pa.list_(kinds[list[float]])
    return pa.array(
        _listed(values) if get_args(kind) else values, kinds.get(kind), from_pandas=True
    )


def _write_parquet(path: Path, _: Schema, tables: Iterable[Any]) -> None:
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


def _encode_csv(schema: Schema, columns: Columns, ids: list[Any]) -> bytes:
    """A list is a cell of JSON, and a null an empty cell."""
    cells: list[Iterable[str]] = [_take([*map(_csv_id, ids)], columns["id"])]
    for name, kind in schema.items():
        column = _cells(columns[name], kind, _csv_text, "")
        cells.append([cell and _csv_text(cell) for cell in column] if get_args(kind) else column)
    return "\n".join([*map(",".join, zip(*cells)), ""]).encode(errors="replace")


def _encode_jsonl(schema: Schema, columns: Columns, ids: list[Any]) -> bytes:
    cells: list[Iterable[str]] = [_take([*map(as_json, ids)], columns["id"])]
    cells += [_cells(columns[n], kind, encode_basestring, "null") for n, kind in schema.items()]
    line = "{" + ",".join(f'"{name}":%s' for name in ["id", *schema]) + "}\n"
    return "".join(map(line.__mod__, zip(*cells))).encode(errors="backslashreplace")


def _write_csv(path: Path, schema: Schema, blocks: Iterable[bytes]) -> None:
    _write_bytes(path, schema, chain([",".join(["id", *schema]).encode() + b"\n"], blocks))


def _write_bytes(path: Path, _: Schema, blocks: Iterable[bytes]) -> None:
    with open(path, "wb") as file:
        file.writelines(blocks)


def _cells(column: Any, kind: Any, quote: Callable[[str], str], null: str) -> Iterator[str]:
    """Each value's spelling: that of `quote` for a string, and JSON's for the rest."""
    values = _listed(column)
    if kind is str or get_args(kind):
        spell = quote if kind is str else as_json
        return (null if value is None else spell(value) for value in values)
    # A batch has few distinct numbers, so each is spelt once.
    known = {v: null if v is None or v != v else str(kind(v)).lower() for v in set(values)}
    return map(known.__getitem__, values)


def as_json(value: Any) -> str:
    """Any id or cell as JSON. Bytes become hexadecimal digits, and NaN becomes null."""
    if type(value) is int:
        return str(value)
    if type(value) is str:
        return encode_basestring(value)
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{','.join(map(as_json, _listed(value)))}]"
    return json.dumps(value if value == value else None, default=_as_text)


def _as_text(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.hex() if isinstance(value, bytes) else str(value)


def _csv_text(text: str) -> str:
    """A quoted cell, which a spreadsheet shows as text even if it starts like a formula."""
    text = text.replace('"', '""')
    return f'"\'{text}"' if text[:1] in _FORMULA_STARTS else f'"{text}"'


def _csv_id(value: Any) -> str:
    text = value if type(value) is str else "" if value is None else _as_text(value)
    return text if text.isalnum() or _PLAIN_ID.fullmatch(text) else _csv_text(text)


def _listed(column: Any) -> list[Any]:
    return column.tolist() if isinstance(column, np.ndarray) else column


def _take(values: list[Any], indices: Any) -> list[Any]:
    return np.fromiter(values, object, len(values))[np.asarray(indices, np.int64)].tolist()


FORMATS = {
    ".parquet": Format(to_arrow, _write_parquet),
    ".csv": Format(_encode_csv, _write_csv),
    ".jsonl": Format(_encode_jsonl, _write_bytes),
}
