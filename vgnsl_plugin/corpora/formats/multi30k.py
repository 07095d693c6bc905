"""Multi30K as published: `raw/` and `tok/` caption files, aligned with `image_splits/`."""

import re
from collections.abc import Iterator
from pathlib import Path

from vgnsl_plugin.corpora.captions import Caption, split_name
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import read_names
from vgnsl_plugin.files import InputError, read_lines

_NAME = re.compile(
    r"(?P<split>\w+)(?P<tok>\.lc\.norm\.tok)?(\.(?P<number>\d))?\.(?P<language>(?!gz)[a-z]{2})(\.gz)?"
)


def holds(source: Source) -> bool:
    """Whether the path is a task's folder, or is named and placed like one of its files."""
    name = _NAME.fullmatch(source.path.name)
    is_file = name and (name["tok"] or _image_list(source.path, name["split"]))
    return bool(is_file) or (source.path / "image_splits").is_dir()


def read(source: Source) -> Iterator[Caption]:
    """A file, together with its parallel files in task 2; or every split of a task's folder."""
    paths = _splits(source) if source.path.is_dir() else [source.path]
    return (caption for path in paths for caption in _read_split(path, source))


def _splits(source: Source) -> list[Path]:
    kinds = {None: ("tok", "raw"), True: ("tok",), False: ("raw",)}[source.tokenized]
    paths = (path for kind in kinds for path in sorted(source.path.glob(f"{kind}/*")))
    names = {path: name for path in paths if (name := _NAME.fullmatch(path.name))}
    if own := [path for path in names if names[path]["language"] == source.language]:
        return list({names[p]["split"]: p for p in own if p.parent == own[0].parent}.values())
    languages = ", ".join(sorted({name["language"] for name in names.values()})) or "none"
    cause = f"has no {source.language!r} captions in {' or '.join(kinds)}/"
    raise InputError(source.path, f"{cause}; its languages are {languages}")


def _image_list(path: Path, split: str) -> Path | None:
    folder = path.absolute().parent.parent / "image_splits"
    lists = [folder / f"{split}.txt", folder / f"{split}_images.txt"]
    return next(filter(Path.exists, lists), None)


def _read_split(path: Path, source: Source) -> Iterator[Caption]:
    if not (name := _NAME.fullmatch(path.name)):
        raise InputError(path, "is not named like Multi30K's val.de.gz or val.lc.norm.tok.de")
    pattern = re.sub(r"\.\d\.", ".[0-9].", path.name)
    parallel = sorted(path.parent.glob(pattern)) if name["number"] else []
    columns = {other: read_lines(other, source.encoding) for other in parallel or [path]}
    listing = _image_list(path, name["split"])
    names = read_names(listing, source.encoding) if listing else []
    count = len(names) or max(map(_filled_length, columns.values()))
    for other, lines in columns.items():
        if not _filled_length(lines) <= count <= len(lines):
            expected = f"{listing} names {count} images" if listing else f"its fellows have {count}"
            raise InputError(other, f"has {_filled_length(lines)} captions, but {expected}")
    source.file.tokenized, source.file.language = bool(name["tok"]), name["language"]
    for line, texts in zip(range(1, count + 1), zip(*columns.values())):
        image, split = names[line - 1] if names else None, split_name(name["split"])
        for item, text in enumerate(texts):
            yield Caption(text, line, image, split, image or line, item if texts[1:] else None)


def _filled_length(lines: list[str]) -> int:
    return next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
