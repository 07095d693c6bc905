"""From records, such as a table's rows or JSON objects, to captions."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_image, is_photo_name
from vgnsl_plugin.files import InputError

Record = dict[str, Any]
Records = Iterator[tuple[int | None, Record]]
"""Records with their lines."""

IMAGE_KEY = r"(image|img|photo|picture|file)_?(name|path|file|file_?name|id)?|path"
# The usual names of a column of captions, the likeliest first.
_CAPTION_KEYS = [
    rf"({name})s?(_?\d+)?"
    for name in ("caption", "comment|sentence|description|text|raw", "prompt", "token")
] + ["conversations|messages"]
CAPTION_KEY = "|".join(_CAPTION_KEYS)
CAPTION_WORD = re.compile(r"(?i)^(?!.*(_id|Id|name)s?$).*(caption|text|prompt|descr|sentence|^alt)")
_PROSE = re.compile(r"[^\W\d] \w+[ .,!?]")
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
    return "_".join(name.casefold().replace("-", " ").split())


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Those of the columns' names whose `column_key` fits the pattern."""
    fits = re.compile(pattern).fullmatch
    return [name for name in names if fits(column_key(name))]


def most(tests: Iterable[object]) -> bool:
    """Whether more than half are true."""
    results = list(map(bool, tests))
    return 2 * sum(results) > len(results)


def may_hold_captions(name: str, value: Any) -> bool:
    """Whether a field, or one inside it, holds prose, or words under a name like a caption's."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else ((name, item) for item in value)
        return any(may_hold_captions(*part) for part in islice(parts, HEAD))
    text, is_named = _spelling(value), CAPTION_WORD.match(name) or matching(CAPTION_KEY, [name])
    return any(map(str.isalpha, text)) if is_named else bool(_PROSE.search(text))


def read_records(records: Records, source: Source) -> Iterator[Caption]:
    """The captions of records that need not all have the same fields."""
    if head := list(islice(records, 4 * HEAD)):
        yield from captions_of(chain(head, records), [record for _, record in head], source)


def choose_columns(head: list[Record], source: Source) -> Columns:
    """The columns that the options name, else those with the usual names or content.

    Other columns that may hold captions or ids are reported. The choice must agree with any
    earlier one for the source.
    """
    spellings = dict.fromkeys(chain.from_iterable(head))
    names = list({column_key(name): name for name in spellings}.values())
    rows = [*head[: max(5, 20_000 // max(len(names), 1))], head[-1]]  # fewer, if they are wide

    def told(name: str | None) -> list[str]:
        if name is None or (found := matching(re.escape(column_key(name)), names)):
            return found if name else []
        if name.isdecimal() and 0 < int(name) <= len(names):
            return [names[int(name) - 1]]
        if all(_field(record, name) in (None, []) for record in head):
            raise InputError(source.path, f"has no column {name!r}; it has {sample(names, 20)}")
        return [name]

    def holding(test: Callable[[str], bool], among: list[str]) -> list[str]:
        return [n for n in among if most(test(_spelling(r[n])) for r in rows if r.get(n))]

    def doubt(role: str, found: list[str]) -> InputError:
        cause = f"can't tell which column holds the {role}s: {sample(found or names, 20)}"
        return InputError(source.path, f"{cause}. Name it with --{role}-column ({role}_column)")

    ids, captions = told(source.id_column) or matching("id", names), told(source.caption_column)
    images = told(source.image_column) or matching("file_name", names)
    others = _without(names, captions + matching(CAPTION_KEY, names))
    photos, usual = holding(is_photo_name, others), matching(IMAGE_KEY, others)
    usual = usual or matching("video_?(name|path|id)?", others)
    images = images or matching(IMAGE_KEY, photos) or photos or usual
    if not images and not ids and len(urls := holding(is_image, others)) == 1:
        images = urls
    if len(images) > 1 and source.needs_images:
        raise doubt("image", images)
    splits = matching("split", names)
    others = _without(others, ids + images + usual + splits)
    for pattern in ["txt"] * (source.file.format == "tar") + _CAPTION_KEYS:
        captions = captions or matching(pattern, names)
    captions = captions or holding(lambda value: " " in value, others)
    captions = captions or holding(lambda value: any(map(str.isalpha, value)), others)
    stems = {column_key(name).rstrip("0123456789") for name in captions}
    if len(stems) != 1 or captions[1:] and not matching(CAPTION_KEY, captions):  # caption_1, _2
        raise doubt("caption", captions)
    image, identifier = images[0] if len(images) == 1 else None, ids[0] if ids else None
    chosen = Columns(captions, image or identifier, identifier or image, next(iter(splits), None))
    read = [*stems, *(column_key(name) for name in dict.fromkeys(chosen[1:]) if name)]
    if (settled := source.file.columns or read) != read:
        cause = f"has the columns {sample(read)}, where the first rows have {sample(settled)}"
        raise InputError(source.path, f"{cause}; name the columns, or read the parts separately")
    source.file.columns = read
    rest = _without(spellings, [*captions, *filter(None, chosen[1:]), *source.other_columns])
    if not source.caption_column:  # a copy of the captions, as img2dataset writes, is no loss
        texts = [
            (name, r[name])
            for r in rows
            for name in rest
            if r.get(name) not in (None, r.get(captions[0]))
        ]
        rivals = dict.fromkeys(name for name, value in texts if may_hold_captions(name, value))
        source.file.skip("columns that may hold captions", list(rivals))
    if not chosen.id:
        keys = matching(f"{IMAGE_KEY}|.*_id|.*key|[ug]?uid|url|index", rest)
        source.file.skip("columns that may hold ids", keys)
    return chosen


def captions_of(records: Records, head: list[Record], source: Source) -> Iterator[Caption]:
    """The captions of records, in the columns that the first ones, `head`, settle."""
    keys, image_key, id_key, split_key = choose_columns(head, source)
    known = set(chain.from_iterable(head))
    if are_tokens := bool(matching("tokens", keys)):
        source.file.tokenized = True
    for (line, record), number in zip(records, source.row_numbers):
        identifier = _field(record, id_key) if id_key else number
        if type(identifier) is dict and "path" in identifier:  # a Hugging Face image
            identifier = identifier["path"] or number
        image = _field(record, image_key) if image_key and source.needs_images else None
        image = image if image is None or type(image) is str else _as_name(image)
        split = split_key and split_name(str(_field(record, split_key) or "")) or None
        try:
            if not known.issuperset(record):
                known.update(record)
                keys = keys + _without(choose_columns([*head, record], source).captions, keys)
            value = record.get(keys[0]) if len(keys) == 1 else None
            if type(value) is str and value.isascii() and "[" not in value:
                yield Caption(value, line, image, split, identifier)
                continue
            value = _caption_field(record, keys, source) if value is None else value
            texts = list(_texts(value))
        except (TypeError, ValueError, SyntaxError, RecursionError) as error:
            cause = f"the caption {sample([ascii(value)])} is not text; see --caption-column"
            cause = error.cause if isinstance(error, InputError) else cause
            raise InputError(
                source.path, cause if line else f"row {number}: {cause}", line
            ) from None
        if are_tokens and not any(" " in text for text in texts):
            value = " ".join(texts)
            texts = [value]
        for item, text in enumerate(texts or [""]):
            is_alone = not texts[1:] and (
                value == text or not isinstance(value, list | str) or not texts
            )
            yield Caption(text, line, image, split, identifier, None if is_alone else item)


def _caption_field(record: Record, keys: list[str], source: Source) -> Any:
    """The value of the captions' column, or a list for several. Another can't stand in for them."""
    present = set(map(column_key, record))
    own = [key for key in keys if source.caption_column or column_key(key) in present]
    if not own and (rivals := [name for name in record if may_hold_captions(name, record[name])]):
        cause = f"has {sample(rivals)} but no {keys[0]}; choose one with --caption-column"
        raise InputError(source.path, cause)
    return [_field(record, key) for key in own] if keys[1:] else _field(record, keys[0])


def _without(names: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    keys = set(map(column_key, unwanted))
    return [name for name in names if column_key(name) not in keys]


def _spelling(value: Any) -> str:
    """A value as text, which is empty for a number or for bytes that aren't text."""
    if isinstance(value, bytes):
        return "" if "\ufffd" in (text := value.decode(errors="replace")) else text
    return str(value).strip() if isinstance(value, str | list | dict) else ""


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
        case str() if value.startswith(('[{"', "[{'")):  # a conversation in a cell
            yield from _texts(json.loads(value) if value[2] == '"' else ast.literal_eval(value))
        case str():
            yield value.encode().decode()  # fails on half a surrogate pair, which JSON can hold
        case bytes():
            yield value.decode()
        case list():
            yield from (text for item in value for text in _texts(item))
        case {"from": list(who), "value": said} | {"role": list(who), "content": said}:
            turns = zip(who, said, strict=True)  # Hugging Face stores a list by column
            yield from _texts([{"from": speaker, "value": text} for speaker, text in turns])
        case {"from": "gpt" | "assistant", "value": said} | {
            "role": "gpt" | "assistant",
            "content": said,
        }:
            yield from _texts(said)
        case {"from": "human" | "user" | "system"} | {"role": "human" | "user" | "system"}:
            pass
        case dict() if (
            len(keys := matching("raw", value) or matching("caption|text|phrase", value)) == 1
        ):
            yield from _texts(value[keys[0]])
        case _ if value is None or value != value:  # pandas writes NaN for an empty cell
            yield ""
        case _:
            raise TypeError
