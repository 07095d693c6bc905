"""Image features from COCO's object annotations, in place of photos and an encoder."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.captions import CaptionFile, sample
from vgnsl_plugin.corpora.names import clean_name, match_names
from vgnsl_plugin.files import InputError, PathLike, read_text

RELEASE_PREFIX = re.compile(r"(.*/)?COCO_[a-z]+\d{4}_")
_KEYS = {"images", "annotations", "categories", "id", "name", "file_name", "width", "height"}
_KEYS |= {"image_id", "category_id", "bbox", "iscrowd"}


class Objects:
    """Features (images, 3 * classes), in three blocks with the classes in order of their ids.

    The blocks are whether a class is present, log(1 + count) / 2, and the square root of the
    share of the image that its largest box covers. Crowd regions are not objects.
    """

    def __init__(self, paths: Sequence[PathLike], encoding: str | None = None) -> None:
        self._paths, self._encoding = paths, encoding
        self._classes: dict[int, str] = {}
        self._rows: dict[str, np.ndarray] = {}
        self._names: dict[str, str] = {}  # from an image's id to its file name
        self.place = ", ".join(map(str, paths))
        self.lack = "no annotated object"

    def find(self, file: CaptionFile) -> set[str]:
        """Those of the captions' images that have an annotated object."""
        for path in self._paths:
            try:
                text = read_text(path, self._encoding)
                self._add(json.loads(text, object_pairs_hook=without_outlines), path)
            except json.JSONDecodeError as error:
                raise InputError(path, f"is not valid JSON: {error.msg}", error.lineno) from None
            except InputError:
                raise
            except (
                AttributeError,
                KeyError,
                TypeError,
                ValueError,
                OverflowError,
                RuntimeError,
            ) as error:
                detail = f"{error} is missing" if isinstance(error, KeyError) else error
                raise InputError(path, f"is not a COCO instances file: {detail}") from None
        # A photo keeps its number between COCO's releases, but not its prefix.
        names = {c.image: RELEASE_PREFIX.sub("", c.image) for c in file.captions if c.image}
        matched = self._names | match_names(names.values(), self._rows, file.path)
        rows = {name: self._rows[matched[key]] for name, key in names.items() if key in matched}
        if not rows:
            cause = f"has none of the images of {file.path}, such as {next(iter(names))}"
            raise InputError(self.place, f"{cause}; it has {sample(list(self._rows), 2)}")
        self._found = {name: row for name, row in rows.items() if row.any()}
        return set(self._found)

    def features(self, names: list[str], work: Path) -> tuple[np.ndarray, dict[int, str]]:
        """A float16 row for each name, and no failures. Sets `description`, for the record."""
        encoder = {
            "name": "objects",
            "files": [Path(path).name for path in self._paths],
            "classes": list(self._classes.values()),
            "width": 3 * len(self._classes),
        }
        self.description = {"encoder": encoder, "preprocessing": {}}
        return np.stack([self._found[name] for name in names]), {}

    def _add(self, document: Any, path: PathLike) -> None:
        classes = dict(sorted((int(c["id"]), str(c["name"])) for c in document["categories"]))
        if self._classes and classes != self._classes:
            raise InputError(path, f"has other categories than {self._paths[0]}")
        self._classes = classes
        columns = {number: column for column, number in enumerate(classes)}
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) < len(document["images"]):
            raise InputError(path, "gives two images the same id")
        rows = {number: row for row, number in enumerate(images)}
        counts, areas = np.zeros((2, len(images), len(classes)), np.float32)
        for box in document["annotations"]:
            if int(box.get("iscrowd") or 0):
                continue
            number, category = str(box["image_id"]), int(box["category_id"])
            if number not in rows or category not in columns:
                cause = f"a box has the image_id {number} and the category_id {category}"
                raise InputError(path, f"{cause}, and one of them is not listed")
            _, _, width, height = map(float, box["bbox"])
            whole = float(images[number]["width"]) * float(images[number]["height"])
            if not (width >= 0 and height >= 0 and 0 < whole < np.inf):
                raise InputError(path, f"the image {number} or a box of it has no valid size")
            cell = rows[number], columns[category]
            counts[cell] += 1
            areas[cell] = max(areas[cell], min(width * height / whole, 1))
        features = np.hstack([counts > 0, np.log1p(counts) / 2, np.sqrt(areas)]).astype(np.float16)
        for (number, image), row in zip(images.items(), features):
            name = RELEASE_PREFIX.sub("", clean_name(str(image.get("file_name", number)), path))
            if not np.array_equal(self._rows.setdefault(name, row), row):
                raise InputError(path, f"the image {name} is listed twice, with different objects")
            if self._names.setdefault(number, name) != name:
                raise InputError(path, f"the id {number} is both {self._names[number]} and {name}")


def without_outlines(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object's needed keys. The outlines would take several times the file's size."""
    return {key: value for key, value in pairs if key in _KEYS}
