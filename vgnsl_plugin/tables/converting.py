"""From a file of captions to a table of what is found in them, a batch at a time."""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.corpora.formats import folders, read_captions, stream_batches
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import beside, clean_name
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.parsers.base import LanguageWarning
from vgnsl_plugin.tables.writers import FORMATS, Columns, Schema, as_json
from vgnsl_plugin.workers import parallel_map


@dataclass
class Counts:
    """The `rows` written, and the `captions` read, of which `empty` are null or blank.

    `left_out` has the reader's notes on what might hold captions and was not read.
    """

    rows: int = 0
    captions: int = 0
    empty: int = 0
    left_out: list[str] = field(default_factory=list)


class _LateItems(InputError):
    """A row holds several captions, and the table was begun without the column `item`."""


def convert(
    source: Source,
    output: Path,
    schema: Schema,
    compute: Callable[..., Columns],
    *,
    jobs: int = 1,
    batch_size: int = 2048,
    on_batch: Callable[[list[str]], Any] = len,
    batches: Iterable[list[Caption]] | None = None,
) -> Counts:
    """Write the rows that `compute` finds in the captions. A failure leaves `output` as it was.

    `compute(texts)`, or `compute(texts, images)` if the source `needs_images`, returns the columns
    of `schema` and a column `id` of indices into `texts`; see `writers`. It runs in `jobs`
    processes. `on_batch(texts)` runs in this one. `batches` are the source's captions, if the
    caller has read them. If a row of several captions first comes late, the work starts again.
    """
    check_output(source, output)
    run = partial(_write, output, schema, compute, jobs, on_batch)
    if batches is not None:
        batches = list(batches)
        return run(source, iter(batches), any(map(_has_items, batches)))
    again = replace(source, row_numbers=count(1))
    try:
        return run(source, caption_batches(source, batch_size), False)
    except _LateItems:
        if source.is_pipe or output.is_fifo():
            raise
    return run(again, caption_batches(again, batch_size), True)


def _has_items(batch: list[Caption]) -> bool:
    return any(caption.item is not None for caption in batch)


def _write(
    output: Path,
    schema: Schema,
    compute: Callable[..., Columns],
    jobs: int,
    on_batch: Callable[[list[str]], Any],
    source: Source,
    batches: Iterator[list[Caption]],
    has_items: bool,
) -> Counts:
    encode, write = FORMATS[output.suffix.lower()]
    first, counts = next(batches, []), Counts(left_out=source.file.skipped)
    if has_items := has_items or _has_items(first):
        schema = {"item": int} | schema

    def tasks() -> Iterator[tuple[Any, ...]]:
        for batch in filter(None, chain([first], batches)):
            if not has_items and (late := next((c for c in batch if c.item), None)):
                cause = "holds several captions, unlike the first rows; give a file, not a pipe"
                raise _LateItems(source.path, cause, late.line)
            texts = [caption.text for caption in batch]
            counts.captions += len(texts)
            counts.empty += len(texts) - sum(map(bool, map(str.strip, texts)))
            on_batch(texts)
            inputs: list[Any] = [texts]
            if source.needs_images:
                inputs.append([c.image and clean_name(c.image, source.path, c.line) for c in batch])
            is_arrow = output.suffix.lower() == ".parquet"
            ids = _arrow_ids(batch, source) if is_arrow else [caption.id for caption in batch]
            yield inputs, ids, has_items and [caption.item or 0 for caption in batch]
        if counts.empty == counts.captions:
            raise InputError(source.path, "holds no captions")

    def blocks() -> Iterator[Any]:
        for block, rows in results:
            counts.rows += rows
            yield block

    results = parallel_map(partial(_process, compute, partial(encode, schema)), tasks(), jobs)
    with replacing(output) as unfinished, closing(results):
        write(unfinished, schema, blocks())
    return counts


def _process(
    compute: Callable[..., Columns], encode: Callable[..., Any], task: tuple[Any, ...]
) -> tuple[Any, int]:
    inputs, ids, items = task
    with warnings.catch_warnings(action="ignore", category=LanguageWarning):  # `on_batch` gives it
        columns = compute(*inputs)
    if items:
        columns["item"] = np.array(items)[np.asarray(columns["id"], np.int64)]
    return encode(columns, ids), len(columns["id"])


def caption_batches(source: Source, size: int) -> Iterator[list[Caption]]:
    """The captions in lists of up to `size`, with the images of any `X_ids.txt` if needed."""
    if source.needs_images and source.path.is_file() and beside(source.path, "ids.txt"):
        captions = read_captions(source).captions  # the ids are shared out by the captions' count
        return (captions[start : start + size] for start in range(0, len(captions), size))
    return stream_batches(source, size)


def check_output(source: Source, output: Path, suffixes: Collection[str] = FORMATS) -> None:
    """Refuse now what would otherwise fail, or destroy the input, after all the work."""
    if output.suffix.lower() not in suffixes:
        raise InputError(output, f"the output's name must end in one of {', '.join(suffixes)}")
    if output.is_dir():
        raise InputError(output, "is a folder")
    if not output.parent.is_dir():
        raise InputError(output, f"there is no folder {output.parent}")
    is_input = output.suffix.lower() == ".parquet" or output.name in folders.METADATA
    is_input &= output.resolve().is_relative_to(source.path.resolve())
    with suppress(OSError, InputError):
        if source.is_pipe and output.is_file() and source.format != "tar":  # as from `cat`
            is_input = Source(output, encoding=source.encoding).head()[:2] == source.head()[:2]
    with suppress(OSError):
        given = sys.stdin.fileno() if str(source.path) == "-" else source.path
        is_input |= os.path.samestat(os.stat(given), output.stat())
    if is_input:
        raise InputError(output, "is the input, or would be read as part of it; write elsewhere")


def _arrow_ids(batch: list[Caption], source: Source) -> Any:
    """The ids with one type: a Parquet input's, else integers if the first ones are, else text."""
    import pyarrow as pa

    ids, file = [caption.id for caption in batch], source.file
    if file.id_type is None:
        whole = any(ids) or 0 in ids
        whole &= all(i is None or type(i) is int and abs(i) < 2**63 for i in ids)
        file.id_type = pa.int64() if whole else pa.string()
    if file.id_type == pa.string():
        ids = [i if i is None or type(i) is str else as_json(i) for i in ids]
    with suppress(pa.ArrowException, OverflowError):
        if not pa.types.is_integer(file.id_type) or {*map(type, ids)} <= {int, type(None)}:
            return pa.array(ids, file.id_type)
    odd = next((c for c in batch if c.id is not None and type(c.id) is not int), batch[0])
    cause = f"the ids stop being {file.id_type} at {odd.id!r}, and a Parquet column has one type"
    raise InputError(source.path, f"{cause}; write CSV or JSON Lines", odd.line)
