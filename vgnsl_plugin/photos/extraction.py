"""Encoding many photos, so that an interrupted run loses only a few seconds."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from tqdm import tqdm

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.photos.opening import find_photos

if TYPE_CHECKING:
    from vgnsl_plugin.encoders.encoder import Encoder

_BATCHES_IN_A_PART = 4


class Photos:
    """The photos below a folder. `options` are those of the `Encoder`, which is loaded late."""

    lack = "no such photo"

    def __init__(self, folder: Path, **options: Any) -> None:
        self.place, self._options = str(folder), options

    def find(self, file: CaptionFile) -> set[str]:
        """Those of the captions' images that have a photo."""
        self._paths = find_photos(file, self.place)
        return set(self._paths)

    def features(self, names: list[str], work: Path) -> tuple["StoredRows", dict[int, str]]:
        """What `extract` returns for these images. Sets `description`, for the record."""
        from vgnsl_plugin.encoders.encoder import Encoder

        encoder = Encoder(**self._options)
        self.description = encoder.describe()
        return extract([self._paths[name] for name in names], encoder, work)


class StoredRows:
    """Each photo's features, read a part at a time, since all the regions may not fit in memory."""

    def __init__(self, parts: list[Path], rows_in_a_part: int) -> None:
        self._parts, self._rows_in_a_part = parts, rows_in_a_part
        self._loaded: dict[int, np.ndarray] = {}

    def __getitem__(self, row: int) -> np.ndarray:
        part, place = divmod(row, self._rows_in_a_part)
        if part not in self._loaded:
            with np.load(self._parts[part]) as saved:
                self._loaded = {part: saved["features"]}
        return self._loaded[part][place]


def extract(
    photos: list[Path], encoder: "Encoder", work: Path
) -> tuple[StoredRows, dict[int, str]]:
    """A float16 row for each photo, and why any failed.

    Finished parts are kept in `work`, each named by a hash of its photos and the encoder. A later
    run reuses those whose hash is unchanged.
    """
    step = encoder.batch_size * _BATCHES_IN_A_PART
    parts = []
    failures: dict[int, str] = {}
    with tqdm(desc="encoding", total=len(photos), unit="photo", mininterval=1) as bar:
        for start in range(0, len(photos), step):
            some = photos[start : start + step]
            facts = json.dumps([encoder.describe(), step, [_state(photo) for photo in some]])
            parts.append(work / f"{hashlib.sha256(facts.encode()).hexdigest()[:32]}.npz")
            causes = _ensure_part(parts[-1], some, encoder)
            failures |= {start + row: cause for row, cause in causes.items()}
            bar.update(len(some))
    return StoredRows(parts, step), failures


def _ensure_part(part: Path, photos: list[Path], encoder: "Encoder") -> dict[int, str]:
    """Encode these photos unless `part` holds them, and return why any failed."""
    with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), np.load(part) as saved:
        saved["features"]  # reading it verifies its checksum
        return dict(zip(saved["failed"].tolist(), saved["causes"].tolist()))
    features, failed = encoder.encode_files(photos)
    if not (np.abs(features) <= np.finfo(np.float16).max).all():
        cause = "gives NaN or huge features; its weights are damaged or untrained"
        raise InputError(f"encoder {encoder.name!r}", cause)
    features = features.astype(np.float16)
    with replacing(part) as partial, partial.open("wb") as file:
        np.savez(file, features=features, failed=[*failed], causes=[*failed.values()])
    return failed


def _state(photo: Path) -> tuple[object, ...]:
    with suppress(OSError):
        status = photo.stat()
        return str(photo.absolute()), status.st_size, status.st_mtime_ns, status.st_mode
    return (str(photo),)
