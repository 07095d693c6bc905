"""Delimited tables, with a header or without."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile, tee

from vgnsl_plugin.corpora.captions import Caption, sample
from vgnsl_plugin.corpora.formats import columns
from vgnsl_plugin.corpora.formats.columns import CAPTION_KEY, IMAGE_KEY, Records, matching, most
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import is_image, is_photo_name
from vgnsl_plugin.files import InputError, limits

_SEPARATORS = "\t|;,"
_KNOWN_KEY = f"{CAPTION_KEY}|{IMAGE_KEY}|id|url|split"
_ROW_KEY = "id|url|image.*|file.*"
_ID = re.compile(r"\S*\d\S*")
_LINES_IN_A_CELL = 1000
_Layout = tuple[str, list[str], int]  # the separator, the names, and the lines above the data
_Row = tuple[int, str, list[str]]


def are_rows(head: list[str]) -> bool:
    """Whether lines are plainly a table's rows, and not prompts that hold commas."""
    if not (layout := _header(head, [])):
        has_images = any(_has_images(_split(head, separator)) for separator in _SEPARATORS)
        return has_images or most(re.match(r"\d+\t", line) for line in head)
    separator, names, start = layout
    rows = _split(head[start:], separator)
    if len(names) == 1 or _has_images(rows) or most(is_image(row[0]) for row in rows):
        return len(names) > 1
    is_first = not any(head[: start - 1]) and f"{separator} " not in head[start - 1]
    prose = most(len(" ".join(row).split()) > len(row) + 1 for row in rows)
    likely = separator == "\t" or prose or names == matching(_KNOWN_KEY, names)
    has_ids = bool(matching("id|image_id", names) and matching(CAPTION_KEY, names))
    return has_ids or is_first and likely and not most(len(row) != len(names) for row in rows)


def read(source: Source) -> Iterator[Caption]:
    """The captions of a table. Title lines above its header are left out, and counted."""
    head = source.head()
    if not any(map(str.strip, head)):
        return iter(())
    if head[0].startswith("```"):
        raise InputError(source.path, "starts with a Markdown code fence; remove those lines", 1)
    layout = _header(head, source.named_columns) or _without_header(head, source)
    separator, names, start = layout
    if repeated := [key for key, n in Counter(map(columns.column_key, names)).items() if n > 1]:
        raise InputError(source.path, f"has two columns named {repeated[0]!r}", start)
    above = head[: max(start - 1, 0)]
    titles = [f"line {n}" for n, line in enumerate(above, 1) if line.strip(f" {separator}")]
    # A title is narrower than the table, or a blank line sets it apart from a header of several.
    is_narrow = all(len(row) < len(names) for row in _split(above, separator))
    if not (is_narrow or names[1:] and len(titles) < len(above) or source.caption_column):
        raise _doubt(source, names, start)
    source.file.skip("title lines above the header", titles)
    first = [dict(zip(names, row)) for row in [[""] * len(names), *_split(head[start:], separator)]]
    records = _records(source, layout, columns.choose_columns(first, source))
    return columns.captions_of(records, source, first)


def _header(head: list[str], told: list[str]) -> _Layout | None:
    """The first line that names the most columns that we know or were told."""
    wanted = [re.escape(columns.column_key(name)) for name in told if not name.isdecimal()]
    filled = [(number, line) for number, line in enumerate(head, 1) if line.strip(" \t|;,")]
    candidates = []
    for separator in _SEPARATORS:
        widths: list[int] = []  # of the lines above
        for (number, line), (_, below) in zip(filled, [*filled[1:], (0, separator)]):
            (row,) = _split([line], separator)
            if len(row) > 1 and any(map(is_image, row)):
                break
            known = matching("|".join([_KNOWN_KEY, *wanted]), row)
            has_captions = matching("|".join([CAPTION_KEY, *wanted]), row)
            is_tight = f"{separator} " not in line
            if len(row) == 1:
                fits = bool(has_captions) and len(widths) < (5 if wanted or not told else 1)
            else:
                # A line like those above it, or like a prompt, is data that holds such a word.
                stands_out = not widths or is_tight and len(row) not in widths
                stands_out |= known == row or bool(has_captions and matching(_ROW_KEY, row))
                is_short = all(len(name.split()) < 3 for name in row)
                fits = stands_out and separator in below and bool(has_captions or is_short)
            if known and fits:
                names = [name or str(position) for position, name in enumerate(row, 1)]
                rank = -len(known), len(row) == 1, not is_tight, number
                candidates.append((rank, (separator, names, number)))
            widths.append(sum(map(bool, row)))
    return min(candidates)[1] if candidates else None


def _without_header(head: list[str], source: Source) -> _Layout:
    """Columns named by their numbers, unless the first row may be a header after all."""
    for separator in _SEPARATORS:
        rows = _split(head, separator)
        if most(len(row) > 1 for row in rows) or _has_images(rows):
            break
    else:
        return "\t", ["1"], 0
    first, has_ids = rows[0], most(_ID.fullmatch(row[0]) and not is_image(row[0]) for row in rows)
    is_data = any(is_image(cell) or len(cell.split()) > 2 for cell in first)
    is_data |= bool(_ID.fullmatch(first[0])) and not any(map(_ID.fullmatch, first[1:]))
    is_table = separator == "\t" or has_ids or _has_images(rows)
    if not (is_data and is_table or (source.caption_column or "").isdecimal()):
        if name := source.caption_column:
            raise InputError(source.path, f"has no header that names a column {name!r}")
        raise _doubt(source, first, next(n for n, text in enumerate(head, 1) if text))
    # Captions may hold the separator without quotes, so the narrowest row tells the width.
    tight = [line.replace(", ", " ") if "," in line.replace(", ", "") else line for line in head]
    width = min((len(row) for row in _split(tight, separator) if len(row) > 1), default=2)
    return separator, ["id" if has_ids else "1", *map(str, range(2, width + 1))], 0


def _doubt(source: Source, cells: list[str], line: int) -> InputError:
    cause = f"may be a header, a row or a whole caption: {sample(cells, 20)}. Give --caption-column"
    return InputError(source.path, f"{cause} a name or number, or choose the format `lines`", line)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """The stripped cells of each line that has any, without the empty ones at its end."""
    trimmed = (line.rstrip(f" {separator}") for line in lines)
    rows = (_cells(line, separator) or line.split(separator) for line in trimmed if line)
    return [[cell.strip() for cell in row] for row in rows]


def _has_images(rows: list[list[str]]) -> bool:
    """Whether the rows have several cells, of which the first, second or last are mostly images."""
    ends = [[row[at] for row in rows if len(row) > at and row[at]] for at in (0, 1, -1)]
    is_wide = most(len(row) > 1 or is_image(row[0]) for row in rows) and bool(ends[1])
    return is_wide and any(most(map(is_image, cells)) for cells in ends)


def _records(source: Source, layout: _Layout, chosen: columns.Columns) -> Records:
    """Each row with its line. If the captions come last, they may hold the separator unquoted."""
    separator, names, start = layout
    width, open_ended = len(names), chosen.captions == names[-1:]
    places = {name: names.index(name) for name in [*chosen.captions, *chosen[1:]] if name}
    needed, header = max(places.values()) + 1, set(names)
    for number, line, cells in _rows(source, separator, width, start):
        if len(cells) > width and "".join(cells[width:]).strip():
            *before, last = line.split(separator, width - 1)
            quoted = '"' in "".join(before) or last.strip()[:1] == '"' and _cells(line, separator)
            if quoted or not open_ended:
                cause = f"has {len(cells)} cells for {width} columns; quote any with {separator!r}"
                raise InputError(source.path, cause, number)
            cells = [*before, last.rstrip().rstrip(separator)]
        elif not cells[0].strip() and not "".join(cells).strip():
            # Without ids, a row of empty cells keeps its place, which is what identifies it.
            if chosen.id or len(cells) < width:
                continue
            cells = [""] * width
        elif len(cells) < needed:
            # Flickr30k has lost one separator: `a.jpg| 4   A dog runs`.
            first, *rest = cells[-1].split(None, 1) or [""]
            is_lost = is_photo_name(first) or first.isdecimal() and width > 2
            if not (is_lost and open_ended and len(cells) == width - 1):
                raise InputError(source.path, f"has {len(cells)} cells for {width} columns", number)
            cells[-1:] = [first, "".join(rest)]
        if width == 1 or cells[0] not in header or {*cells} != header:
            yield number, {name: cells[place] for name, place in places.items()}
        elif cells != names:  # joined files repeat the header
            raise InputError(source.path, "repeats the header in another order", number)


def _rows(source: Source, separator: str, width: int, start: int) -> Iterator[_Row]:
    """Each row's line number, text and cells.

    Tables with tabs or pipes often have no quoting, so there a stray quote is text. A quoted cell
    never runs on into a line that is plainly a row of its own.
    """
    numbered: Iterator[tuple[int, str]] = islice(enumerate(source.lines(), 1), start, None)

    def is_row(line: str) -> bool:
        cells = line.split(separator)
        loose = separator in "\t|" and (_ID.fullmatch(cells[0]) or is_image(cells[-1]))
        return len(cells) >= width > 1 and bool(loose or is_photo_name(cells[0].strip('"')))

    def continued(text: str) -> list[str] | None:
        nonlocal numbered
        numbered, ahead = tee(numbered)
        for _, line in takewhile(lambda e: not is_row(e[1]), islice(ahead, _LINES_IN_A_CELL)):
            text += line
            if '"' in line and (cells := _cells(text.rstrip("\r\n"), separator)):
                # Two stray quotes look like one cell, whose lines are shaped like rows.
                lines = re.split("[\r\n]+", re.sub("[,;] ", "", text).strip("\r\n"))
                rows = [line.split(separator) for line in lines]
                are_alike = bool(_ID.fullmatch(rows[0][0])) == bool(_ID.fullmatch(rows[-1][0]))
                if are_alike and most(len(row) == width > 1 for row in rows):
                    cause = "a quote may open a cell of several lines, or be text in a row"
                    raise InputError(source.path, f"{cause}; remove it, or save as JSON", number)
                numbered = ahead
                return cells
        return None

    while entry := next(numbered, None):
        number, line = entry[0], entry[1].rstrip("\r\n").lstrip("\ufeff")
        cells = _cells(line, separator)
        if cells is None and _cells(line + '"', separator):
            cells = continued(entry[1].lstrip("\ufeff"))
            if cells is None and separator in ",;":
                raise InputError(source.path, "a quote opens a cell and is never closed", number)
        yield number, line, cells or line.split(separator)


def _cells(text: str, separator: str) -> list[str] | None:
    """The cells of one row; None if its quotes aren't those of CSV, even if padded with spaces."""
    if '"' not in text:
        return text.split(separator)
    cells = _csv_cells(text, separator, False)
    if cells and not (' "' in text and any(re.match(' +"', cell) for cell in cells)):
        return cells
    trimmed = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text)
    return _csv_cells(text, separator, True) or _csv_cells(trimmed, separator, True)


def _csv_cells(text: str, separator: str, padded: bool) -> list[str] | None:
    limit = csv.field_size_limit(limits.MAX_LINE_LENGTH)  # the whole process's, so it is put back
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=padded, strict=True))
    except csv.Error:
        return None
    finally:
        csv.field_size_limit(limit)
