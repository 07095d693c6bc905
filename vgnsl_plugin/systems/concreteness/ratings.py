"""Concreteness ratings by people: a table such as Brysbaert's, or the MRC dictionary."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from vgnsl_plugin.files import InputError, PathLike, read_lines
from vgnsl_plugin.text.words import normalise

_Entry = tuple[int, str, str]  # line, word, rating
_MRC_COLUMNS = ("conc", "cnc")  # where 0 means unrated
_COLUMNS = ("conc.m", *_MRC_COLUMNS, "concreteness", "rating")
# mrc2.dct: 43 digits, of which 29 to 31 are the concreteness, then 8 flags, then the word.
_MRC_ENTRY = re.compile(r"\d{28}(\d)(\d\d)\d{12}.{8}([^|]*)\|")


def read_ratings(
    path: PathLike, column: str | None = None, encoding: str | None = None
) -> dict[str, float]:
    """Ratings by normalised word. A word that is listed several times takes the mean.

    A table's first line must name a `word` column, and `column` or a usual name for the rating.
    """
    lines = read_lines(path, encoding)
    is_dictionary = bool(lines and _MRC_ENTRY.match(lines[0]))
    entries = _mrc_entries(lines, path) if is_dictionary else _table_entries(lines, path, column)
    ratings, highest = defaultdict(list), 0.0
    for line, word, text in entries:
        if not re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d\d?)?", text):
            raise InputError(path, f"the rating {text[:40]!r} is not a number", line)
        rating = float(text.replace(",", "."))  # some spreadsheets write decimal commas
        if line > max(len(lines) - 5, 5) and rating > 4 * highest > 0:
            raise InputError(path, f"{word!r} looks like the column's total; delete it", line)
        highest = max(highest, abs(rating))
        ratings[normalise(word.strip())].append(rating)
    if not ratings:
        raise InputError(path, "holds no ratings")
    return {word: fmean(values) for word, values in ratings.items()}


def _mrc_entries(lines: list[str], path: PathLike) -> Iterator[_Entry]:
    for number, line in enumerate(lines, 1):
        entry = _MRC_ENTRY.match(line)
        if not entry and line.strip():
            raise InputError(path, "is not an entry of the MRC dictionary", number)
        if entry and int(entry[1] + entry[2]):
            yield number, entry[3], f"{entry[1]}.{entry[2]}"


def _table_entries(lines: list[str], path: PathLike, column: str | None) -> Iterator[_Entry]:
    rows = csv.reader(lines, delimiter=max("\t,;", key="".join(lines[:1]).count), strict=True)
    try:
        header = [cell.strip().lower() for cell in next(rows, [])]
        names = [column.lower()] if column else _COLUMNS
        name = next((name for name in names if name in header), None)
        if name is None or "word" not in header:
            raise InputError(path, f"is no header with columns word and {' or '.join(names)}", 1)
        word_at, rating_at = header.index("word"), header.index(name)
        for cells in filter(lambda cells: "".join(cells).strip(), rows):
            if len(cells) <= max(word_at, rating_at) or any(cells[len(header) :]):
                raise csv.Error(f"has {len(cells)} columns, but the header has {len(header)}")
            word, text = cells[word_at].strip(), cells[rating_at].strip()
            unrated = text.lower() in ("", "-", "na", "n/a", "#n/a", "nan")
            if word and not unrated and (text.strip("0.,") or name not in _MRC_COLUMNS):
                yield rows.line_num, word, text
    except csv.Error as error:
        raise InputError(path, str(error), rows.line_num) from None
