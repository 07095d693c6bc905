"""Writing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vgnsl_plugin.files.errors import PathLike


class _WriteError(OSError):
    def __str__(self) -> str:
        return f"{self.filename}: can't be written: {self.strerror}"


@contextmanager
def writing(path: PathLike, *aliases: PathLike) -> Iterator[None]:
    """Make a failure to write name `path` and the cause. Errors about other files pass through."""
    try:
        yield
    except OSError as error:
        ours = error.filename is None or str(error.filename) in map(str, (path, *aliases))
        if not ours or isinstance(error, BrokenPipeError | ChildProcessError | _WriteError):
            raise
        # NumPy reports only how many bytes it wrote.
        cause = error.strerror or f"the disk may be full, or a quota reached ({error})"
        raise _WriteError(error.errno, cause, os.fspath(path)) from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds.

    An existing file keeps its permissions, and a symbolic link goes on pointing at it.
    """
    target = Path(os.path.realpath(path))
    if target.is_char_device() or target.is_fifo():  # such as /dev/null
        yield target
        return
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with writing(path, target, partial):
            if target.is_file():
                partial.touch(0o600)
            yield partial
            if target.is_file():
                shutil.copymode(target, partial)
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
