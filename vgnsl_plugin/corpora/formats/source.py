"""A caption file with the user's options. It is read once, so it may be a pipe."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain, count, islice
from pathlib import Path
from typing import Any

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.files.text_files import joined, text_blocks

HEAD = 50
"""The number of lines or records from which a file's layout is told."""
_LINE = re.compile(r"(?!\Z)[^\r\n]*(?:\r\r\n|\r\n?|\n|\Z)")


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
        """The first lines, fewer if they are long. A pipe is awaited for `least` of them."""
        while len(self._waiting) < least and self._read_block():
            pass
        short = sum(size < 1 << 16 for size in accumulate(map(len, islice(self._waiting, HEAD))))
        lines = islice(self._waiting, max(short, 10))
        return [line.rstrip("\r\n").lstrip("\ufeff") for line in lines]

    def lines(self) -> Iterator[str]:
        """Every line as written, with its end."""
        while self._waiting or self._read_block():
            yield self._waiting.popleft()

    def rest(self, start: str) -> str:
        """`start`, and then all the text that `lines` has not yet given."""
        waiting, self._waiting = self._waiting, deque()
        return joined(chain([start], waiting, self._blocks), self.path)

    def _read_block(self) -> bool:
        lines = _LINE.findall(next(self._blocks, ""))
        self._waiting += lines
        self.lines_arrived += len(lines)
        return bool(lines)
