"""From a file of captions to a file of their phrases, a batch at a time."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from vgnsl_plugin.corpora.streaming import Rows, looks_like_table, stream_captions
from vgnsl_plugin.files import InputError, PathLike, replacing
from vgnsl_plugin.tables import parquet
from vgnsl_plugin.tables.finding import Columns, find_phrases
from vgnsl_plugin.tables.workers import ordered_map
from vgnsl_plugin.tables.writers import format_of

logger = logging.getLogger(__name__)


@dataclass
class Counts:
    """`captions` includes the `empty` ones, which are null or only whitespace."""

    captions: int = 0
    empty: int = 0
    phrases: int = 0


def convert(
    source: PathLike,
    output: PathLike,
    reading: dict[str, Any],
    finding: dict[str, Any],
    jobs: int,
    on_batch: Callable[[int], Any],
) -> Counts:
    """`reading` and `finding` are the keyword arguments of `stream_captions` and `find_phrases`.

    `on_batch` is told how many more captions are done.
    """
    encode, write = format_of(output)
    _check_output(source, Path(output))
    batches = _numbered(stream_captions(source, **reading), source, warn=not reading["format"])
    if encode is parquet.encode:
        batches = parquet.with_typed_ids(batches, source, reading["id_column"])
    total = Counts()

    def blocks() -> Iterator[Any]:
        work = ((rows.ids, rows.captions) for rows in batches)
        for block, counts in ordered_map(partial(_process, encode, finding), work, jobs):
            yield block
            total.captions += counts.captions
            total.empty += counts.empty
            total.phrases += counts.phrases
            on_batch(counts.captions)

    with replacing(output) as partial_output:
        write(partial_output, blocks())
    return total


def _check_output(source: PathLike, output: Path) -> None:
    """Refuse now what would otherwise fail, or destroy the input, after all the work."""
    if output.is_dir():
        raise InputError(output, "is a folder")
    if not output.parent.is_dir():
        raise InputError(output, f"there is no folder {output.parent}")
    if output.exists() and os.path.exists(source) and output.samefile(source):
        raise InputError(output, "is the input; give the output another name")


def _numbered(batches: Iterator[Rows], source: PathLike, warn: bool) -> Iterable[Rows]:
    """At least one batch, and rows numbered from 1 where the file has no ids."""
    first, done = next(batches, Rows([], [], None)), 0
    if warn and first.ids is None and looks_like_table([c or "" for c in first.captions], source):
        message = "%s: its captions look like rows of a table; if so, use --caption-column"
        logger.warning(message, source)
    for rows in chain([first], batches):
        numbers = range(done + 1, (done := done + len(rows.captions)) + 1)
        yield rows._replace(ids=list(numbers)) if rows.ids is None else rows


def _process(
    encode: Callable[[Any, Columns], Any],
    finding: dict[str, Any],
    batch: tuple[Any, list[str | None]],
) -> tuple[Any, Counts]:
    ids, captions = batch
    columns = find_phrases(captions, **finding)
    empty = len(captions) - sum(map(bool, map(str.strip, filter(None, captions))))
    return encode(ids, columns), Counts(len(captions), empty, len(columns["id"]))
