"""What a caption file says, whatever its format, before any tokenising or pairing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vgnsl_plugin.files import InputError
from vgnsl_plugin.trees.tree import Tree

logger = logging.getLogger(__name__)

_SPLIT_NAMES = dict.fromkeys(["val", "valid", "validation", "development"], "dev")
_SPLIT_NAMES |= {"training": "train", "testing": "test"}


@dataclass(slots=True)
class Caption:
    """One caption. `image` names its photo, and `image_number` is the id that COCO also gives it.

    `id` identifies its row, and has the type that the file gives it. If the row holds several
    captions, `item` is this one's position among them.
    """

    text: str
    line: int | None = None
    image: str | None = None
    split: str | None = None
    id: Any = None
    item: int | None = None
    image_number: str | None = None
    tree: Tree | None = None


@dataclass
class CaptionFile:
    """A file's captions and what reading it showed. What it leaves unsettled is None."""

    path: Path
    format: str
    captions: list[Caption] = field(default_factory=list)
    tokenized: bool | None = None
    language: str | None = None
    encoding: str | None = None
    blank_tail: int = 0  # blank last lines, which are captions only if the counts need them to be
    skipped: list[str] = field(default_factory=list)
    pairing: str | None = None  # how the captions were paired with features, in words
    id_type: Any = None  # the Arrow type of a Parquet table's ids
    columns: list[str] | None = None  # those that the first rows settled

    @property
    def has_names(self) -> bool:
        """Whether the captions name their images."""
        return any(caption.image for caption in self.captions)

    @property
    def splits(self) -> list[str]:
        """The splits that the captions belong to, in their order."""
        return list(dict.fromkeys(caption.split for caption in self.captions if caption.split))

    def skip(self, reason: str, items: Sequence[object]) -> None:
        """Count and report things that are left out."""
        if items and (note := f"{reason} ({len(items):,}): {sample(items)}") not in self.skipped:
            self.skipped.append(note)
            logger.warning("%s: left out %s", self.path, note)

    def divide_among(self, count: int) -> int:
        """How many consecutive captions each of `count` images has; 0 if they don't divide."""
        lacking = -len(self.captions) % count
        if lacking > self.blank_tail:
            return 0
        if self.blank_tail - lacking >= count:
            message = "%s: blank last lines (%d) are ignored, though they would divide as captions"
            logger.warning(message, self.path, self.blank_tail - lacking)
        if lacking:
            logger.warning("%s: blank last lines (%d) count as captions", self.path, lacking)
            first = len(self.captions) + 1
            self.captions += [Caption("", line) for line in range(first, first + lacking)]
        self.blank_tail = 0
        return len(self.captions) // count

    def keep_splits(self, request: str) -> None:
        """Keep the splits named as in "train" or "train+restval"."""
        wanted = [split_name(name) for name in request.split("+")]
        splits = self.splits
        if unknown := [name for name in wanted if name not in splits]:
            known = f"its splits are {', '.join(splits)}" if splits else "it has no splits"
            raise InputError(self.path, f"has no split {unknown[0]!r}: {known}")
        self.captions = [caption for caption in self.captions if caption.split in wanted]


def split_name(name: str) -> str:
    """One spelling for each split: `val` and `validation` are `dev`."""
    return _SPLIT_NAMES.get(key := name.strip().lower(), key)


def sample(items: Sequence[object], size: int = 5) -> str:
    """The first few items, for a message."""
    shown = ", ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(item))[:80] for item in items[:size])
    return shown if len(items) <= size else f"{shown} and {len(items) - size:,} more"
