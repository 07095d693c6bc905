"""The folder that `prepare` writes. A half-written corpus never looks complete."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from numpy.lib import format as npy

from vgnsl_plugin.corpora import record
from vgnsl_plugin.files import InputError

_ENDINGS = ("caps.txt", "ids.txt", "ims.npy")


class Rows(NamedTuple):
    """The `chosen` rows of `features`, which are read only as they are written."""

    features: Any
    chosen: list[int]


@contextmanager
def working_in(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a folder for work in progress, which stays until the block has succeeded."""
    if folder.exists() and not folder.is_dir():
        raise InputError(folder, "exists and is not a folder")
    existing = [path for name in _ENDINGS for path in sorted(folder.glob(f"*_{name}"))]
    existing += folder.glob(record.NAME)
    if existing and not overwrite and not (folder / record.MOVING_IN).exists():
        cause = f"already has {existing[0].name}; add --overwrite to replace that corpus"
        raise InputError(folder, cause)
    work = folder / record.WORK_FOLDER
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(folder, "another `vgnsl prepare` is writing here") from None
    try:
        yield work
    except OSError as error:
        cause = f"can't be written: {error.strerror or error}. Run the same command to resume"
        raise InputError(folder, cause) from None
    finally:
        lock.release()
        if not any(path.name != "lock" for path in work.iterdir()):
            shutil.rmtree(work)
    shutil.rmtree(work, ignore_errors=True)


def split_files(
    split: str, captions: dict[str, list[list[str]]], features: Rows
) -> dict[str, str | Rows]:
    """A split's three files. Each caption has an id if images differ in their number of them."""
    ids = list(captions)
    # Empty captions at the very end would otherwise look like stray blank lines.
    if len(set(map(len, captions.values()))) > 1 or not captions[ids[-1]][-1]:
        ids = [name for name, group in captions.items() for _ in group]
    lines = (" ".join(tokens) for group in captions.values() for tokens in group)
    return {
        f"{split}_ims.npy": features,
        f"{split}_ids.txt": "".join(f"{name}\n" for name in ids),
        f"{split}_caps.txt": "".join(f"{line}\n" for line in lines),
    }


def publish(folder: Path, files: dict[str, str | Rows]) -> None:
    """Write everything aside, then move it in: `train_caps.txt` is removed first, added last."""
    work = folder / record.WORK_FOLDER
    for name, content in files.items():
        with (work / name).open("wb") as file:
            if isinstance(content, str):
                file.write(content.encode())
            else:
                shape = len(content.chosen), *content.features[0].shape
                header = {"descr": "<f2", "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(file, header)
                file.writelines(content.features[row].tobytes() for row in content.chosen)
            file.flush()
            os.fsync(file.fileno())
    old_splits = record.prepared_splits(folder)
    old = [p.name for p in folder.iterdir() if p.name.rpartition("_")[0] in old_splits]
    old = [name for name in old if name.endswith(_ENDINGS)]

    def lateness(name: str) -> tuple[bool, ...]:
        return name == "train_caps.txt", name.endswith("caps.txt"), name != record.NAME

    (folder / record.MOVING_IN).touch()
    for name in sorted({*old, *files}, key=lateness, reverse=True):
        (folder / name).unlink(missing_ok=True)
    for name in sorted(files, key=lateness):
        (work / name).replace(folder / name)
    (folder / record.MOVING_IN).unlink()
