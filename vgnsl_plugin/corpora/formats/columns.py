"""Finding the caption and the image among named columns, in tables and in JSON records."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vgnsl_plugin.corpora.captions import Caption, CaptionFile, sample, split_name
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import clean_name, is_photo_name
from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.delimited import column_key

Record = tuple[int | None, dict[str, Any]]
"""A line number, and the values by `column_key`."""

IMAGE_KEY = r"(image|img|photo|picture|file)_?(name|path|file|file_?name|id)?|path"
CAPTION_KEY = r"(caption|comment|sentence|description|text|raw|token|prompt)s?(_?\d+)?"

_Head = list[dict[str, Any]]


def by_key(record: dict[str, Any]) -> dict[str, Any]:
    return {column_key(name): value for name, value in record.items()}


def choose(head: _Head, source: Source) -> tuple[list[str], str | None]:
    """From the first rows: the caption columns (several if numbered), and any image column."""
    image = choose_image(head, source)
    return choose_captions(head, source, image), image


def choose_image(head: _Head, source: Source, needed: bool = True) -> str | None:
    """A choice among several columns is refused if `needed`, and otherwise not made."""
    keys = _keys(head)
    if source.image_column:
        return _named(source.image_column, keys, source)
    if "file_name" in keys:
        return "file_name"
    photos = [key for key in keys if _mostly(head, key, is_photo_name)]
    by_name = [key for key in keys if re.fullmatch(IMAGE_KEY, key)]
    if found := [key for key in photos if key in by_name] or photos or by_name:
        return _only(found, "image", keys, source) if needed or len(found) == 1 else None
    return "id" if "id" in keys else None


def choose_captions(head: _Head, source: Source, image: str | None) -> list[str]:
    keys = _keys(head)
    if source.caption_column:
        return [_named(source.caption_column, keys, source)]
    others = [key for key in keys if key not in (image, "split")]
    others = [key for key in others if not re.fullmatch(IMAGE_KEY, key)]
    known = [key for key in others if re.fullmatch(CAPTION_KEY, key)]
    for second_choice in ("token", "prompt"):
        known = [key for key in known if not key.startswith(second_choice)] or known
    known = [key for key in known if key.startswith("caption")] or known
    if len(known) > 1 and len({key.rstrip("0123456789") for key in known}) == 1:
        return known
    prose = [key for key in others if _mostly(head, key, lambda value: " " in value)]
    words = [key for key in others if not _mostly(head, key, _lacks_letters)]
    return [_only(known or prose or words, "caption", keys, source)]


def _lacks_letters(value: str) -> bool:
    return not any(map(str.isalpha, value))


def _keys(head: _Head) -> list[str]:
    return list(dict.fromkeys(key for row in head for key in row))


def _mostly(head: _Head, key: str, test: Callable[[str], bool]) -> bool:
    values = [str(row[key]).strip() for row in head if row.get(key)]
    return 2 * sum(map(test, values)) > len(values)


def _named(name: str, keys: list[str], source: Source) -> str:
    if column_key(name) not in keys:
        raise InputError(source.path, f"has no column {name!r}; it has {sample(keys, 20)}")
    return column_key(name)


def _only(found: list[str], role: str, keys: list[str], source: Source) -> str:
    if len(found) != 1:
        cause = f"can't tell which column holds the {role}s: {sample(found or keys, 20)}"
        raise InputError(source.path, f"{cause}. Name it with --{role}-column ({role}_column)")
    return found[0]


def fill(file: CaptionFile, records: list[Record], keys: list[str], image: str | None) -> None:
    """Add the records' captions to the file."""
    if keys == ["tokens"]:
        file.tokenized = True
    nameless = []
    for position, (line, row) in enumerate(records, 1):
        name = image and as_name(row.get(image), file, line)
        if image and not name:
            nameless.append(f"line {line}" if line else f"record {position}")
            continue
        split = split_name(str(row.get("split") or "")) or None
        for key in keys:
            value = _as_list(row.get(key))
            if isinstance(value, list) and key != "tokens":
                texts = [as_text(item, file, line) for item in value]
            else:
                texts = [as_text(value, file, line)]
            file.captions += [Caption(text, line, name, split) for text in texts]
    file.skip("rows that name no image", nameless)


def as_name(value: Any, file: CaptionFile, line: int | None = None) -> str:
    if isinstance(value, list | dict):
        raise InputError(file.path, f"{sample([value])} is not the name of an image", line)
    return "" if value is None else clean_name(as_text(str(value), file, line), file.path, line)


def as_text(value: Any, file: CaptionFile, line: int | None = None) -> str:
    """A caption from a string, a list of tokens, or nothing."""
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        value = " ".join(value)
    if not isinstance(value, str):
        raise InputError(file.path, f"the caption {sample([value])} is not text", line)
    if broken := re.search("[\0\ud800-\udfff]", value):
        cause = f"{value[:60]!a} has U+{ord(broken[0]):04X}, which is not a character of text"
        raise InputError(file.path, cause, line)
    return value


def _as_list(value: Any) -> Any:
    """Tables hold a list of captions as its JSON or Python spelling."""
    if isinstance(value, str) and re.fullmatch(r"""\[\s*["'].*["']\s*\]""", value, re.DOTALL):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for parse in (json.loads, ast.literal_eval):
                with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                    return parse(value)
    return value
