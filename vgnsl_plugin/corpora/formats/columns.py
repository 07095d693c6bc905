"""From records, such as a table's rows or JSON objects, to captions."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_image, is_photo_name
from vgnsl_plugin.files import InputError

Record = dict[str, Any]
Records = Iterator[tuple[int | None, Record]]  # with their lines

IMAGE_KEY = r"(image|img|photo|picture|file)_?(name|path|file|file_?name|id)?|path"
# The usual names of a column of captions, the likeliest first.
_NAMES = ("caption", "comment|sentence|description|text|raw", "prompt", "token")
_CAPTION_KEYS = [rf"({name})s?(_?\d+)?" for name in _NAMES] + ["conversations|messages"]
CAPTION_KEY = "|".join(_CAPTION_KEYS)
_CAPTION_WORD = r"(?!.*(id|name)s?$)(alt|.*(caption|text|[.]txt|prompt|descr|sentence)).*"
_ID_WORD = rf".*({IMAGE_KEY}|id|key|url|index)(_?\d)?"
_PROSE = re.compile(r"[^\W\d],? [^\W\d]|[\u0e00-\ud7ff]{2}")  # two words, or an Asian script
_SPEAKERS = ("gpt", "assistant", "human", "user", "system", "tool")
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
    return [name for name in names if re.fullmatch(pattern, column_key(name))]


def most(tests: Iterable[object]) -> bool:
    """Whether more than half are true."""
    results = list(map(bool, tests))
    return 2 * sum(results) > len(results)


def may_hold_captions(name: str, value: Any) -> bool:
    """Whether a field is named like a caption, or has prose anywhere in it."""
    return bool(matching(_CAPTION_WORD, [name]) or _PROSE.search(str(value)))


def choose_columns(head: Sequence[Record], source: Source) -> Columns:
    """The columns that the options name, else those with the usual names or content."""
    spellings = dict.fromkeys(chain.from_iterable(head))
    names = list({column_key(name): name for name in spellings}.values())
    rows = [*head[: 5 + 20_000 // (len(names) + 1)], head[-1]]  # fewer, if they are wide
    cells = {n: [str(row[n]).strip() for row in rows if row.get(n) is not None] for n in names}

    def told(name: str | None) -> list[str]:
        if name is None or (found := matching(re.escape(column_key(name)), names)):
            return found if name else []
        if name.isdecimal() and 0 < int(name) <= len(names):
            return [names[int(name) - 1]]
        if all(_field(record, name) in (None, []) for record in head):
            raise InputError(source.path, f"has no column {name!r}; it has {sample(names, 20)}")
        return [name]

    def holding(test: Callable[[str], bool], among: list[str]) -> list[str]:
        return [name for name in among if most(map(test, filter(None, cells[name])))]

    def doubt(role: str, found: list[str]) -> InputError:
        cause = f"can't tell which column holds the {role}s: {sample(found or names, 20)}"
        return InputError(source.path, f"{cause}. Name it with --{role}-column ({role}_column)")

    ids, captions = told(source.id_column) or matching("id", names), told(source.caption_column)
    others = _without(names, captions + matching(CAPTION_KEY, names))
    photos = holding(is_photo_name, others)
    usual = matching(IMAGE_KEY, others) or matching("video_?(name|path|id)?", others)
    images = told(source.image_column) or matching("file_name", names)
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
    keys = image or identifier, identifier or image, next(iter(splits), None)
    read = [*stems, *(column_key(name) for name in dict.fromkeys(keys) if name)]
    if (settled := source.file.columns or read) != read:
        cause = f"has the columns {sample(read)}, where the first rows have {sample(settled)}"
        raise InputError(source.path, f"{cause}; name the columns, or read the parts separately")
    source.file.columns = read
    # A copy of the captions is no loss, but a column that is empty so far may hold anything.
    unread = _without(names, [*captions, *filter(None, keys)])
    texts = {n: "\n".join(cells[n]).strip() for n in unread if cells[n] != cells.get(captions[0])}
    rivals = [name for name, text in texts.items() if not text or may_hold_captions(name, text)]
    source.file.skip("columns that may hold captions", [] if source.caption_column else rivals)
    source.file.skip("possible ids", matching("json.id" if keys[1] else _ID_WORD, unread))
    return Columns(_without(spellings, _without(names, captions)) or captions, *keys)


def captions_of(records: Records, source: Source, head: Sequence[Record] = ()) -> Iterator[Caption]:
    """The captions of records. The first ones, or `head`, settle the columns for the later ones."""
    first = list(islice(records, 0 if head else 4 * HEAD))
    if not (head := head or [record for _, record in first]):
        return
    keys, image_key, id_key, split_key = choose_columns(head, source)
    known = set(chain.from_iterable(head))
    if are_tokens := bool(matching("tokens", keys)):
        source.file.tokenized = True
    for (line, record), number in zip(chain(first, records), source.row_numbers):
        identifier = _field(record, id_key) if id_key else number
        if type(identifier) is dict and "path" in identifier:  # a Hugging Face image
            identifier = identifier["path"] or number
        image = _as_name(_field(record, image_key)) if image_key and source.needs_images else None
        split = split_key and split_name(str(_field(record, split_key) or "")) or None
        try:
            if not known.issuperset(record):
                known.update(record)
                keys = [*dict.fromkeys(keys + choose_columns([*head, record], source).captions)]
            values = [record[key] for key in keys if key in record]
            if not values and not source.caption_column:
                _refuse_renamed(record, keys[0], f"{_CAPTION_WORD}|{CAPTION_KEY}", "caption")
            if identifier is None and id_key not in record and not source.id_column:
                _refuse_renamed(record, id_key, f"id|{IMAGE_KEY}", "id")
            value = values if values[1:] else values[0] if values else _field(record, keys[0])
            texts = [value] if type(value) is str and "[" not in value else list(_texts(value))
            if type(identifier) is list and texts[1:]:
                raise InputError("", "has a list of ids and one of captions; give each pair a row")
            "".join(texts).encode()  # fails on half a surrogate pair, which JSON can hold
        except (TypeError, ValueError, SyntaxError, RecursionError) as error:
            cause = getattr(error, "cause", None) or f"the caption {value!a:.80} is not text"
            cause = cause if line else f"row {number}: {cause}"
            raise InputError(source.path, cause, line) from None
        if are_tokens and not any(" " in text for text in texts):
            texts = [value := " ".join(texts)]
        for item, text in enumerate(texts or [""]):
            is_alone = value == text or not texts or not isinstance(value, list | dict | str)
            yield Caption(text, line, image, split, identifier, None if is_alone else item)


def _refuse_renamed(record: Record, absent: str | None, pattern: str, role: str) -> None:
    if own := matching(pattern, record):
        raise InputError("", f"has {own[0]} but no {absent}; choose one with --{role}-column")


def _without(names: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    keys = set(map(column_key, unwanted))
    return [name for name in names if column_key(name) not in keys]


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
    value = value["path"] if isinstance(value, dict) and "path" in value else value
    is_null = value is None or value != value
    return None if is_null else value.hex() if isinstance(value, bytes) else str(value)


def _texts(value: Any) -> Iterator[str]:
    """The captions in a value: a string, a list, a list's spelling in a cell, or a conversation."""
    match value:
        case str() if _LIST.fullmatch(value.strip()):  # as JSON, Python or NumPy writes it
            for item in _STRING.findall(value):
                is_json = item[0] == '"' and "\\x" not in item
                yield json.loads(item, strict=False) if is_json else ast.literal_eval(item)
        case str() if value.startswith(('[{"', "[{'")):  # a conversation in a cell
            yield from _texts(json.loads(value) if value[2] == '"' else ast.literal_eval(value))
        case str() | bytes():
            yield value if isinstance(value, str) else value.decode()
        case list():
            yield from (text for item in value for text in _texts(item))
        case {"from": list(who), "value": said} | {"role": list(who), "content": said}:  # by column
            yield from _texts([{"from": w, "value": s} for w, s in zip(who, said, strict=True)])
        case {"from": who, "value": said} | {"role": who, "content": said} if who in _SPEAKERS:
            yield from _texts(said) if who in ("gpt", "assistant") else ()
        case dict():
            (key,) = matching("raw", value) or matching("caption|text|phrase", value)
            yield from _texts(value[key])
        case _ if value is None or value != value:  # pandas writes NaN for an empty cell
            yield ""
        case _:
            raise TypeError
