"""Text files, whole or as a stream of lines: composed (NFC), and with "\\n" line ends."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

from vgnsl_plugin.files import limits
from vgnsl_plugin.files.decoding import decoded
from vgnsl_plugin.files.errors import InputError, PathLike


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The text of a file ("-" is standard input), which may be compressed."""
    blocks, size = [], 0
    for block in _blocks(path, encoding):
        blocks.append(block)
        if (size := size + len(block)) > limits.MAX_TEXT_LENGTH:
            cause = f"holds more than the limit of {limits.MAX_TEXT_LENGTH:,} characters"
            raise InputError(path, cause)
    return _tidy("".join(blocks))


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    """Every line, blank ones included. Only line ends split, unlike in `str.splitlines`."""
    return split_lines(read_text(path, encoding), path)


def stream_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """Like `read_lines`, in constant memory."""
    return chain.from_iterable(line_batches(path, encoding))


def line_batches(
    path: PathLike, encoding: str | None = None, *, strict: bool = True, verbatim: bool = False
) -> Iterator[list[str]]:
    """The lines in batches of about 128 kB; from a pipe, those that have arrived so far.

    `verbatim` lines are not composed, and keep the "\\r" of a "\\r\\n". Unless `strict`, bytes
    that can't be decoded become a surrogate instead of an error.
    """
    tidy = _tidy_line_ends if verbatim else _tidy
    rest, count = "", 0
    for block in _blocks(path, encoding, strict):
        lines = split_lines(tidy(rest + block) + "\n", path, count + 1)
        rest = lines.pop()
        count += len(lines)
        if lines:
            yield lines
    if rest:
        yield [rest]


def split_lines(text: str, source: PathLike, first_line: int = 1) -> list[str]:
    lines = text.split("\n")
    if max(map(len, lines)) > limits.MAX_LINE_LENGTH:
        index = next(n for n, line in enumerate(lines) if len(line) > limits.MAX_LINE_LENGTH)
        cause = f"the line is longer than the limit of {limits.MAX_LINE_LENGTH:,} characters"
        raise InputError(source, cause, first_line + index)
    return lines if lines[-1] else lines[:-1]


def _blocks(path: PathLike, encoding: str | None, strict: bool = True) -> Iterator[str]:
    """Blocks that don't end within a line end, and lack the last Ctrl-Z of Windows' `copy`."""
    held = ""
    for block in decoded(path, encoding, strict):
        text = held + block
        settled = text.rstrip("\r\x1a\ufeff")
        held = text[len(settled) :]
        yield settled
    yield held.removesuffix("\x1a")


def _tidy(text: str) -> str:
    text = text.replace("\ufeff", "")  # joined files have byte-order marks inside
    # \r\r\n is one line end that was converted twice.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def _tidy_line_ends(text: str) -> str:
    return re.sub(r"\r(?!\r?\n)", "\n", text).replace("\n\ufeff", "\n").removeprefix("\ufeff")
