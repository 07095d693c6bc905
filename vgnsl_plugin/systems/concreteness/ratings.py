"""Concreteness ratings by people: a table such as Brysbaert's, or the MRC dictionary."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from vgnsl_plugin.files import InputError, PathLike, read_lines
from vgnsl_plugin.files.delimited import column_key, headers, read_rows
from vgnsl_plugin.text.words import normalise

logger = logging.getLogger(__name__)

_Entry = tuple[int, str, float]  # line, word, rating
_TOTAL = re.compile(r"(((grand|sub) ?)?totals?|sum|count):?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|avg):?", re.IGNORECASE)
_MRC_COLUMNS = ("conc", "cnc")  # where 0 means unrated
_COLUMNS = ("conc.m", *_MRC_COLUMNS, "concreteness", "rating")
_UNRATED = ("", "-", "na", "n/a", "#n/a", "nan")
# mrc2.dct: 43 digits, of which 29 to 31 are the concreteness, then 8 flags, then the word.
_MRC_ENTRY = re.compile(r"\d{28}(\d{3})\d{12}.{8}([^|]*)\|")


def read_ratings(
    path: PathLike, column: str | None = None, encoding: str | None = None
) -> dict[str, float]:
    """Ratings by normalised word. A word that is listed several times takes the mean.

    A table needs a `word` column, and `column` or else one of the usual names for the rating.
    """
    lines = read_lines(path, encoding)
    is_dictionary = bool(lines and _MRC_ENTRY.match(lines[0]))
    entries = _mrc_entries(lines, path) if is_dictionary else _table_entries(lines, path, column)
    ratings = defaultdict(list)
    for _, word, rating in _without_summaries(list(entries), path):
        ratings[normalise(word.strip())].append(rating)
    if not ratings:
        raise InputError(path, "holds no ratings")
    return {word: fmean(values) for word, values in ratings.items()}


def _without_summaries(entries: list[_Entry], path: PathLike) -> list[_Entry]:
    """Leave out a spreadsheet's totals and means. Their names are words too, so values decide."""
    ceiling = max((r for _, word, r in entries if not _TOTAL.fullmatch(word)), default=0.0)
    totals = {
        entry for entry in entries if _TOTAL.fullmatch(entry[1]) and entry[2] > 2 * ceiling > 0
    }
    kept = [entry for entry in entries if entry not in totals]
    while len(kept) > 4:
        _, word, rating = kept[-1]
        above = [entry[2] for entry in kept[:-1]]
        is_mean = _MEAN.fullmatch(word) and abs(rating - fmean(above)) < 0.05
        # A sum gives itself away, whatever the language of its name.
        if not is_mean and not (
            rating > max(above) and math.isclose(rating, sum(above), rel_tol=0.01)
        ):
            break
        totals.add(kept.pop())
    for line, word, _ in sorted(totals):
        logger.warning("%s, line %d: left out %r, a summary of the column", path, line, word)
    return kept


def _mrc_entries(lines: list[str], path: PathLike) -> Iterator[_Entry]:
    for number, line in enumerate(lines, 1):
        entry = _MRC_ENTRY.match(line)
        if not entry and line.strip():
            raise InputError(path, "is not an entry of the MRC dictionary", number)
        if entry and int(entry[1]):
            yield number, entry[2], int(entry[1]) / 100


def _table_entries(lines: list[str], path: PathLike, column: str | None) -> Iterator[_Entry]:
    names = [column_key(column)] if column else _COLUMNS
    for layout in headers(lines):
        header = layout.keys
        if "word" in header and (name := next((name for name in names if name in header), None)):
            break
    else:
        cause = f"has no header with a column 'word' and a column {' or '.join(map(repr, names))}"
        raise InputError(path, cause)
    word_at, rating_at = header.index("word"), header.index(name)

    def starts_row(line: str) -> bool:
        return '"' not in line and layout.separator in line

    for number, cells in read_rows(lines, layout, path, starts_row):
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if len(cells) <= max(word_at, rating_at):
            raise InputError(path, f"has {len(cells)} of the {len(header)} columns", number)
        text = cells[rating_at]
        if text.lower() in _UNRATED:
            continue
        try:
            rating = float(text.replace(",", "."))  # some spreadsheets write decimal commas
        except ValueError:
            rating = math.nan
        if not math.isfinite(rating):
            raise InputError(path, f"the rating {text[:40]!r} is not a number", number)
        if cells[word_at] and (rating or name not in _MRC_COLUMNS):
            yield number, cells[word_at], rating
