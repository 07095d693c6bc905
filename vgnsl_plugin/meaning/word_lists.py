"""The word lists in `words/`, whose entries are separated by commas or line breaks."""

from collections.abc import Collection, Container
from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("words")


@cache
def word_list(names: str) -> frozenset[str]:
    """The entries of the lists with these `names`, which are separated by spaces.

    >>> "hot dog" in word_list("compounds style")
    True
    """
    if " " in names:
        return frozenset().union(*map(word_list, names.split()))
    paths = [*FOLDER.glob(f"{names}.*txt")] or [FOLDER / f"{names}.txt"]  # a missing one must raise
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    return frozenset(", ".join(line for line in lines if not line.startswith("# ")).split(", "))


def among(members: Container[str], words: Collection[str]) -> np.ndarray:
    """Whether each of the `words` is one of the `members`, as an array."""
    return np.fromiter(map(members.__contains__, words), bool, len(words))
