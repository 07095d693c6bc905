"""The objects of many captions with their places in a folder's photos, one row an object."""

import logging
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.names import match_names
from vgnsl_plugin.files import InputError
from vgnsl_plugin.grounding.locating import Locator
from vgnsl_plugin.photos.opening import files_below
from vgnsl_plugin.tables import find_objects, objects

logger = logging.getLogger(__name__)

PLACES = {"point": list[float], "box": list[float], "score": float}
SCHEMA = objects.SCHEMA | PLACES


class FolderLocator:
    """Encodes each photo once, however far apart its captions are.

    Its regions wait in a temporary file. `failures` has the cause for each photo that has none.
    """

    def __init__(self, locator: Locator, folder: Path) -> None:
        self._locator, self._folder, self._files = locator, folder, files_below(folder)
        locator.encoder  # noqa: B018 (if it can't be loaded, no photo is to blame)
        self._store = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[Path, int] = {}
        self.failures: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._offsets)

    def columns(self, texts: list[str], images: list[str | None]) -> dict[str, Any]:
        """What `find_objects` returns, and the `PLACES`, which are None without a usable photo."""
        if not self._offsets and not any(images) and any(texts):
            cause = "name no photos; give a table with their names, and --image-column if need be"
            raise InputError("the captions", cause)
        columns: dict[str, Any] = dict(find_objects(texts))
        columns |= {name: [None] * len(columns["id"]) for name in PLACES}
        rows_of = defaultdict(list)
        for row, index in enumerate(columns["id"].tolist()):
            rows_of[index].append(row)
        files = match_names(filter(None, images), self._files, self._folder)
        for index, rows in rows_of.items():
            name = images[index] or "(a caption without an image name)"
            if (grid := self._grid(name, files.get(name))) is None:
                continue
            spans = zip(columns["start"][rows], columns["end"][rows])
            for row, found in zip(rows, self._locator.in_grid(grid, texts[index], spans)):
                for key in PLACES if found.point else ():
                    columns[key][row] = np.round(getattr(found, key), 4).tolist()
        return columns

    def _grid(self, name: str, file: str | None) -> np.ndarray | None:
        if name in self.failures:
            return None
        try:
            if file is None:
                raise InputError(name, "no such photo")
            if (path := self._files[file]) not in self._offsets:
                grid = self._locator.encode(path)
                self._offsets[path] = self._store.seek(0, 2)
                np.save(self._store, grid.astype(np.float16))
        except InputError as error:
            logger.warning(f"{self._folder}: {name}: {error.cause}")
            self.failures[name] = error.cause
            return None
        self._store.seek(self._offsets[path])
        return np.load(self._store).astype(np.float32)
