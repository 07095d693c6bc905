"""Folders: Hugging Face's image folders, a text file beside each photo, and shards."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from vgnsl_plugin.corpora.captions import Caption, sample, split_name
from vgnsl_plugin.corpora.formats.shards import partitions_of
from vgnsl_plugin.corpora.formats.source import Source, format_by_name
from vgnsl_plugin.corpora.names import clean_name, is_photo_name
from vgnsl_plugin.files import InputError, read_lines

METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
KINDS = ("metadata", "beside", "parquet", "tar")

_NO_CAPTIONS = re.compile(r"(?i)(^|/)(_[^./]*|readme[^/]*|license[^/]*)$|\.(npy|npz|crc)$")
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
# Hugging Face's rule: one of these words, set off by digits or by any of "-._ ". Spark adds "=".
_SPLIT = re.compile(
    r"(?<![^-._ 0-9/=])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)"
    r"(?![^-._ 0-9/])"
)

_Reader = Callable[[Source], Iterator[Caption]]


def read(source: Source, read_file: _Reader) -> Iterator[Caption]:
    """The captions of a folder and its subfolders, with images named from the top."""
    names = _files_below(source.path)
    texts = {_stem(name): name for name in names if name.lower().endswith((".caption", ".txt"))}
    beside = {n: texts.get(n) or texts.get(_stem(n)) for n in filter(is_photo_name, names)}
    used = {*beside, *beside.values()}
    found = {kind: list[str]() for kind in KINDS} | {"beside": [*filter(None, beside.values())]}
    for name in (name for name in names if name not in used):
        found.get(_kind(source.path, name), []).append(name)
    kinds = [kind for kind in found if found[kind]]
    # img2dataset writes 00000.parquet, which repeats the captions, beside 00000.tar or 00000/.
    copies = {*map(_stem, found["tar"]), *(name.rpartition("/")[0] for name in found["beside"])}
    if source.format in kinds:
        kinds = [source.format]
    elif len(kinds) == 2 and found["parquet"] and {*map(_stem, found["parquet"])} <= copies:
        kinds.pop()
    if not kinds:
        cause = "is a folder with no metadata.jsonl, shards or text file beside each photo"
        raise InputError(source.path, f"{cause}; name the caption file")
    if kinds[1:] and kinds[0] != "metadata":
        choices = " or ".join(f"`{kind}` ({sample(found[kind], 1)})" for kind in kinds)
        raise InputError(
            source.path, f"has captions in several formats; choose the format {choices}"
        )
    used = {*beside, *found[kinds[0]]}
    unread = [name for name in names if name not in used and not _NO_CAPTIONS.search(name)]
    source.file.skip("files that may hold captions", unread)
    if kinds[0] == "beside":
        return _read_beside(source, beside)
    if kinds[0] == "metadata":
        return _read_metadata(source, found["metadata"], read_file)
    return _read_shards(replace(source, format=kinds[0]), found[kinds[0]], read_file)


def splits_of(paths: list[str]) -> list[str | None]:
    """The split that each path's folders name, or else that most of the files' names do."""
    for in_folder in (True, False):
        parts = (path.rpartition("/")[0 if in_folder else 2] for path in paths)
        words = [found and found[1] for found in map(_SPLIT.search, parts)]
        if sum(map(bool, words)) > (0 if in_folder else len(words) / 2):
            return [split_name(re.sub("^eval.*", "test", word or "unlisted")) for word in words]
    return [None] * len(paths)


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _kind(folder: Path, name: str) -> str:
    """Arrow ignores names that start with "_", and Hive's Parquet files have no extension."""
    if (last := name.rpartition("/")[2]) in METADATA or "/_" in f"/{name}":
        return "metadata" * (last in METADATA)
    if (format := format_by_name(last)) or not (folder / name).is_file():
        return format or ""
    with open(folder / name, "rb") as file:
        return "parquet" * (file.read(4) == b"PAR1")


def _files_below(folder: Path) -> list[str]:
    """The relative paths of the files that aren't hidden, each folder's before its subfolders'."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        inside = Path(parent).relative_to(folder)
        found += [(inside / name).as_posix() for name in sorted(names) if name[0] != "."]
    return found


def _refuse(error: OSError) -> None:
    raise InputError(error.filename, f"can't be read: {error.strerror}")


def _read_metadata(source: Source, names: list[str], read_file: _Reader) -> Iterator[Caption]:
    """Where two files describe a photo, the one nearer to it counts."""
    folders = [name[: name.rindex("metadata")] for name in names]
    if len(set(folders)) < len(names):
        raise InputError(source.path, "has two metadata files in one folder; name one of them")
    found, nearest = [], {}
    source = replace(source, format=None, needs_images=True)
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
    above = {place for name in names for place in (source.path.resolve() / name).parents}
    for place, log in product(above, _LOGS):
        if any(place.glob(log)):
            cause = f"is in a {_LOGS[log]} table, and only its log knows which files are live"
            raise InputError(source.path, f"{cause}; export the table as plain Parquet")
    for name, split, fields in zip(names, splits_of(names), partitions_of(source, names)):
        for caption in read_file(replace(source, path=source.path / name, partition=fields)):
            caption.split = caption.split or split
            yield caption
