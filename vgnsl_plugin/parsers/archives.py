"""Reading files by name from a folder or an archive, without extracting anything."""

import tarfile
import zipfile
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.opening import READ_ERRORS, ZIP_START, decompressed

# Real models unpack to under five times their size. Far more would only exhaust the memory.
_MOST_GROWTH, _ALWAYS_ALLOWED = 20, 32 << 20


def read_members(path: Path, names: Collection[str]) -> dict[PurePosixPath, bytes]:
    """The contents of the files with these names, from a folder or from anywhere in an archive."""
    try:
        if path.is_dir():
            found = (child for child in path.iterdir() if child.name in names)
            return {PurePosixPath(child.name): child.read_bytes() for child in found}
        with open(path, "rb") as file:
            files, total = {}, 0
            limit = _ALWAYS_ALLOWED + _MOST_GROWTH * path.stat().st_size
            for name, size, read in _members(file):
                if (total := total + size) > limit and path.is_file():
                    cause = f"is too large to be a model: with {name} it unpacks to"
                    advice = "If you trust it, unpack it and name the folder"
                    raise InputError(path, f"{cause} {total / 1e6:,.0f} MB. {advice}")
                if PurePosixPath(name).name in names:
                    files[PurePosixPath(name)] = read()
            return files
    except RuntimeError as error:  # a zip with a password, or a compression that Python lacks
        raise InputError(path, f"can't be unpacked: {error}") from None
    except (*READ_ERRORS, tarfile.TarError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(path, f"can't be read: {reason}") from None
        cause = f"is truncated, damaged or not a model.tar.gz archive ({error})"
        raise InputError(path, cause) from None


def _members(file: Any) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    """The name and unpacked size of each file in a zip or a tar, and a function that reads it."""
    if file.peek(10).startswith(ZIP_START):
        with zipfile.ZipFile(file) as zipped:
            for info in zipped.infolist():
                yield info.filename.replace("\\", "/"), info.file_size, partial(zipped.read, info)
        return
    with decompressed(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            yield member.name, member.size, archive.extractfile(member).read  # type: ignore[union-attr]
        while stream.read(1 << 20):  # gzip checks its checksum only at the very end
            pass
