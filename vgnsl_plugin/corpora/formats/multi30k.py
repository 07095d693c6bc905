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
    for path in _splits(source) if source.path.is_dir() else [source.path]:
        yield from _read_split(path, source)


def _splits(source: Source) -> list[Path]:
    path, language = source.path, source.language
    kinds = {None: ("tok", "raw"), True: ("tok",), False: ("raw",)}[source.tokenized]
    languages = set()
    for kind in kinds:
        files = [
            (p, name) for p in sorted(path.glob(f"{kind}/*")) if (name := _NAME.fullmatch(p.name))
        ]
        languages |= {name["language"] for _, name in files}
        by_split = {name["split"]: p for p, name in files if name["language"] == language}
        if by_split:
            return list(by_split.values())
    cause = f"has no {language!r} captions in {' or '.join(kinds)}/"
    raise InputError(path, f"{cause}; its languages are {', '.join(sorted(languages)) or 'none'}")


def _image_list(path: Path, split: str) -> Path | None:
    folder = path.absolute().parent.parent / "image_splits"
    lists = [folder / f"{split}.txt", folder / f"{split}_images.txt"]
    return next(filter(Path.exists, lists), None)


def _read_split(path: Path, source: Source) -> Iterator[Caption]:
    name = _NAME.fullmatch(path.name)
    if not name:
        raise InputError(path, "is not named like Multi30K's val.de.gz or val.lc.norm.tok.de")
    columns = {path: read_lines(path, source.encoding)}
    if name["number"]:
        before, after = path.name[: name.start("number")], path.name[name.end("number") :]
        parallel = sorted(path.parent.glob(f"{before}[0-9]{after}"))
        columns = {other: read_lines(other, source.encoding) for other in parallel}
    listing = _image_list(path, name["split"])
    names = read_names(listing, source.encoding) if listing else []
    count = len(names) or max(map(_filled_length, columns.values()))
    for other, lines in columns.items():
        if not _filled_length(lines) <= count <= len(lines):
            expected = f"{listing} names {count} images" if listing else f"its fellows have {count}"
            raise InputError(other, f"has {_filled_length(lines)} captions, but {expected}")
    source.file.tokenized, source.file.language = bool(name["tok"]), name["language"]
    split = split_name(name["split"])
    for line, texts in zip(range(1, count + 1), zip(*columns.values())):
        image = names[line - 1] if names else None
        for item, text in enumerate(texts):
            yield Caption(text, line, image, split, image or line, item if texts[1:] else None)


def _filled_length(lines: list[str]) -> int:
    return next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0)
