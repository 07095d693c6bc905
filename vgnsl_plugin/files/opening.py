"""The bytes of a file or of standard input, decompressed."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from vgnsl_plugin.files.errors import InputError, PathLike

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
ZIP_START = b"PK\3\4"

# By content, because a pipe has no extension.
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d(1AY|\x17rE)": bz2, b"\xfd7zXZ": lzma}
_ARROW_CODECS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}


def decompressed(file: Any) -> AbstractContextManager[Any]:
    """A buffered file's bytes, decompressed if they start as compressed bytes do."""
    for start, module in _COMPRESSIONS.items():
        if re.match(start, file.peek(10)):
            return module.open(file)
    if codec := _ARROW_CODECS.get(file.peek(4)[:4]):
        from pyarrow import CompressedInputStream

        return io.BufferedReader(CompressedInputStream(file, codec))
    return nullcontext(file)


@contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """The file ("-" is standard input). Failures while it is read become InputError too."""
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if os.fspath(path) == "-" else None
            file = file or stack.enter_context(open(path, "rb"))
            file = file if hasattr(file, "peek") else io.BufferedReader(file)
            if file.peek(10).startswith(ZIP_START):
                archive = zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read()))
                file = stack.enter_context(_only_member(archive, path))
            yield stack.enter_context(decompressed(file))
    except READ_ERRORS as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(path, f"can't be read: {reason}") from None
        raise InputError(path, f"is damaged or cut short: {error}") from None


def _only_member(archive: zipfile.ZipFile, path: PathLike) -> Any:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if "[Content_Types].xml" in names or "content.xml" in names:
        raise InputError(path, "is a spreadsheet or a document; save it as CSV or plain text")
    if len(names) != 1:
        cause = f"is a zip of {len(names)} files ({', '.join(names[:5])}); unpack the one to read"
        raise InputError(path, cause)
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a compression method that Python lacks
        raise InputError(path, f"can't be unpacked: {error}") from None
