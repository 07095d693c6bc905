"""The captions of a table or of plain lines, as written and in constant memory."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from vgnsl_plugin.corpora.captions import sample
from vgnsl_plugin.corpora.formats import lines as plain
from vgnsl_plugin.corpora.formats import tables
from vgnsl_plugin.corpora.formats.columns import by_key, choose_captions, choose_image
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.files.delimited import HEAD, column_key
from vgnsl_plugin.files.parquet import is_parquet, parquet_batches
from vgnsl_plugin.files.text_files import line_batches

logger = logging.getLogger(__name__)

ROW_FORMATS = ("table", "jsonl", "parquet", "flickr", "lines")
_BATCH = 2048

_Row = tuple[int, Any, Any]


class Rows(NamedTuple):
    """A batch. `lines` count from 1, and in Parquet are rows. A null caption is None.

    `ids` is None if the file has none. Those of JSON and Parquet keep their type.
    """

    lines: list[int]
    captions: list[str | None]
    ids: list[Any] | None


def looks_like_table(head: list[str], path: PathLike) -> bool:
    """Whether a file's first lines hold more than captions."""
    source = Source(Path(path))
    head = head[:HEAD]
    try:
        source.set_head(head)
        return _format(source) != "lines" or 2 * sum("\t" in h.strip() for h in head) > len(head)
    except InputError:
        return True


def stream_captions(
    path: PathLike,
    *,
    format: str | None = None,
    caption_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
) -> Iterator[Rows]:
    """Batches of a file's captions ("-" is standard input), neither stripped nor normalised.

    The format, one of `ROW_FORMATS`, and the columns are detected as for a corpus. The ids are
    those of `id_column`, else of a column `id`, else the images' names.
    """
    source = Source(Path(path), format, caption_column, id_column, encoding=encoding)
    if format == "parquet" or (format is None and is_parquet(source.path)):
        yield from _parquet(source)
        return
    batches = line_batches(path, encoding, verbatim=True)
    head: list[str] = []
    while format != "lines" and len(head) < HEAD and (batch := next(batches, None)):
        head += batch
    source.set_head(head[: 4 * HEAD])
    format = format or _format(source)
    if format == "lines":
        numbers = count(1)
        for batch in filter(None, chain([head], batches)):
            yield Rows([next(numbers) for _ in batch], [s.rstrip("\r") for s in batch], None)
    elif any(map(str.strip, head)) or format not in ROW_FORMATS:
        readers = {"table": _table, "jsonl": _json_lines, "flickr": _named}
        if format not in readers:
            raise InputError(path, f"{format!r} is not one of {', '.join(ROW_FORMATS)}")
        rows, has_ids = readers[format](source, chain(head, chain.from_iterable(batches)))
        yield from _batched(rows, has_ids)


def _format(source: Source) -> str:
    if source.is_json:
        return "jsonl"
    if plain.are_named(source):
        return "flickr"
    return "table" if source.has_columns or tables.find_layout(source) else "lines"


def _batched(rows: Iterable[_Row], has_ids: bool) -> Iterator[Rows]:
    batch: list[_Row] = []
    size = 0
    for row in chain(rows, [None]):
        if row:
            batch.append(row)
            size += len(row[1] or "")
        if batch and (not row or len(batch) == _BATCH or size > 256 * _BATCH):
            lines, captions, ids = map(list, zip(*batch))
            yield Rows(lines, captions, ids if has_ids else None)
            batch, size = [], 0


def _choose(head: list[dict[str, Any]], source: Source) -> tuple[str, str | None]:
    """The keys of the captions and of the ids."""
    if not source.image_column and any("id" in row for row in head):
        source = replace(source, image_column="id")
    identifier = choose_image(head, source, needed=False)
    captions = choose_captions(head, source, identifier)
    if len(captions) > 1:
        cause = f"has the caption columns {sample(captions)}; name one with --caption-column"
        raise InputError(source.path, cause)
    return captions[0], identifier


def _table(source: Source, lines: Iterable[str]) -> tuple[Iterator[_Row], bool]:
    layout, head = tables.open_table(source)
    keys = layout.keys
    caption, identifier = _choose(head, source)
    caption_at, id_at = keys.index(caption), keys.index(identifier or caption)

    def rows() -> Iterator[_Row]:
        for number, cells in tables.rows(lines, layout, source.path, caption == keys[-1]):
            if len(cells) > max(caption_at, id_at):
                # An empty row without an id keeps its place, which is all that identifies it.
                if cells[id_at] or not identifier or any(cells):
                    yield number, cells[caption_at], cells[id_at]
            elif "".join(cells).strip():
                cause = f"has {len(cells)} cells for {len(keys)} columns"
                raise InputError(source.path, cause, number)

    return rows(), bool(identifier)


def _named(source: Source, lines: Iterable[str]) -> tuple[Iterator[_Row], bool]:
    first = next((n for n, line in enumerate(source.lines, 1) if plain.NAMED.fullmatch(line)), 0)

    def rows() -> Iterator[_Row]:
        for number, line in enumerate(lines, 1):
            if entry := plain.NAMED.fullmatch(line.rstrip("\r")):
                yield number, entry["text"] or "", entry["name"]
            elif line.strip() and number < first:
                logger.warning("%s, line %d: is taken for a title", source.path, number)
            elif line.strip():
                raise InputError(source.path, "doesn't start with an image's name", number)

    return rows(), True


def _json_lines(source: Source, lines: Iterable[str]) -> tuple[Iterator[_Row], bool]:
    decode = json.JSONDecoder(strict=False).decode

    def records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines, 1):
            try:
                record = decode(line)
            except (ValueError, RecursionError):
                record = None
            if type(record) is dict:
                yield number, record
            elif line.strip():
                cause = "is not one whole JSON object, as each line of JSON Lines must be"
                raise InputError(source.path, cause, number)

    first = [record for _, record in records(source.lines)]
    caption, identifier = _choose(list(map(by_key, first)), source)
    spelling = {column_key(name): name for record in first for name in record}
    caption_name, id_name = spelling[caption], spelling[identifier or caption]

    def rows() -> Iterator[_Row]:
        for number, record in records(lines):
            try:
                text, name = record[caption_name], record[id_name]
            except KeyError:
                record = by_key(record)
                text, name = record.get(caption), record.get(identifier or caption)
            if type(text) is not str or not text.isascii():
                text = _checked(text, source.path, number)
            yield number, text, name

    return rows(), bool(identifier)


def _parquet(source: Source) -> Iterator[Rows]:
    first = next(parquet_batches(source.path, size=HEAD), None)
    if first is None:
        return
    head = [by_key(dict(zip(first, row))) for row in zip(*first.values())]
    spelling = {column_key(name): name for name in first}
    caption, identifier = (key and spelling[key] for key in _choose(head, source))
    assert caption
    done = 0
    for batch in parquet_batches(source.path, [caption, identifier or caption], _BATCH):
        numbers = list(range(done + 1, (done := done + len(batch[caption])) + 1))
        for number, text in zip(numbers, batch[caption]):
            if text is not None and type(text) is not str:
                raise InputError(source.path, f"row {number}: {sample([text])} is not one caption")
        yield Rows(numbers, batch[caption], batch[identifier] if identifier else None)


def _checked(value: Any, path: Path, line: int) -> str | None:
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return None
    try:
        return str.encode(value).decode()  # half of a surrogate pair can't be written out
    except (TypeError, UnicodeError):
        raise InputError(path, f"{sample([ascii(value)])} is not one caption", line) from None
