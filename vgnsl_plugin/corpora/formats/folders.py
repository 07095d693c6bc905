"""Folders: Hugging Face's image folders, a text file beside each photo, and shards."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from os.path import basename, dirname, splitext
from pathlib import Path

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats.shards import partitions_of
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import clean_name, is_photo_name
from vgnsl_plugin.files import InputError, read_lines

METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
KINDS = ("metadata", "beside", "parquet", "tar")

_BY_EXTENSION = {"csv": "table", "tsv": "table", "parquet": "parquet", "tar": "tar", "tgz": "tar"}
_BY_EXTENSION |= {"json": "jsonl", "jsonl": "jsonl", "ndjson": "jsonl", "pq": "parquet"}
_BY_EXTENSION |= {"trees": "trees", "mrg": "trees", "ptb": "trees"}
_COMPRESSED = ("gz", "gzip", "bz2", "xz", "zip", "snappy", "zst", "zstd", "lz4")
_NO_CAPTIONS = re.compile(r"(?i)(^|/)(_[^./]*|readme[^/]*|license[^/]*)$|\.(npy|npz|crc)$")
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
# Hugging Face's rule: one of these words, set off by digits or by any of "-._ ". Spark adds "=".
_SPLIT = re.compile(
    r"(?<![^-._ 0-9/=])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)"
    r"(?![^-._ 0-9/])"
)
_Reader = Callable[[Source], Iterator[Caption]]


def format_by_name(name: str) -> str | None:
    """The format that a file's extension stands for, as "tar" for `a.TAR.xz`."""
    suffixes = [suffix for suffix in name.lower().split(".")[1:] if suffix not in _COMPRESSED]
    return _BY_EXTENSION.get(suffixes[-1]) if suffixes else None


def read(source: Source, read_file: _Reader) -> Iterator[Caption]:
    """The captions of a folder and its subfolders, with images named from the top."""
    names = _files_below(source)
    texts = {splitext(n)[0]: n for n in names if n.lower().endswith((".caption", ".txt"))}
    beside = {n: texts.get(n) or texts.get(splitext(n)[0]) for n in filter(is_photo_name, names)}
    # Like Arrow, take no shard from `_temporary/` or any other name that starts with "_".
    kinds = {n: "/_" not in f"/{n}" and format_by_name(n) for n in names if n not in beside}
    kinds |= {name: "metadata" for name in names if basename(name) in METADATA}
    kinds |= {name: "beside" for name in beside.values() if name}
    found = {kind: [name for name in kinds if kinds[name] == kind] for kind in KINDS}
    choices = [kind for kind in KINDS if found[kind]]
    if not (choices := [kind for kind in choices if kind == source.format] or choices):
        cause = "is a folder with no metadata.jsonl, shards or text file beside each photo"
        raise InputError(source.path, f"{cause}; name the caption file")
    # img2dataset repeats the captions of 00000.tar, or of the folder 00000, in 00000.parquet.
    copies = {f"{n.removesuffix('.tar')}.parquet" for n in [*found["tar"], *map(dirname, beside)]}
    if choices[1:] and not found["metadata"] and copies != {*found["parquet"]}:
        cause = " or ".join(f"`{kind}` ({sample(found[kind], 1)})" for kind in choices)
        raise InputError(source.path, f"has captions in several formats; choose the format {cause}")
    above = {at for name in found["parquet"] for at in (source.path.resolve() / name).parents}
    if table := next((_LOGS[log] for log in _LOGS for at in above if any(at.glob(log))), None):
        cause = f"is in a {table} table, and only its log knows which files are live"
        raise InputError(source.path, f"{cause}; export the table as plain Parquet")
    unread = [n for n in kinds if kinds[n] != choices[0] and not _NO_CAPTIONS.search(n)]
    source.file.skip("files that may hold captions", unread)
    if choices[0] == "beside":
        return _read_beside(source, beside)
    read_all = _read_metadata if choices[0] == "metadata" else _read_shards
    return read_all(replace(source, format=choices[0]), found[choices[0]], read_file)


def splits_of(paths: list[str]) -> list[str | None]:
    """The split that each path's folders name, or else that most of the files' names do."""
    for in_folder in (True, False):
        parts = (path.rpartition("/")[0 if in_folder else 2] for path in paths)
        words = [found and found[1] for found in map(_SPLIT.search, parts)]
        if sum(map(bool, words)) > (0 if in_folder else len(words) / 2):
            return [split_name(re.sub("^eval.*", "test", word or "unlisted")) for word in words]
    return [None] * len(paths)


def _files_below(source: Source) -> list[str]:
    """The relative paths of the files that aren't hidden, each folder's before its subfolders'."""
    found, visited, errors = [], set(), list[OSError]()
    for parent, folders, names in os.walk(source.path, onerror=errors.append, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (real := os.path.realpath(parent)) in visited:  # through a link
            folders[:] = names = []
        visited.add(real)
        inside = Path(parent).relative_to(source.path)
        found += [(inside / name).as_posix() for name in sorted(names) if name[0] != "."]
    source.file.skip("folders that can't be read", [error.filename for error in errors])
    return found


def _read_metadata(source: Source, names: list[str], read_file: _Reader) -> Iterator[Caption]:
    """Where two files describe a photo, the one nearer to it counts."""
    folders = [name[: name.rindex("metadata")] for name in names]
    if len(set(folders)) < len(names):
        raise InputError(source.path, "has two metadata files in one folder; name one of them")
    found, nearest, source = [], {}, replace(source, format=None, needs_images=True)
    for name, folder in zip(names, folders):
        for caption in read_file(replace(source, path=source.path / name)):
            if caption.id == caption.image:
                caption.id = caption.id and folder + caption.id
            caption.image = caption.image and folder + clean_name(caption.image, name)
            found.append((folder, caption))
            nearest[caption.image] = folder
    further = [c.image for folder, c in found if c.image and nearest[c.image] != folder]
    source.file.skip("captions of photos that a nearer metadata file describes", further)
    yield from (c for folder, c in found if not c.image or nearest[c.image] == folder)


def _read_beside(source: Source, texts: dict[str, str | None]) -> Iterator[Caption]:
    """Each line of `a.txt`, `a.caption` or `a.jpg.txt` is a caption of `a.jpg`."""
    from tqdm import tqdm

    source.file.format = "beside"
    source.file.skip("photos with no text file beside them", [n for n in texts if not texts[n]])
    for photo, text in tqdm(texts.items(), source.path.name, unit="photo", delay=5, leave=False):
        if text:
            lines = list(filter(str.strip, read_lines(source.path / text, source.encoding)))
            for item, line in enumerate(lines or [""]):
                yield Caption(line, None, photo, None, photo, item if lines[1:] else None)


def _read_shards(source: Source, names: list[str], read_file: _Reader) -> Iterator[Caption]:
    for name, split, fields in zip(names, splits_of(names), partitions_of(source, names)):
        for caption in read_file(replace(source, path=source.path / name, partition=fields)):
            caption.split = caption.split or split
            yield caption
