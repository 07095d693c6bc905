"""Delimited tables: where the header may be, and the rows below it."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from vgnsl_plugin.files import limits
from vgnsl_plugin.files.errors import InputError, PathLike

SEPARATORS = "\t|,;"
HEAD = 50
"""The lines among which a header is sought."""
_LINES_IN_A_CELL = 1000
_PADDED = re.compile(' +"')

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))


class Layout(NamedTuple):
    """`start` is the number of lines above the first row of data."""

    separator: str
    names: list[str]
    start: int

    @property
    def keys(self) -> list[str]:
        return [column_key(name) or str(number) for number, name in enumerate(self.names, 1)]


def column_key(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def headers(lines: list[str], separators: str = SEPARATORS) -> Iterator[Layout]:
    """Each of the first lines, split at each separator, as if it were the header."""
    for number, line in enumerate(lines[:HEAD], 1):
        for separator in separators:
            names = [cell.strip() for cell in _cells(line, separator) or line.split(separator)]
            while len(names) > 1 and not names[-1]:
                names.pop()
            yield Layout(separator, names, number)


def read_rows(
    lines: Iterable[str],
    layout: Layout,
    path: PathLike,
    starts_row: Callable[[str], bool],
    open_ended: bool = False,
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row.

    A quoted cell never runs on into a line that `starts_row`, so a stray quote swallows no rows.
    If `open_ended`, the last column may hold the separator without quotes.
    """
    separator, keys, width = layout.separator, layout.keys, len(layout.names)
    first_name = layout.names[0].lower()
    numbered = islice(enumerate(lines, 1), layout.start, None)
    ahead: deque[tuple[int, str]] = deque()

    def continued(text: str) -> list[str] | None:
        # Files with tabs or pipes are often written with no quoting at all.
        whole = separator in "\t|" and text.count(separator) >= width - 1 > 0
        for index in range(_LINES_IN_A_CELL):
            if index == len(ahead):
                ahead.extend(islice(numbered, 1))
            if index == len(ahead) or starts_row((line := ahead[index][1]).rstrip()):
                break
            if whole and line.count(separator) >= width - 1:
                break
            text += "\n" + line
            if '"' in line and (cells := _cells(text.rstrip("\r"), separator)):
                for _ in range(index + 1):
                    ahead.popleft()
                return cells
        return None

    while entry := ahead.popleft() if ahead else next(numbered, None):
        number, line = entry[0], entry[1].rstrip("\r")
        cells = _cells(line, separator)
        if cells is None and _cells(line + '"', separator):
            cells = continued(entry[1])
            if cells is None and separator in ",;":
                raise InputError(path, "a quote opens a cell and is never closed", number)
        quoted = cells is not None
        cells = cells or line.split(separator)
        if len(cells) > width and "".join(cells[width:]).strip():
            *before, last = line.split(separator, width - 1)
            if not open_ended or '"' in "".join(before) or (quoted and last.strip()[:1] == '"'):
                cause = f"has {len(cells)} cells for {width} columns; quote any with {separator!r}"
                raise InputError(path, cause, number)
            cells = [*before, last.rstrip().rstrip(separator)]
        # Joined files repeat the header.
        may_repeat = width > 1 and cells[0].strip().lower() == first_name
        if not may_repeat or list(map(column_key, cells[1:2])) != keys[1:2] or not layout.start:
            yield number, cells


def _cells(text: str, separator: str) -> list[str] | None:
    """The cells of one row; None if its quotes aren't those of CSV, even if padded with spaces."""
    if '"' not in text:
        return text.split(separator)
    cells = _csv_cells(text, separator, False)
    if cells and not (' "' in text and any(map(_PADDED.match, cells))):
        return cells
    trimmed = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
    return _csv_cells(text, separator, True) or _csv_cells(trimmed, separator, True)


def _csv_cells(text: str, separator: str, padded: bool) -> list[str] | None:
    try:
        return next(csv.reader([text], _dialect(separator, padded)))
    except csv.Error:
        return None


@cache
def _dialect(separator: str, padded: bool) -> Any:
    return csv.reader([], delimiter=separator, skipinitialspace=padded, strict=True).dialect
