"""A caption file with the user's options. It is read once, so it may be a pipe."""

import io
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.files.text_files import joined, text_blocks

HEAD = 50
"""The number of lines or records from which a file's layout is told."""
_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\n|\r)|[^\r\n]+")
_BY_EXTENSION = {
    "csv": "table",
    "tsv": "table",
    "json": "jsonl",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
}
_BY_EXTENSION |= {"parquet": "parquet", "tar": "tar", "tgz": "tar"}
_BY_EXTENSION |= {"trees": "trees", "mrg": "trees", "ptb": "trees"}
_COMPRESSED = ("gz", "gzip", "bz2", "xz", "zip", "snappy", "zst", "zstd", "lz4")


def format_by_name(name: str) -> str | None:
    """The format that a file's extension stands for, as "tar" for `a.TAR.xz`."""
    suffixes = [suffix for suffix in name.lower().split(".")[1:] if suffix not in _COMPRESSED]
    return _BY_EXTENSION.get(suffixes[-1]) if suffixes else None


@dataclass
class Source:
    """The options are those of the command line. Reading notes what it learns in `file`.

    Unless `needs_images`, a table's images are not read, so doubt about them is no error.
    """

    path: Path
    format: str | None = None
    caption_column: str | None = None
    image_column: str | None = None
    id_column: str | None = None
    language: str = "en"
    tokenized: bool | None = None
    encoding: str | None = None
    needs_images: bool = True
    other_columns: tuple[str, ...] = ()  # that the caller reads itself, so they aren't left out
    partition: dict[str, Any] = field(default_factory=dict)  # the columns that its path gives
    # The files of a folder share these two.
    file: CaptionFile = None  # type: ignore[assignment]
    row_numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def __post_init__(self) -> None:
        self.file = self.file or CaptionFile(self.path, "", encoding=self.encoding)
        told = (self.caption_column, self.image_column, self.id_column)
        self.named_columns = [name for name in told if name]
        self.is_pipe = not (self.path.is_file() or self.path.is_dir())
        self.lines_arrived = 0
        self._blocks = text_blocks(self.path, self.encoding)
        self._waiting: deque[str] = deque()

    def head(self, least: int = HEAD) -> list[str]:
        """Up to `HEAD` first lines, without their ends. A pipe is awaited for `least` of them."""
        while len(self._waiting) < least and self._read_block():
            pass
        return [line.rstrip("\r\n").lstrip("\ufeff") for line in islice(self._waiting, HEAD)]

    def lines(self) -> Iterator[str]:
        """Every line as written, with its end."""
        while self._waiting or self._read_block():
            yield self._waiting.popleft()

    def rest(self, start: str) -> str:
        """`start`, and then all the text that `lines` has not yet given."""
        waiting, self._waiting = self._waiting, deque()
        return joined(chain([start], waiting, self._blocks), self.path)

    def _read_block(self) -> bool:
        block = next(self._blocks, "")
        is_odd = len(block) > 1 << 20 or "\r\r\n" in block  # StringIO takes 4 bytes a character
        lines = _LINE.findall(block) if is_odd else list(io.StringIO(block, newline=""))
        self._waiting += lines
        self.lines_arrived += len(lines)
        return bool(lines)
