"""Text files, whole or as a stream. They may be compressed, and "-" is standard input."""

import codecs
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

from vgnsl_plugin.files import limits
from vgnsl_plugin.files.errors import InputError, PathLike
from vgnsl_plugin.files.opening import opened

_BLOCK = 1 << 17
_ADVICE = "if it is undamaged text, name its encoding with --encoding (`encoding`), such as cp1252"
_LINE_END = re.compile("\r\r\n|\r\n|\r")  # the first was converted for Windows twice


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The text of a file, composed (NFC) and with "\\n" line ends."""
    return tidy(joined(text_blocks(path, encoding), path))


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    """Every line, blank ones included. Only line ends split, unlike in `str.splitlines`."""
    text = read_text(path, encoding)
    return text.removesuffix("\n").split("\n") if text else []


def stream_lines(path: PathLike, encoding: str | None = None, strict: bool = True) -> Iterator[str]:
    """Like `read_lines`, in constant memory. Unless `strict`, undecodable bytes become U+FFFD."""
    for block in filter(None, map(tidy, text_blocks(path, encoding, strict))):
        yield from block.removesuffix("\n").split("\n")


def text_blocks(path: PathLike, encoding: str | None = None, strict: bool = True) -> Iterator[str]:
    """The text as written, in blocks of whole lines. From a pipe, a block is what has arrived."""
    with opened(path) as file:
        read = file.read if file.seekable() else file.read1
        yield from decoded(iter(lambda: read(_BLOCK), b""), path, encoding, strict)


def decoded(
    chunks: Iterator[bytes], source: PathLike, encoding: str | None, strict: bool = True
) -> Iterator[str]:
    """Blocks of whole lines: in the encoding of a byte-order mark, else `encoding`, else UTF-8."""
    first = next(chunks, b"")
    marked = json.detect_encoding(first)
    encoding = marked if marked in ("utf-8-sig", "utf-16", "utf-32") else encoding or "utf-8"
    line, limit, partial = 1, 0, list[str]()
    try:
        "".encode(encoding)  # refuses codecs that aren't for text, such as hex
        errors = "strict" if strict else "replace"
        for text in codecs.iterdecode(chain([first], chunks), encoding, errors):
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(source, f"has a NUL character; {_ADVICE}", line)
            is_json = not limit and text.lstrip().startswith(("{", "["))  # often one long line
            limit = limit or (_most_text(source) if is_json else limits.MAX_LINE_LENGTH)
            if sum(map(len, partial)) + len(re.split("[\r\n]", text, maxsplit=1)[0]) > limit:
                cause = f"the line is longer than the limit of {limit:,} characters"
                raise InputError(source, cause, line)
            # A final "\r" may be the first half of a line end, so it waits for the next chunk.
            if end := max(text.rfind("\n"), text.rstrip("\r").rfind("\r")) + 1:
                yield (block := "".join([*partial, text[:end]]))
                line += block.count("\n") or block.count("\r")
                partial.clear()
            partial.append(text[end:])
    except LookupError:
        raise InputError(source, f"there is no text encoding {encoding!r}") from None
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(source, f"is not {encoding} text; {_ADVICE}", line) from None
    if last := "".join(partial).removesuffix("\x1a"):  # Windows' `copy` appends a Ctrl-Z
        yield last


def joined(pieces: Iterable[str], source: PathLike) -> str:
    """The pieces of a file as one string, unless it would pass the limit."""
    kept, size, limit = [], 0, _most_text(source)
    for piece in pieces:
        kept.append(piece)
        if (size := size + len(piece)) > limit:
            raise InputError(source, f"holds more than the limit of {limit:,} characters")
    return "".join(kept)


def _most_text(path: PathLike) -> int:
    size = os.path.getsize(path) if os.path.isfile(path) else limits.MAX_TEXT_LENGTH
    return min(limits.MAX_TEXT_LENGTH, (1 << 25) + limits.MAX_EXPANSION * size)


def tidy(text: str) -> str:
    """Composed (NFC), with "\\n" line ends, and without the byte-order marks of joined files."""
    return unicodedata.normalize("NFC", _LINE_END.sub("\n", text.replace("\ufeff", "")))
