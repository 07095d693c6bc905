"""Encoding many photos, so that an interrupted run loses only a few seconds."""

import hashlib
import json
import zipfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

    def features(self, names: list[str], work: Path) -> tuple[np.ndarray, dict[int, str]]:
        """What `extract` returns for these images. Sets `description`, for the record."""
        from vgnsl_plugin.encoders.encoder import Encoder

        encoder = Encoder(**self._options)
        self.description = encoder.describe()
        return extract([self._paths[name] for name in names], encoder, work)


def extract(
    photos: list[Path], encoder: "Encoder", work: Path
) -> tuple[np.ndarray, dict[int, str]]:
    """A float16 row for each photo, and why any failed.

    Finished parts are kept in `work`, each named by a hash of its photos and the encoder. A later
    run reuses those whose hash is unchanged.
    """
    size = encoder.batch_size
    step = size * _BATCHES_IN_A_PART
    features = np.zeros((len(photos), encoder.width), np.float16)
    failures: dict[int, str] = {}
    pending: dict[Path, range] = {}
    for start in range(0, len(photos), step):
        rows = range(start, min(start + step, len(photos)))
        part = work / f"{_fingerprint(photos[start : rows.stop], encoder)}-{start}.npz"
        try:
            with np.load(part) as saved:
                features[rows] = saved["features"]
                failures |= zip(saved["failed"].tolist(), saved["causes"].tolist())
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
            pending[part] = rows

    starts = [start for rows in pending.values() for start in rows[::size]]
    results = zip(starts, encoder.encode_batches(photos[start : start + size] for start in starts))
    done = len(photos) - sum(map(len, pending.values()))
    with tqdm(desc="encoding", total=len(photos), initial=done, unit="photo", mininterval=1) as bar:
        for part, rows in pending.items():
            failed: dict[int, str] = {}
            for start, (batch, causes) in islice(results, len(rows[::size])):
                if not (np.abs(batch) <= np.finfo(np.float16).max).all():
                    cause = "gives NaN or huge features; its weights are damaged or untrained"
                    raise InputError(f"encoder {encoder.name!r}", cause)
                features[start : start + size] = batch
                failed |= {start + index: cause for index, cause in causes.items()}
                bar.update(len(batch))
            with replacing(part) as partial, partial.open("wb") as file:
                np.savez(file, features=features[rows], failed=[*failed], causes=[*failed.values()])
            failures |= failed
    return features, failures


def _fingerprint(photos: list[Path], encoder: "Encoder") -> str:
    facts = [encoder.describe(), encoder.batch_size, [_state(photo) for photo in photos]]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


def _state(photo: Path) -> tuple[object, ...]:
    with suppress(OSError):
        status = photo.stat()
        return str(photo.absolute()), status.st_size, status.st_mtime_ns, status.st_mode
    return (str(photo),)
