"""Reading text files however they were saved, and writing files whole or not at all."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vgnsl_plugin.errors import InputError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike) -> str:
    """The text of a file ("-" is standard input), composed (NFC) and with "\\n" line ends."""
    try:
        data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(path, f"can't be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(path, "is not UTF-8", data.count(b"\n", 0, error.start) + 1) from None
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def read_lines(path: PathLike) -> list[str]:
    """Every line, blank ones included. Only line ends split, unlike in `str.splitlines`."""
    lines = read_text(path).split("\n")
    return lines if lines[-1] else lines[:-1]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
