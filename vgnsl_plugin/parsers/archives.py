"""Reading files by name from a folder or an archive, without extracting anything."""

import tarfile
import zipfile
from collections.abc import Collection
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
            if file.peek(10).startswith(ZIP_START):
                return _from_zip(file, names, path)
            files, total = {}, 0
            with decompressed(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
                for member in archive:
                    name, total = PurePosixPath(member.name), total + member.size
                    _check_size(path, member.name, total)
                    if name.name in names and member.isfile():
                        files[name] = archive.extractfile(member).read()  # type: ignore[union-attr]
                while stream.read(1 << 20):  # gzip checks its checksum only at the very end
                    pass
            return files
    except (*READ_ERRORS, tarfile.TarError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(path, f"can't be read: {reason}") from None
        cause = f"is truncated, damaged or not a model.tar.gz archive ({error})"
        raise InputError(path, cause) from None


def _from_zip(file: Any, names: Collection[str], path: Path) -> dict[PurePosixPath, bytes]:
    with zipfile.ZipFile(file) as archive:
        members = {PurePosixPath(name.replace("\\", "/")): name for name in archive.namelist()}
        total = 0
        for member in archive.infolist():
            _check_size(path, member.filename, total := total + member.file_size)
        try:
            return {at: archive.read(name) for at, name in members.items() if at.name in names}
        except RuntimeError as error:  # a password, or a compression method that Python lacks
            raise InputError(path, f"can't be unpacked: {error}") from None


def _check_size(path: Path, member: str, total: int) -> None:
    if path.is_file() and total > _ALWAYS_ALLOWED + _MOST_GROWTH * path.stat().st_size:
        raise InputError(
            path,
            f"is too large to be a model: with {member} it unpacks to {total / 1e6:,.0f} MB. If "
            "you trust it, unpack it and name the folder",
        )
