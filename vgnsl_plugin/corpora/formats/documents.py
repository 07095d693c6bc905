"""JSON Lines and JSON documents, with COCO's, Karpathy's and VC-PCFG's layouts."""

import re
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats import columns
from vgnsl_plugin.corpora.formats.columns import CAPTION_KEY, Record, matching, may_hold_captions
from vgnsl_plugin.corpora.formats.json_values import Values, read_values
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.text_files import tidy
from vgnsl_plugin.trees.span_records import tree_of_record

_START = re.compile(r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*".*"\s*(,\s*["\[].*)?\]$|[\[{\s]+$')
_NOTICES = ("info", "licenses", "categories")  # COCO's
_NOT_RECORDS = (*_NOTICES, "conversations", "messages")
_CONTINUATION = re.compile(r'\s*[\[\]{}"\d]')


def are_json(head: list[str]) -> bool:
    """Whether the first line opens JSON, and the later ones could go on with it."""
    filled = [line.strip() for line in head if line.strip()]
    return bool(filled and _START.match(filled[0])) and columns.most(
        map(_CONTINUATION.match, filled)
    )


def read(source: Source) -> Iterator[Caption]:
    """The captions of JSON Lines, which is streamed, or of one document, which is read whole."""
    values = read_values(source)
    head = list(islice(values, 2))
    source.file.format = "jsonl"
    match head:
        case [(_, {"images": [dict(), *_] as images, "annotations": list(annotations), **rest})]:
            _report(rest, source)
            return _read_coco(images, annotations, source)
        case [(_, {"images": [{"sentences": [] | [dict(), *_]}, *_] as images, **rest})]:
            _report(rest, source)
            return _read_karpathy(images, source)
        case [(_, [str(), list(), *_]), *_]:
            return _read_vcpcfg(chain(head, values), source)
        case [(_, [[str(), list(), *_], *_] as items)]:
            return _read_vcpcfg(((None, item) for item in items), source)
        case [(_, list(items))]:
            return _read_records(zip(repeat(None), items), source)
        case [(_, dict(document))] if items := _unwrapped(document, source):
            return _read_records(zip(repeat(None), items), source)
    return _read_records(chain(head, values), source)


def _read_records(values: Values, source: Source) -> Iterator[Caption]:
    records = ((n, v if type(v) is dict else _record(v, source, n)) for n, v in values)
    return columns.read_records(records, source)


def _record(value: Any, source: Source, line: int | None = None) -> Record:
    if not isinstance(value, dict | str):
        raise InputError(source.path, f"{sample([value])} is not a JSON object", line)
    return value if isinstance(value, dict) else {"caption": value}


def _report(unread: Record, source: Source) -> None:
    texts = [k for k, part in unread.items() if k not in _NOTICES and may_hold_captions(k, part)]
    source.file.skip("keys that may hold captions", texts)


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
        annotation | {key: image.get(key) or number}
        for number, (image, group) in groups.items()
        for annotation in group
    )
    numbers = {str(image.get(key)): number for number, (image, _) in groups.items()}
    return _with_numbers(_read_records(zip(repeat(None), records), source), numbers)


def _read_karpathy(images: list[Any], source: Source) -> Iterator[Caption]:
    """Each image's `sentences`. Their `tokens` have lost the punctuation, so `raw` comes first."""
    source.file.format = "karpathy"
    records, numbers = [], {}
    for number, image in enumerate((_record(image, source) for image in images), 1):
        name = "/".join(str(image[part]) for part in ("filepath", "filename") if image.get(part))
        numbers[name] = str(image.get("cocoid", image.get("imgid", "")))
        if not isinstance(sentences := image.pop("sentences", None), list):
            raise InputError(source.path, f"image {number} ({name}) has no list of `sentences`")
        for sentence in (_record(sentence, source) for sentence in sentences):
            records.append(
                image | sentence | {"file_name": name, "id": sentence.get("sentid", name)}
            )
    source.other_columns += ("tokens",)
    return _with_numbers(_read_records(zip(repeat(None), records), source), numbers)


def _with_numbers(captions: Iterator[Caption], numbers: dict[str, str]) -> Iterator[Caption]:
    for caption in captions:
        caption.image_number = numbers.get(caption.image or "")
        yield caption


def _read_vcpcfg(values: Values, source: Source) -> Iterator[Caption]:
    source.file.format, source.file.tokenized = "vcpcfg", True
    for number, (line, value) in enumerate(values, 1):
        tree = tree_of_record(value, source.path, line)
        tree.tokens = list(map(tidy, tree.tokens))
        yield Caption(" ".join(tree.tokens), line, id=number, tree=tree)


def _unwrapped(document: Record, source: Source) -> list[Any] | None:
    """The records of an object that holds them by photo, by column, by split or under one key.

    None if the object is itself one record.
    """
    parts, told = list(document.values()), (source.caption_column or "").partition(".")
    own = matching(re.escape(told[0]) or CAPTION_KEY, document)
    if _has_names(document):
        return _by_name(document)
    if any(isinstance(part, str) and is_photo_name(part) for part in parts):
        return None
    if own and (parts[1:] or _has_names(parts[0])):  # by column, in the ways that pandas writes
        if all(type(part) is dict and part.keys() == parts[0].keys() for part in parts):
            return [{k: v[row] for k, v in document.items()} | {"index": row} for row in parts[0]]
        is_square = all(type(part) is list and len(part) == len(parts[0]) for part in parts)
        if is_square and not _are_objects(document[own[0]]):
            return [dict(zip(document, row)) for row in zip(*parts)]
    match document:
        case {"columns": list(names), "data": [list(), *_] as rows}:
            if any(type(row) is not list or len(row) != len(names) for row in rows):
                raise InputError(source.path, "has rows of `data` that don't fit its `columns`")
            return [dict(zip(map(str, names), row)) for row in rows]
    ids = [document[key] for key in matching(f"id|{columns.IMAGE_KEY}", document)]
    if own not in ([], ["description"]) and any(type(value) in (int, str) for value in ids):
        return None
    splits = matching(".*(train|val|dev|test).*", document)
    lists = {key: _by_name(part) for key, part in document.items() if _has_names(part)}
    for key, part in document.items():
        if _are_objects(part) and key not in _NOT_RECORDS or key in splits and type(part) is list:
            lists[key] = part
    if told[0] and own:
        source.caption_column = told[2] or None if own[0] in lists else source.caption_column
        return lists.get(own[0])
    found = [key for key in lists if may_hold_captions(key, lists[key])]
    found = [key for key in found if matching(CAPTION_KEY, _record(lists[key][0], source))] or found
    if {*map(split_name, found or lists)} & {"train", "dev", "test"}:
        found = [key for key in splits if key in lists]
        records = [{"split": key} | _record(item, source) for key in found for item in lists[key]]
    elif not found or found[1:] and all(type(part) is list for part in parts):
        by_id = not own and all(isinstance(part, dict | list) for part in parts)
        return _by_name(document) if by_id else None
    elif len(choices := {*found, *matching("captions?|text|prompt", own)}) > 1:
        cause = f"can't tell which key holds the captions: {sample(sorted(choices), 20)}"
        raise InputError(source.path, f"{cause}. Name it with --caption-column (caption_column)")
    else:
        records = lists[found[0]]
    _report({key: document[key] for key in document if key not in found}, source)
    return records


def _has_names(value: Any) -> bool:
    """Whether it is an object whose keys are photos' names or numbers."""
    return type(value) is dict and (any(map(is_photo_name, value)) or "".join(value).isdecimal())


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _by_name(document: Record) -> list[Record]:
    """Under each name: a caption, a record, or a list of either."""
    key = "file_name" if any(map(is_photo_name, document)) else "id"
    return [
        {key: name} | (item if isinstance(item, dict) else {"caption": item})
        for name, value in document.items()
        for item in (value if _are_objects(value) else [value])
    ]
