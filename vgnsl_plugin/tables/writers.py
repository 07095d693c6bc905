"""Tables of phrases as CSV, JSON Lines or Parquet.

A format has two halves: `encode`, which runs in a worker, and `write`, which runs in the parent.
`encode` takes the ids of a batch's texts and its columns, whose `id` is an index into them.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import chain
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.tables import parquet
from vgnsl_plugin.tables.finding import Columns

_NAMES = ["id", "start", "end", "label", "text", "confidence", "innermost"]
_FORMULA_STARTS = frozenset("=+-@\t\r＝＋－＠")
# An id must still join with its table, so one like -5 or -Xb3_a.jpg, which can call nothing, stays.
_PLAIN_ID = re.compile(r"([+@-]?\w[\w./:-]*|-[\w.-]+)?")
_CONFIDENCES = [f"{step / 1000}" for step in range(1001)]


class Format(NamedTuple):
    encode: Callable[[Any, Columns], Any]
    write: Callable[[Path, Iterable[Any]], None]


def format_of(path: PathLike) -> Format:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(path, f"the output's name must end in one of {', '.join(_FORMATS)}")
    if suffix == ".parquet" and not find_spec("pyarrow"):
        raise InputError(path, "writing Parquet needs `pip install pyarrow`")
    return _FORMATS[suffix]


def _rows(
    ids: list[str], columns: Columns, cell: Callable[[str], str], null: str
) -> Iterator[tuple[Any, ...]]:
    """Rows whose id, label, text, confidence and flag are already written as cells."""
    labels = columns["label"].tolist()
    steps = np.nan_to_num(columns["confidence"] * 1000, nan=-1).round().astype(int)
    return zip(
        np.array(ids, object)[columns["id"]].tolist(),
        columns["start"].tolist(),
        columns["end"].tolist(),
        map({label: cell(label) for label in set(labels)}.get, labels),
        map(cell, columns["text"].tolist()),
        np.array([*_CONFIDENCES, null], object)[steps].tolist(),
        np.array(["false", "true"], object)[columns["innermost"].astype(int)].tolist(),
    )


def _csv_text(text: str) -> str:
    """A quoted cell, which a spreadsheet shows as text even if it starts like a formula."""
    text = text.replace('"', '""')
    return f'"\'{text}"' if text[:1] in _FORMULA_STARTS else f'"{text}"'


def _csv_id(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.isalnum() or _PLAIN_ID.fullmatch(text) else _csv_text(text)


def _encode_csv(ids: Any, columns: Columns) -> bytes:
    rows = _rows([*map(_csv_id, ids)], columns, _csv_text, "")
    lines = [f"{a},{b},{c},{d},{e},{f},{g}\n" for a, b, c, d, e, f, g in rows]
    return "".join(lines).encode(errors="replace")


def _json_id(value: Any) -> str:
    if type(value) is str:
        return encode_basestring(value)
    if value != value:  # NaN, which is not JSON
        return "null"
    return str(value) if type(value) is int else json.dumps(value, default=str)


def _encode_jsonl(ids: Any, columns: Columns) -> bytes:
    rows = _rows([*map(_json_id, ids)], columns, encode_basestring, "null")
    lines = [
        f'{{"id":{a},"start":{b},"end":{c},"label":{d},"text":{e},'
        f'"confidence":{f},"innermost":{g}}}\n'
        for a, b, c, d, e, f, g in rows
    ]
    return "".join(lines).encode(errors="backslashreplace")


def _write_bytes(header: bytes, path: Path, blocks: Iterable[bytes]) -> None:
    with open(path, "wb") as file:
        file.writelines(chain([header], blocks))


_FORMATS = {
    ".parquet": Format(parquet.encode, parquet.write),
    ".csv": Format(_encode_csv, partial(_write_bytes, ",".join(_NAMES).encode() + b"\n")),
    ".jsonl": Format(_encode_jsonl, partial(_write_bytes, b"")),
}
