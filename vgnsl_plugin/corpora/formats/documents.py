"""JSON Lines and JSON documents, with COCO's, Karpathy's and VC-PCFG's layouts."""

import gc
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from statistics import mode
from typing import Any

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats import columns
from vgnsl_plugin.corpora.formats.columns import CAPTION_KEY, IMAGE_KEY, Record, matching, most
from vgnsl_plugin.corpora.formats.source import HEAD, Source
from vgnsl_plugin.corpora.names import is_photo_name
from vgnsl_plugin.files import InputError, PathLike, limits
from vgnsl_plugin.files.text_files import tidy
from vgnsl_plugin.trees.span_records import tree_of_record

_START = re.compile(r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*".*"\s*(,\s*["\[].*)?\]$|[\[{\s]+$')
_CONTINUATION = re.compile(r'\s*[\[\]{}"\d]')
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_NOTICES = ("info", "licenses", "categories")  # COCO's
Values = Iterator[tuple[int | None, Any]]


def are_json(head: list[str]) -> bool:
    """Whether the first line opens JSON, and the later ones could go on with it."""
    filled = [line.strip() for line in head if line.strip()]
    return bool(filled and _START.match(filled[0])) and most(map(_CONTINUATION.match, filled))


def read(source: Source) -> Iterator[Caption]:
    """The captions of JSON Lines, which is streamed, or of one document, which is read whole."""
    lines = enumerate((n, text) for n, text in enumerate(source.lines(), 1) if not text.isspace())
    parts = (values_in(text, source.path, n, str if i else source.rest) for i, (n, text) in lines)
    head = list(islice(values := chain.from_iterable(parts), 2))
    source.file.format = "jsonl"
    match head:
        case [(_, {"images": [dict(), *_] as images, "annotations": list(notes), **rest})]:
            _report(rest | {"images": images}, source)
            return _read_coco(images, notes, source)
        case [(_, {"images": [{"sentences": [] | [dict(), *_]}, *_] as images, **rest})]:
            _report(rest, source)
            return _read_karpathy(images, source)
        case [(_, [str(), list(), *_]), *_]:
            return _read_vcpcfg(chain(head, values), source)
        case [(_, [[str(), list(), *_], *_] as items)]:
            return _read_vcpcfg(((None, item) for item in items), source)
        case [(_, list(items))]:
            return _read_items(items, {}, source)
        case [(_, dict(document))] if items := _unwrapped(document, source):
            return _read_items(items, {}, source)
    return columns.captions_of(((n, _record(v, source, n)) for n, v in chain(head, values)), source)


def values_in(text: str, path: PathLike, line: int = 1, more: Callable[[str], str] = str) -> Values:
    """The values, with their lines. If the first is unfinished, `more(text)` may extend it."""
    brackets, deepest = text.count("[") + text.count("{"), limits.MAX_JSON_DEPTH
    if brackets > (limit := limits.MAX_JSON_BRACKETS + len(text) // 6):
        raise InputError(path, f"has more arrays and objects than the limit of {limit:,}", line)
    start = end = 0
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
            level, depth = [value], 0
            while brackets > deepest and (level := gc.get_referents(*level)):  # all that they hold
                if (depth := depth + 1) > deepest:
                    raise RecursionError
        except json.JSONDecodeError as error:
            if not end and len(whole := more(text)) > len(text):
                return (yield from values_in(whole, path, line))
            line += text.count("\n", start, min(error.pos, len(text.rstrip())))
            cause = f"is not valid JSON at column {error.colno}: {error.msg}"
            raise InputError(path, cause, line) from None
        except RecursionError:
            raise InputError(path, f"is nested too deeply: over {deepest} levels", line) from None
        except ValueError as error:
            raise InputError(path, str(error), line) from None
        yield line, value


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"has the key {mode(key for key, _ in pairs)!r:.80} twice in one object")
    return fields


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_object)


def _record(value: Any, source: Source, line: int | None = None) -> Record:
    if type(value) not in (dict, str):
        raise InputError(source.path, f"{sample([value])} is not a JSON object", line)
    return value if isinstance(value, dict) else {"caption": value}


def _report(unread: dict[Any, Any], source: Source) -> None:
    keys = [k for k in unread if k not in _NOTICES and columns.may_hold_captions(k, unread[k])]
    source.file.skip("keys that may hold captions", keys)


def _read_coco(images: list[Any], annotations: list[Any], source: Source) -> Iterator[Caption]:
    """The annotations, grouped in the order of the images."""
    source.file.format, key = "coco", source.image_column or "file_name"
    names: dict[str, Any] = {}
    for image in (_record(image, source) for image in images):
        name = image.get(key) or str(image.get("id"))
        if names.setdefault(str(image.get("id")), name) != name:
            raise InputError(source.path, f"gives the id {image.get('id')} to two images")
    groups: dict[str, list[Record]] = {number: [] for number in names}
    for annotation in (_record(annotation, source) for annotation in annotations):
        groups.setdefault(str(annotation.get("image_id")), []).append(annotation)
    unknown = [number for number in groups if number not in names for _ in groups[number]]
    source.file.skip("captions whose image_id is not among the images", unknown)
    records = (annotation | {key: names[n]} for n in names for annotation in groups[n])
    return _read_items(records, {str(name): number for number, name in names.items()}, source)


def _read_karpathy(images: list[Any], source: Source) -> Iterator[Caption]:
    """Each image's `sentences`. Their `tokens` have lost the punctuation, so `raw` comes first."""
    source.file.format, records, numbers = "karpathy", [], {}
    for number, image in enumerate((_record(image, source) for image in images), 1):
        name = "/".join(str(image[part]) for part in ("filepath", "filename") if image.get(part))
        numbers[name] = str(image.get("cocoid", image.get("imgid", "")))
        if not isinstance(sentences := image.pop("sentences", None), list):
            raise InputError(source.path, f"image {number} ({name}) has no list of `sentences`")
        for own in (_record(sentence, source) for sentence in sentences):
            records.append(image | own | {"file_name": name, "id": own.get("sentid", name)})
    return _read_items(records, numbers, source)


def _read_items(items: Iterable[Any], numbers: dict[str, str], source: Source) -> Iterator[Caption]:
    for caption in columns.captions_of(((None, _record(item, source)) for item in items), source):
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
    wanted = re.escape(columns.column_key(source.caption_column or "")) or CAPTION_KEY
    parts, own = list(document.values()), matching(wanted, document)
    if _has_names(document):
        return _by_name(document)
    match {"index": []} | document:  # pandas writes a table by row, as here, or by column
        case {"columns": list(names), "index": list(index), "data": [list(), *_]}:
            pairs = list(zip(chain(index, count()), document["data"]))
            if any(type(r) is not list or len(r) != len({*map(str, names)}) for _, r in pairs):
                raise InputError(source.path, f"has rows that don't fit {sample(names, 20)}")
            return [{"index": n} | dict(zip(map(str, names), row)) for n, row in pairs]
    ids = matching(f"id|{IMAGE_KEY}", document)
    if (own or ids) and parts[1:] and not any(_are_objects(document[key]) for key in own):
        if all(type(part) is dict and part.keys() == parts[0].keys() for part in parts):
            return [{"index": n} | {key: document[key][n] for key in document} for n in parts[0]]
        if all(type(part) is list and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(document, row)) for row in zip(*parts)]
    is_record = ids and any(type(document[key]) is list for key in own)
    if is_record or any(type(part) is str and is_photo_name(part) for part in parts):
        return None
    # Prefer the lists of splits, and those whose records have a usual name for their captions.
    splits = [key for key in document if split_name(key) in ("train", "dev", "test")]
    lists = {key: _by_name(part) if _has_names(part) else part for key, part in document.items()}
    lists = {k: p for k, p in lists.items() if k in splits and type(p) is list or _are_objects(p)}
    found = [k for k in lists if k in splits or matching(wanted, _record(lists[k][0], source))]
    unusual = [k for k in lists if k not in own and columns.may_hold_captions(k, lists[k][:HEAD])]
    if own and unusual and not found and ".jsonl" not in source.path.suffixes:
        cause = f"can't tell which key holds the captions: {sample(own + unusual, 20)}"
        raise InputError(source.path, f"{cause}. Name their field with --caption-column")
    if not (found := found or ([] if own else unusual)):
        if not own and any(_is_wrapper(part, wanted) for part in parts):
            inner = {k: v if type(v) is dict else {"": v} for k, v in document.items()}
            return _unwrapped({f"{k}.{n}": inner[k][n] for k in inner for n in inner[k]}, source)
        return _by_name(document) if not own and {*map(type, parts)} <= {dict, list} else None
    _report({key: document[key] for key in document if key not in found}, source)
    if {*splits} & {*found}:
        return [{"split": key} | _record(item, source) for key in found for item in lists[key]]
    return _by_name({key: lists[key] for key in found}) if found[1:] else lists[found[0]]


def _has_names(value: Any) -> bool:
    """Whether it is an object whose keys are photos' names or numbers."""
    return type(value) is dict and (any(map(is_photo_name, value)) or "".join(value).isdecimal())


def _is_wrapper(value: Any, wanted: str) -> bool:
    """Whether it is an object that has no caption itself, but holds records with their own ids."""
    lists = value.values() if type(value) is dict and not matching(wanted, value) else []
    records = (own[0] for own in lists if _are_objects(own) and type(own[0]) is dict)
    return any(matching(wanted, own) and matching(f"id|{IMAGE_KEY}", own) for own in records)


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
