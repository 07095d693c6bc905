"""Captions in a delimited table, with a header or without."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.corpora.formats.columns import CAPTION_KEY, IMAGE_KEY, Record, choose, fill
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.delimited import HEAD, SEPARATORS, Layout, column_key, headers, read_rows


def find_layout(source: Source) -> Layout | None:
    """None if the file is no table. Its name or an option may say that it must be one."""
    certain = source.has_columns or source.has_suffix(".csv", ".tsv")
    layout = _by_header(source, certain) or _by_content(source.lines, certain)
    return layout or (_first_row(source) if certain else None)


def open_table(source: Source) -> tuple[Layout, list[dict[str, Any]]]:
    """The layout, and the first rows by their columns' keys."""
    if (layout := find_layout(source)) is None:
        raise InputError(source.path, "has no header row; add one, or choose the format `lines`")
    keys = layout.keys
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InputError(source.path, f"has two columns named {repeated[0]!r}", layout.start)
    below = headers(source.lines[layout.start : layout.start + HEAD], layout.separator)
    return layout, [dict.fromkeys(keys), *(dict(zip(keys, row.names)) for row in below)]


def rows(
    lines: Iterable[str], layout: Layout, path: Path, caption_last: bool
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row."""
    separator, width = layout.separator, len(layout.names)

    def starts_row(line: str) -> bool:
        first, last = line.partition(separator)[0].strip('" '), line.rpartition(separator)[2]
        return is_photo_name(first) or ('"' not in line and is_photo_name(last))

    for number, cells in read_rows(lines, layout, path, starts_row, caption_last):
        if len(cells) == width - 1 and caption_last:
            # A lost separator, as in Flickr30k's `a.jpg| 4   A dog runs`.
            first, *rest = cells[-1].split(None, 1) or [""]
            if is_photo_name(first) or (first.isdecimal() and width > 2):
                cells[-1:] = [first, *rest]
        yield number, cells


def read(source: Source, file: CaptionFile) -> None:
    layout, head = open_table(source)
    keys = layout.keys
    captions, image = choose(head, source)
    records: list[Record] = []
    short = []
    for number, cells in rows(source.lines, layout, file.path, captions == keys[-1:]):
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            # Without names the position is the pairing, so an empty row is an empty caption.
            records += [] if image else [(number, {})]
            continue
        if len(cells) >= len(keys):
            records.append((number, dict(zip(keys, cells))))
        elif image:
            short.append(number)
        else:
            raise InputError(file.path, f"has {len(cells)} cells for {len(keys)} columns", number)
    if len(short) > len(records):
        raise InputError(file.path, f"most rows have fewer than {len(keys)} cells", short[0])
    while records and not records[-1][1]:
        records.pop()
        file.blank_tail += 1
    fill(file, records, captions, image)
    file.skip("rows with too few cells", [f"line {number}" for number in short])


def _by_header(source: Source, certain: bool) -> Layout | None:
    """The first row that names the image and caption columns. Titles may come before it."""

    def names(row: Layout, given: str | None, usual: str) -> bool:
        pattern = re.escape(column_key(given)) if given else usual
        return any(re.fullmatch(pattern, key) for key in row.keys)

    wide = lone = None
    for row in headers(source.lines):
        if any(map(is_photo_name, row.names)):
            return None
        caption = names(row, source.caption_column, CAPTION_KEY)
        image = names(row, source.image_column, f"id|{IMAGE_KEY}")
        # A list of tags, such as "photo, text, blurry", is a caption.
        tight = f"{row.separator} " not in source.lines[row.start - 1]
        if caption and image and (certain or tight or _heads_columns(row, source.lines)):
            return row
        if caption and len(row.names) > 1 and (row.start == 1 or _is_short(row)):
            if certain or (tight and _heads_columns(row, source.lines)):
                wide = wide or row
        elif caption and certain and row.separator == "," and len(row.names) == 1:
            lone = lone or row
    return wide if wide and (not lone or _heads_columns(wide, source.lines)) else lone


def _heads_columns(header: Layout, lines: list[str]) -> bool:
    """Whether most of the next rows are as wide as this one."""
    below = headers(lines[header.start : header.start + HEAD], header.separator)
    widths = [len(row.names) for row in below if any(row.names)]
    return 2 * widths.count(len(header.names)) > len(widths)


def _is_short(row: Layout) -> bool:
    return all(len(name.split()) < 3 for name in row.names)


def _by_content(lines: list[str], certain: bool) -> Layout | None:
    """Find a column of photo names, or a first one of numbers, and a header if one is above."""
    for separator in SEPARATORS:
        rows = [row for row in headers(lines, separator) if "".join(row.names).strip("\t,;|")]
        numbered = certain or separator == "\t"
        data = [
            row
            for row in rows
            if separator in lines[row.start - 1]
            and (any(map(is_photo_name, row.names)) or (numbered and row.names[0].isdecimal()))
        ]
        if not data or 2 * len(data) < len(rows) - rows.index(data[0]):
            continue
        above = rows[: rows.index(data[0])]
        if above and sum(map(bool, above[-1].names)) > 1:
            return above[-1]
        if len(above) <= max(3, len(data)):
            # Captions may hold the separator, so the narrowest row tells the width.
            width = max(2, min(len(row.names) for row in data))
            first = "" if any(map(is_photo_name, data[0].names)) else "id"
            return Layout(separator, [first, *[""] * (width - 1)], 0)
    return None


def _first_row(source: Source) -> Layout | None:
    """A header with none of the usual names, or else columns that the user has numbered."""
    head = source.lines[:HEAD]
    separator = max("\t,;|", key=lambda mark: sum(mark in line for line in head))
    filled = [row for row in headers(head, separator) if any(row.names)]
    filled = [row for row in filled if not row.names[0].startswith("sep=")]
    wide = [row for row in filled if len(row.names) > 1]
    if not wide:
        filled = [row._replace(separator=",") for row in filled]
    # Titles are narrower than the table.
    for row in (wide[:1] if 2 * len(wide) > len(filled) else []) + filled[:1]:
        if (source.caption_column or "").isdecimal():
            return Layout(separator, [""] * len(row.names), 0)
        if _is_short(row):
            return row
    if filled and len(filled[0].names) > 1:
        cause = "is neither a header nor a row with a photo's name; add a header row, give the "
        cause += "captions' column by its number, or choose the format `lines`"
        raise InputError(source.path, cause, filled[0].start)
    return None
