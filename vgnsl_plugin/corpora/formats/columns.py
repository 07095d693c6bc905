"""From records, such as a table's rows or JSON objects, to captions."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import is_image, is_photo_name
from vgnsl_plugin.files import InputError

Record = dict[str, Any]

IMAGE_KEY = r"(image|img|photo|picture|file)_?(name|path|file|file_?name|id)?|path"
# The usual names of a column of captions, the likeliest first.
_CAPTION_KEYS = [
    rf"({name})s?(_?\d+)?"
    for name in ("caption", "comment|sentence|description|text|raw", "prompt", "token")
] + ["conversations|messages"]
CAPTION_KEY = "|".join(_CAPTION_KEYS)
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_LIST = re.compile(rf"\[\s*(?:(?:{_STRING.pattern})[\s,]*)+\]\s*")


class Columns(NamedTuple):
    """The names of the columns to read, as the file spells them."""

    captions: list[str]
    image: str | None
    id: str | None
    split: str | None


def column_key(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Those of the columns' names whose `column_key` fits the pattern."""
    return [name for name in names if re.fullmatch(pattern, column_key(name))]


def most(tests: Iterable[object]) -> bool:
    """Whether more than half are true."""
    results = list(map(bool, tests))
    return 2 * sum(results) > len(results)


def choose_columns(head: list[Record], source: Source) -> Columns:
    """The columns that the options name, else those with the usual names or content."""
    names = list({column_key(name): name for record in head for name in record}.values())

    def told(name: str | None) -> list[str]:
        if name is None or (found := matching(re.escape(column_key(name)), names)):
            return found if name else []
        if name.isdecimal() and 0 < int(name) <= len(names):
            return [names[int(name) - 1]]
        if all(_field(record, name) in (None, []) for record in head):
            raise InputError(source.path, f"has no column {name!r}; it has {sample(names, 20)}")
        return [name]

    def holding(test: Callable[[str], bool], among: list[str]) -> list[str]:
        return [n for n in among if most(test(str(r[n]).strip()) for r in head if r.get(n))]

    def doubt(role: str, found: list[str]) -> InputError:
        cause = f"can't tell which column holds the {role}s: {sample(found or names, 20)}"
        return InputError(source.path, f"{cause}. Name it with --{role}-column ({role}_column)")

    ids, captions = told(source.id_column) or matching("id", names), told(source.caption_column)
    images = told(source.image_column) or matching("file_name", names)
    others = [name for name in names if name not in captions + matching(CAPTION_KEY, names)]
    photos, usual = holding(is_photo_name, others), matching(IMAGE_KEY, others)
    images = images or matching(IMAGE_KEY, photos) or photos or usual
    if not images and not ids and len(urls := holding(is_image, others)) == 1:
        images = urls
    if len(images) > 1 and source.needs_images:
        raise doubt("image", images)
    splits = matching("split", names)
    others = [name for name in others if name not in ids + images + usual + splits]
    for pattern in _CAPTION_KEYS:
        captions = captions or matching(pattern, names)
    captions = captions or holding(lambda value: " " in value, others)
    captions = captions or holding(lambda value: any(map(str.isalpha, value)), others)
    stems = {column_key(name).rstrip("0123456789") for name in captions}
    if len(stems) != 1 or captions[1:] and not matching(CAPTION_KEY, captions):  # caption_1, _2
        raise doubt("caption", captions)
    image, identifier = images[0] if len(images) == 1 else None, ids[0] if ids else None
    return Columns(captions, image or identifier, identifier or image, next(iter(splits), None))


def captions_of(
    records: Iterable[tuple[int | None, Record]], columns: Columns, source: Source
) -> Iterator[Caption]:
    """The captions of records, which come with their lines. A null caption is an empty one."""
    keys, image_key, id_key, split_key = columns
    if are_tokens := bool(matching("tokens", keys)):
        source.file.tokenized = True
    for (line, record), number in zip(records, source.row_numbers):
        identifier = _field(record, id_key) if id_key else number
        if type(identifier) is dict and "path" in identifier:  # a Hugging Face image
            identifier = identifier["path"] or number
        image = _field(record, image_key) if image_key and source.needs_images else None
        image = image if image is None or type(image) is str else _as_name(image)
        split = split_key and split_name(str(_field(record, split_key) or "")) or None
        value = _field(record, keys[0]) if len(keys) == 1 else [_field(record, k) for k in keys]
        if type(value) is str and value.isascii() and "[" not in value:
            yield Caption(value, line, image, split, identifier)
            continue
        try:
            texts = list(_texts(value))
        except (TypeError, ValueError, SyntaxError, RecursionError):
            cause = f"the caption {sample([ascii(value)])} is not text"
            raise InputError(
                source.path, cause if line else f"row {number}: {cause}", line
            ) from None
        if are_tokens and not any(" " in text for text in texts):
            value = " ".join(texts)
            texts = [value]
        for item, text in enumerate(texts or [""]):
            is_alone = value is None or value == text or not texts
            yield Caption(text, line, image, split, identifier, None if is_alone else item)


def _field(record: Any, name: str) -> Any:
    """A record's value for a name, in any spelling. `a.b` is the field `b` inside the field `a`."""
    if type(record) is not dict:
        return [_field(item, name) for item in record] if type(record) is list else None
    if name in record:
        return record[name]
    by_key = {column_key(key): value for key, value in record.items()}
    outer, _, inner = column_key(name).partition(".")
    return by_key.get(column_key(name), _field(by_key.get(outer), inner))


def _as_name(value: Any) -> str | None:
    if isinstance(value, dict) and "path" in value:
        return value["path"]
    return value.hex() if isinstance(value, bytes) else str(value) if value == value else None


def _texts(value: Any) -> Iterator[str]:
    """The captions in a value: a string, a list, a list's spelling in a cell, or a conversation."""
    match value:
        case str() if _LIST.fullmatch(value.strip()):  # as JSON, Python or NumPy writes it
            for item in _STRING.findall(value):
                is_json = item[0] == '"' and "\\x" not in item
                yield from _texts(
                    json.loads(item, strict=False) if is_json else ast.literal_eval(item)
                )
        case str():
            yield value.encode().decode()  # fails on half a surrogate pair, which JSON can hold
        case list():
            yield from (text for item in value for text in _texts(item))
        case {"from": speaker, "value": said} | {"role": speaker, "content": said}:
            yield from _texts(said) if speaker in ("gpt", "assistant") else ()
        case dict() if keys := matching("raw|caption|text", value):
            yield from _texts(value[keys[0]])
        case _ if value is None or value != value:  # pandas writes NaN for an empty cell
            yield ""
        case _:
            raise TypeError
