"""The objects of many captions with their places in a folder's photos, one row an object."""

import logging
import sqlite3
from collections import Counter, defaultdict
from json import dumps, loads
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from vgnsl_plugin import __version__
from vgnsl_plugin.corpora.names import match_names
from vgnsl_plugin.files import InputError
from vgnsl_plugin.graphs import scene_graphs
from vgnsl_plugin.grounding.locating import objects_of, place, shown
from vgnsl_plugin.grounding.protocol import Locator
from vgnsl_plugin.photos.opening import files_below
from vgnsl_plugin.tables import find_objects, objects
from vgnsl_plugin.trees.layout import visible

logger = logging.getLogger(__name__)

_PLACES = {"point": list[float], "box": list[float], "score": float}
_PLACES |= {"boxes": list[list[float]], "found": bool, "entity": int}
_ADDED = _PLACES | {"image": str, "width": int, "height": int}
SCHEMA = objects.SCHEMA | _ADDED


class Album:
    """The photos of a table's `captions`, each a photo's name and a text, with what was found.

    `files` has each name's path from the `folder`, `texts` each such file's captions, and
    `failures` the cause for each unusable one. The results wait in the SQLite file `journal`, and
    a later run reuses those that have the same photo, caption and `settings`.
    """

    def __init__(
        self, captions: list[tuple[str, str]], folder: Path, journal: Path, settings: Any
    ) -> None:
        self.folder, self.paths = folder, files_below(folder)
        self.files = _match([name for name, _ in captions if name], self.paths, folder)
        self.texts: dict[str, list[str]] = defaultdict(list)
        for name, text in captions:
            self.texts[self.files.get(name, name)].append(text)
        self.failures: dict[str, str] = {}
        self.outcomes: Counter[bool] = Counter()  # of the objects that were looked for
        self._settings, self._keys = [__version__, settings], dict[str, str]()
        self.journal = sqlite3.connect(journal)
        self.journal.execute("CREATE TABLE IF NOT EXISTS v1 (key TEXT PRIMARY KEY, result TEXT)")

    def look_at(self, file: str, locator: Locator, threshold: float | None) -> None:
        """Find the objects of all the captions of one photo, which is encoded at most once."""
        try:
            if not (path := self.paths.get(file)) or not path.exists():
                raise InputError(file, "no such photo")
            self._keys[file] = dumps([self._settings, str(path.resolve()), path.stat().st_mtime])
            new = [text for text in dict.fromkeys(self.texts[file]) if not self.result(file, text)]
            photo: Any = new and shown(path)
        except InputError as error:
            self.failures[file] = error.cause
            logger.warning(visible(f"{self.folder}: {file or '(no name)'}: {error.cause}"))
            return
        encoded = new and locator.encode(photo)
        with self.journal:
            for graph, text in zip(scene_graphs(new), new):
                found = place(locator, encoded, graph, objects_of(text, locator), threshold)
                rows = [{k: _rounded(v) for k, v in vars(f).items() if k != "heat"} for f in found]
                entry = self._keys[file] + dumps(text), dumps([photo.info["full_size"], rows])
                self.journal.execute("INSERT INTO v1 VALUES (?, ?)", entry)
        for _, rows in (self.result(file, text) for text in self.texts[file]):
            self.outcomes.update(row["found"] for row in rows if row["score"] is not None)

    def result(self, name: str, text: str) -> Any:
        """The photo's (width, height) and the fields of each object's `Location`, or None."""
        key = self._keys.get(self.files.get(name, name), "") + dumps(text)
        stored = self.journal.execute("SELECT result FROM v1 WHERE key = ?", [key]).fetchone()
        return stored and loads(stored[0])

    def columns(self, texts: list[str], images: list[str | None]) -> dict[str, Any]:
        """What `find_objects` returns, then the places, which are null without a usable photo."""
        columns, added = find_objects(texts), []
        for index, start in zip(columns["id"].tolist(), columns["start"].tolist()):
            size, rows = self.result(images[index] or "", texts[index]) or ((), ())
            own: dict[str, Any] = next((row for row in rows if row["start"] == start), {})
            added.append(own | {"image": images[index]} | dict(zip(("width", "height"), size)))
        return columns | {key: [row.get(key) for row in added] for key in _ADDED}


def _match(names: list[str], present: dict[str, Path], folder: Path) -> dict[str, str]:
    if not names:
        cause = "name no photos; give a table with their names, and --image-column if need be"
        raise InputError("the captions", cause)
    files = match_names(names, present, folder)
    # A name that fits a photo only when it is matched alone has a rival in another folder.
    left = {PurePosixPath(name).name: name for name in names if name not in files}
    for name, file in match_names(left.values(), present, folder).items():
        cause = f"{file} could be {name}, or the photo of that name in another folder of the table"
        raise InputError(folder, f"{cause}; give --images the folder that holds them all")
    if not files:
        raise InputError(folder, f"has none of the captions' photos, such as {names[0]}")
    return files


def _rounded(value: Any) -> Any:
    return np.round(value, 4).tolist() if isinstance(value, float | tuple) else value
