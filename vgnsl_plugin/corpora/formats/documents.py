"""JSON Lines and JSON documents, with COCO's, Karpathy's and VC-PCFG's layouts."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats import columns
from vgnsl_plugin.corpora.formats.columns import CAPTION_KEY, Record, matching, most
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.text_files import joined, tidy
from vgnsl_plugin.trees.span_records import tree_of_record

_DECODER = json.JSONDecoder(strict=False)
_START = re.compile(r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*".*"\s*(,\s*["\[].*)?\]$|[\[{\s]+$')
_CONTINUATION = re.compile(r'\s*[\[\]{}"\d]')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")

_Values = Iterator[tuple[int | None, Any]]


def are_json(head: list[str]) -> bool:
    """Whether the first line opens JSON, and the later ones could go on with it."""
    filled = [line.strip() for line in head if line.strip()]
    return bool(filled and _START.match(filled[0])) and most(map(_CONTINUATION.match, filled))


def read(source: Source) -> Iterator[Caption]:
    """The captions of JSON Lines, which is streamed, or of one document, which is read whole."""
    values = _values(source)
    head = list(islice(values, 4 * HEAD))
    source.file.format = "jsonl"
    match head:
        case [(_, {"images": [dict(), *_] as images, "annotations": list(annotations)})]:
            return _read_coco(images, annotations, source)
        case [(_, {"images": [{"sentences": [] | [dict(), *_]}, *_] as images})]:
            return _read_karpathy(images, source)
        case [(_, [str(), list(), *_]), *_]:
            return _read_vcpcfg(chain(head, values), source)
        case [(_, [[str(), list(), *_], *_] as items)]:
            return _read_vcpcfg(((None, item) for item in items), source)
        case [(_, list(items))]:
            head = [(None, item) for item in items]
        case [(_, dict(document))] if items := _unwrapped(document):
            head = [(None, item) for item in items]
    return _read_records(chain(head, values), source)


def _values(source: Source) -> _Values:
    """The top-level values with their lines: one a line, or spread over lines from the first on."""
    lines, is_first = source.lines(), True
    for number, text in enumerate(lines, 1):
        try:
            value, end = _DECODER.raw_decode(text := text.lstrip(" \t"))
        except (ValueError, RecursionError):
            end = 0
        if end and not text[end:].strip():
            yield number, value
        elif text.strip():
            text = joined(chain([text], lines), source.path) if is_first and not end else text
            yield from _values_in(text, number, source)
        is_first = is_first and text.isspace()


def _values_in(text: str, line: int, source: Source) -> list[tuple[int, Any]]:
    values, start, end, first_line = [], 0, 0, line
    text = text.rstrip()
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"is not valid JSON at column {error.colno}: {error.msg}"
            raise InputError(source.path, cause, first_line + error.lineno - 1) from None
        except (RecursionError, ValueError):
            raise InputError(source.path, "has JSON nested too deeply", line) from None
        values.append((line, value))
    return values


def _read_records(values: _Values, source: Source) -> Iterator[Caption]:
    records = ((n, v if type(v) is dict else _record(v, source, n)) for n, v in values)
    if head := list(islice(records, 4 * HEAD)):
        chosen = columns.choose_columns([record for _, record in head], source)
        yield from columns.captions_of(chain(head, records), chosen, source)


def _record(value: Any, source: Source, line: int | None = None) -> Record:
    if not isinstance(value, dict | str):
        raise InputError(source.path, f"{sample([value])} is not a JSON object", line)
    return value if isinstance(value, dict) else {"caption": value}


def _read_coco(images: list[Any], annotations: list[Any], source: Source) -> Iterator[Caption]:
    """The annotations, grouped in the order of the images."""
    source.file.format = "coco"
    groups: dict[str, tuple[Record, list[Record]]] = {}
    for image in (_record(image, source) for image in images):
        number = str(image.get("id"))
        if groups.setdefault(number, (image, []))[0].get("file_name") != image.get("file_name"):
            raise InputError(source.path, f"gives the id {number} to two images")
    unknown = []
    for annotation in (_record(annotation, source) for annotation in annotations):
        if (number := str(annotation.get("image_id"))) in groups:
            groups[number][1].append(annotation)
        else:
            unknown.append(number)
    source.file.skip("captions whose image_id is not among the images", unknown)
    key = source.image_column or "file_name"
    records = (
        (None, annotation | {key: image.get(key) or number})
        for number, (image, group) in groups.items()
        for annotation in group
    )
    numbers = {str(image.get(key)): number for number, (image, _) in groups.items()}
    return _with_numbers(_read_records(records, source), numbers)


def _read_karpathy(images: list[Any], source: Source) -> Iterator[Caption]:
    """Each image's `sentences`. Their `tokens` have lost the punctuation, so `raw` comes first."""
    source.file.format = "karpathy"
    has_raw = any("raw" in sentence for sentence in images[0]["sentences"] or [{"raw": ""}])
    key = source.caption_column = source.caption_column or ("raw" if has_raw else "tokens")
    records, numbers = [], {}
    for image in (_record(image, source) for image in images):
        name = "/".join(str(image[part]) for part in ("filepath", "filename") if image.get(part))
        numbers[name] = str(image.get("cocoid", image.get("imgid", "")))
        for sentence in (_record(sentence, source) for sentence in image.get("sentences") or ()):
            own = {"file_name": name, key: sentence.get(key)}
            records.append((None, image | own | {"id": sentence.get("sentid", name)}))
    return _with_numbers(_read_records(iter(records), source), numbers)


def _with_numbers(captions: Iterator[Caption], numbers: dict[str, str]) -> Iterator[Caption]:
    for caption in captions:
        caption.image_number = numbers.get(caption.image or "")
        yield caption


def _read_vcpcfg(values: _Values, source: Source) -> Iterator[Caption]:
    source.file.format, source.file.tokenized = "vcpcfg", True
    for number, (line, value) in enumerate(values, 1):
        tree = tree_of_record(value, source.path, line)
        tree.tokens = list(map(tidy, tree.tokens))
        yield Caption(" ".join(tree.tokens), line, id=number, tree=tree)


def _unwrapped(document: Record) -> list[Any] | None:
    """The records of an object that holds them by photo, by column, by split or under one key.

    None if the object is itself one record.
    """
    if any(map(is_photo_name, document)) or all(map(str.isdecimal, document)):
        return _by_name(document)
    parts, has_captions = list(document.values()), matching(CAPTION_KEY, document)
    if any(isinstance(part, str) and is_photo_name(part) for part in parts):
        return None
    if len(parts) > 1 and has_captions:  # by column, as pandas writes it
        if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
            return [{key: part[row] for key, part in document.items()} for row in parts[0]]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(document, row)) for row in zip(*parts)]
    inner = {}
    for key, part in document.items():
        if isinstance(part, dict) and any(map(is_photo_name, part)):
            inner[key] = _by_name(part)
        elif _are_objects(part) and (not has_captions or matching(CAPTION_KEY, part[0])):
            inner[key] = part
    if inner and {*map(split_name, inner)} <= {"train", "dev", "test"}:
        return [{"split": key} | record for key, records in inner.items() for record in records]
    if len(inner) == 1:
        return inner.popitem()[1]
    by_id = not has_captions and all(isinstance(part, dict | list) for part in parts)
    return _by_name(document) if by_id else None


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _by_name(document: Record) -> list[Record]:
    """Under each name: a caption, a record, or a list of either."""
    return [
        {"file_name" if is_photo_name(name) else "id": name}
        | (item if isinstance(item, dict) else {"caption": item})
        for name, value in document.items()
        for item in (value if _are_objects(value) else [value])
    ]
