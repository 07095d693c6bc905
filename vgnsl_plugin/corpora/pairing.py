"""Pairing captions with feature rows and gold trees. A wrong pair is worse than a refusal."""

import logging
from itertools import groupby
from pathlib import Path

import numpy as np

from vgnsl_plugin.corpora.captions import CaptionFile, sample
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.corpora.names import beside, clean_name, match_names, read_names
from vgnsl_plugin.corpora.plausibility import rows_contradict, run_length
from vgnsl_plugin.corpora.tokens import letters_of
from vgnsl_plugin.files import InputError, read_lines
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import parse_trees

logger = logging.getLogger(__name__)

_IN_ORDER = ("lines", "vcpcfg")
"""The formats that name no images themselves."""
_NAME_IMAGES = "give the captions as a table that names their images"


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
    by_name = bool(row_names and file.has_names)
    if by_name:
        rows = _by_name(file, row_names or [], features.path)
    elif not file.has_names and len(file.captions) == len(features) < len(names):
        cause = f"has {len(file.captions)} captions, but {ids} has ids for {len(names)}"
        raise InputError(file.path, f"{cause}. Unless it was cut short, {_NAME_IMAGES}")
    else:
        rows = _by_order(file, features, row_names)
    # With a row for each caption, an image's row may be there once for each of its captions.
    if len(rows) == len(features):
        rows = features.first_equal_rows()[rows]
    _check_pairs(file, features, rows, row_names)
    each = np.unique(rows, return_counts=True)[1]
    way = "by position" if file.format in _IN_ORDER or not by_name else "by name"
    file.pairing = f"{len(rows):,} captions {way} with {len(each):,} of {len(features):,} rows"
    logger.info("%s: paired %s of %s", file.path, file.pairing, features.path)
    return rows


def _check_pairs(
    file: CaptionFile, features: FeatureFile, rows: np.ndarray, row_names: list[str] | None
) -> None:
    """Refuse a pairing whose counts fit only because the captions were cut short."""
    names = row_names or [caption.image or "" for caption in file.captions]
    first = features.take(np.arange(min(len(features), 1000)))
    if len(names) == len(features) and rows_contradict(names, first):
        cause = f"the ids repeat an image, but its rows in {features.path} differ"
        raise InputError(file.path, f"{cause}. Were the captions or the ids cut short?")
    if file.format in _IN_ORDER or not file.has_names:
        size = run_length([caption.text for caption in file.captions])
        if size and np.mean(rows[: 1 - size : size] != rows[size - 1 :: size]) > 0.5:
            cause = f"its captions come in runs of {size} about one image, but {len(rows):,} "
            cause += f"captions for {len(features):,} rows of {features.path} would part them"
            raise InputError(file.path, f"{cause}. Unless it was cut short, {_NAME_IMAGES}")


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
    if file.has_names and not (file.format in _IN_ORDER and images == len(names)):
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
        if file.format not in (*_IN_ORDER, "multi30k"):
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
