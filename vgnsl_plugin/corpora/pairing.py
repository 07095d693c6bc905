"""Pairing captions with feature rows and gold trees. A wrong pair is worse than a refusal."""

import logging
from itertools import groupby
from pathlib import Path

import numpy as np

from vgnsl_plugin.corpora.captions import CaptionFile, sample
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.corpora.names import beside, clean_name, match_names, read_names
from vgnsl_plugin.corpora.tokens import letters_of
from vgnsl_plugin.files import InputError, read_lines
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import parse_trees

logger = logging.getLogger(__name__)


def number_images(file: CaptionFile) -> np.ndarray:
    """Each caption's image, numbered as they come. Without names each caption has its own."""
    if not file.has_names:
        return np.arange(len(file.captions))
    return _numbered([caption.image or "" for caption in file.captions])


def pair_features(file: CaptionFile, features: FeatureFile) -> np.ndarray:
    """Each caption's row. Captions whose named image has none are reported and removed."""
    ids: Path | None = features.path
    if not (names := [clean_name(name, features.path) for name in features.names or []]):
        ids = beside(features.path, "ids.txt")
        names = read_names(ids, file.encoding) if ids else []
    row_names = _row_names(names, features, ids) if ids else None
    if row_names and not file.has_names and len(names) == len(file.captions):
        for caption, name in zip(file.captions, names):
            caption.image = name
    if row_names and file.has_names:
        rows = _by_name(file, row_names, features.path)
    else:
        rows = _by_order(file, features, row_names)
    # With a row for each caption, an image's row may be there once for each of its captions.
    return features.first_equal_rows()[rows] if len(rows) == len(features) else rows


def _numbered(names: list[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _grouped(names: list[str]) -> bool:
    return sum(1 for _ in groupby(names)) == len(set(names))


def _row_names(names: list[str], features: FeatureFile, ids: Path) -> list[str] | None:
    """The image of each row, or None if the ids turn out to number the captions."""
    distinct = list(dict.fromkeys(names))
    rows = len(features)
    if len(names) == rows:
        return names
    if len(distinct) == rows and _grouped(names):
        return distinct
    if len(distinct) == len(names) and len(names) % rows == 0 and names[0].isdecimal():
        return None
    if rows % len(names) == 0:
        repeats = features.first_equal_rows().reshape(len(names), -1)
        if (repeats == repeats[:, :1]).all():
            return [name for name in names for _ in range(repeats.shape[1])]
    cause = f"has {len(names)} ids of {len(distinct)} images, but {features.path} has {rows} rows"
    if len(distinct) == rows:
        cause += ", and the images are interleaved, so the order of the rows is unknown"
    raise InputError(ids, cause)


def _by_name(file: CaptionFile, row_names: list[str], source: Path) -> np.ndarray:
    row_of = {name: row for row, name in reversed(list(enumerate(row_names)))}
    names = [caption.image or "" for caption in file.captions]
    found = match_names(names, row_of, file.path)
    if not found:
        numbers = [caption.image_number or "" for caption in file.captions]
        by_number = match_names(filter(None, numbers), row_of, file.path)
        found = {name: by_number[n] for name, n in zip(names, numbers) if n in by_number}
    if not found:
        cause = f"none of its images, such as {names[0]}, is among the ids of {source}"
        raise InputError(file.path, f"{cause}, such as {sample(row_names[:2])}")
    missing = [name for name in dict.fromkeys(names) if name not in found]
    file.skip(f"images, with their captions, that have no row in {source}", missing)
    file.captions = [caption for caption, name in zip(file.captions, names) if name in found]
    return np.array([row_of[found[name]] for name in names if name in found], np.int64)


def _by_order(file: CaptionFile, features: FeatureFile, row_names: list[str] | None) -> np.ndarray:
    count = len(features)
    names = [caption.image or "" for caption in file.captions]
    images = len(set(names))
    advice = "list each row's image in a file beside it, as X_ids.txt goes with X_ims.npy"
    # In the authors' layout, ids that all differ may number the captions, not the images.
    if file.has_names and not (file.format in ("lines", "vcpcfg") and images == len(names)):
        numbers = _numbered(names)
        if count == len(names):
            rows = np.unique(numbers, return_index=True)[1][numbers]
        elif count == images and _grouped(names):
            rows = numbers
        else:
            cause = f"has {len(names)} captions of {images} images, and nothing says which of"
            raise InputError(
                file.path, f"{cause} the {count} rows of {features.path} is whose; {advice}"
            )
        if file.format not in ("lines", "vcpcfg", "multi30k"):
            message = (
                "%s has no ids, so its rows are taken to follow the order of %s; to be sure, %s"
            )
            logger.warning(message, features.path, file.path, advice)
        return rows
    first_rows = np.arange(count)
    if row_names:
        numbers = _numbered(row_names)
        first_rows = np.unique(numbers, return_index=True)[1]
        if file.divide_among(count) == 1:
            return first_rows[numbers]
    if each := file.divide_among(len(first_rows)):
        return np.repeat(first_rows, each)
    cause = f"its {len(file.captions)} captions don't divide among the {count} rows of"
    raise InputError(file.path, f"{cause} {features.path}")


def pair_trees(file: CaptionFile, path: Path, named: bool) -> None:
    """Give each caption its tree. Empty captions have none in the file.

    A file that merely lies beside the captions may be a small sample of them, and is then unused.
    """
    lines = read_lines(path, file.encoding)
    trees = [(line, tree) for line, tree in parse_trees(lines, path) if tree.tokens]
    captions = [caption for caption in file.captions if caption.text.strip()]
    counts = f"holds {len(trees)} trees for the {len(captions)} captions of {file.path}"
    if not named and 0 < 4 * len(trees) <= len(captions):
        known = {letters_of(caption.text) for caption in captions}
        if all(letters_of(" ".join(tree.tokens)) in known for _, tree in trees):
            logger.warning("%s: %s, so it is not used; read it alone to score on it", path, counts)
            return
    for caption, (line, tree) in zip(captions, trees):
        text = " ".join(tree.tokens)
        if text != caption.text and letters_of(text) != letters_of(caption.text):
            place = f"line {caption.line} of {file.path}" if caption.line else file.path
            cause = f"the tree is over {text[:80]!r}, but {place} has {caption.text[:80]!r}"
            raise InputError(
                path, cause if len(trees) == len(captions) else f"{counts}: {cause}", line
            )
        caption.tree = tree
    if len(trees) != len(captions):
        raise InputError(path, counts)
    for caption in file.captions:
        caption.tree = caption.tree or Tree([], [])
