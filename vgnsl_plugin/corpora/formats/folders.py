"""Folders: Hugging Face's image folders, a text file beside each photo, and shards."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from vgnsl_plugin.corpora.captions import Caption, split_name
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import clean_name, is_photo_name
from vgnsl_plugin.files import InputError, read_lines

METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")

# Hugging Face's rule: one of these words, set off by digits or by any of "-._ ". Spark adds "=".
_SPLIT = re.compile(
    r"(?<![^-._ 0-9/=])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)"
    r"(?![^-._ 0-9/])"
)

_Reader = Callable[[Source], Iterator[Caption]]


def read(source: Source, read_file: _Reader) -> Iterator[Caption]:
    """The captions of a folder and its subfolders, with images named from the top."""
    names = _files_below(source.path)
    if metadata := [name for name in names if name.rpartition("/")[2] in METADATA]:
        return _read_metadata(source, metadata, read_file)
    texts = {name.rpartition(".")[0]: name for name in names if name.endswith((".caption", ".txt"))}
    photos = filter(is_photo_name, names)
    beside = {name: texts.get(name) or texts.get(name.rpartition(".")[0]) for name in photos}
    if any(beside.values()):
        return _read_beside(source, beside)
    names = [name for name in names if "/_" not in f"/{name}"]  # such as Spark's _temporary/
    for extensions in (".parquet",), (".tar", ".tar.gz", ".tgz"):
        if shards := [name for name in names if name.endswith(extensions)]:
            return _read_shards(source, shards, read_file)
    cause = "is a folder with no metadata.jsonl, shards or text file beside each photo"
    raise InputError(source.path, f"{cause}; name the caption file")


def splits_of(paths: list[str]) -> list[str | None]:
    """The split that each path's folders name, or else that most of the files' names do."""
    for in_folder in (True, False):
        parts = (path.rpartition("/")[0 if in_folder else 2] for path in paths)
        words = [found and found[1] for found in map(_SPLIT.search, parts)]
        if sum(map(bool, words)) > (0 if in_folder else len(words) / 2):
            return [split_name(re.sub("^eval.*", "test", word or "unlisted")) for word in words]
    return [None] * len(paths)


def _files_below(folder: Path) -> list[str]:
    """The relative paths of the files that aren't hidden, each folder's before its subfolders'."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        inside = Path(parent).relative_to(folder)
        found += [(inside / name).as_posix() for name in sorted(names) if name[0] != "."]
    return found


def _read_metadata(source: Source, names: list[str], read_file: _Reader) -> Iterator[Caption]:
    """Where two files describe a photo, the one nearer to it counts."""
    folders = [name[: name.rindex("metadata")] for name in names]
    if len(set(folders)) < len(names):
        raise InputError(source.path, "has two metadata files in one folder; name one of them")
    found, nearest = [], {}
    source = replace(source, needs_images=True)
    for name, folder in zip(names, folders):
        for caption in read_file(replace(source, path=source.path / name)):
            if caption.id == caption.image:
                caption.id = caption.id and folder + caption.id
            caption.image = caption.image and folder + clean_name(caption.image, name)
            found.append((folder, caption))
            nearest[caption.image] = folder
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
    for name, split in zip(names, splits_of(names)):
        for caption in read_file(replace(source, path=source.path / name)):
            caption.split = caption.split or split
            yield caption
