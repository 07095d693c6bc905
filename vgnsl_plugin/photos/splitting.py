"""Which images go to which split of a prepared corpus."""

import hashlib
import re

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.corpora.plausibility import run_length
from vgnsl_plugin.corpora.reading import listed_images
from vgnsl_plugin.files import InputError

_LARGEST_DEFAULT_DEV = 1000


def require_names(file: CaptionFile) -> None:
    """Refuse captions that don't name their photos, or plainly don't fit the list of names."""
    if not file.has_names:
        cause = "doesn't say which photo each caption describes; use a format with image names"
        raise InputError(file.path, f"{cause}, or list them in X_ids.txt beside X_caps.txt")
    if file.format in ("lines", "vcpcfg") and (size := run_length([c.text for c in file.captions])):
        runs = list(zip(file.captions[::size], file.captions[size - 1 :: size]))
        if sum(first.image != last.image for first, last in runs) > len(runs) / 2:
            cause = f"its captions come in runs of {size} about one image, which its ids would part"
            raise InputError(file.path, f"{cause}. Was it cut short? If not, use a table")


def given_splits(file: CaptionFile, lists: dict[str, str], restval: bool) -> dict[str, str]:
    """Each image's split, from lists of images if there are any, or else from the source.

    Images that belong to none are reported, and their captions are removed from the file.
    """
    names = dict.fromkeys(caption.image for caption in file.captions if caption.image)
    splits: dict[str, str] = {}

    def assign(name: str, split: str) -> None:
        if splits.setdefault(name, split) != split:
            raise InputError(file.path, f"the image {name} is in both {splits[name]} and {split}")

    if lists:
        for split, listing in lists.items():
            for name in listed_images(file, listing):
                assign(name, split)
        if "train" not in lists:
            splits = dict.fromkeys(names, "train") | splits
    elif len(file.splits) < 2:
        splits = dict.fromkeys(names, "train")
    else:
        for caption in file.captions:
            stated = "train" if restval and caption.split == "restval" else caption.split
            if caption.image and stated and stated not in ("restval", "unlisted"):
                assign(caption.image, re.sub(r"[^\w-]", "_", stated))
        if "train" not in splits.values():
            cause = f"has the splits {', '.join(file.splits)}, and none is train"
            raise InputError(file.path, f"{cause}; choose one to divide with --split")
    hint = " (--restval trains on them)" if "restval" in file.splits and not lists else ""
    file.skip(f"images in no split{hint}", [name for name in names if name not in splits])
    file.captions = [caption for caption in file.captions if caption.image in splits]
    return splits


def hold_out(splits: dict[str, str], dev_size: int | None, test_size: int, seed: int) -> None:
    """Move training images to dev and test, unless those exist. The file's order doesn't matter."""
    train = [name for name, split in splits.items() if split == "train"]
    train.sort(key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    if dev_size is None:
        dev_size = min(max(len(train) // 10, 1), _LARGEST_DEFAULT_DEV)
    for split, size in (("dev", dev_size), ("test", test_size)):
        if split not in splits.values():
            if size and size >= len(train):
                cause = f"{size} of the {len(train)} usable photos would leave none to train on"
                raise InputError(f"--{split}-size", cause)
            splits |= dict.fromkeys(train[:size], split)
            train = train[size:]
