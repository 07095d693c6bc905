"""The stored form of the word vectors and of WordNet: versioned JSON, compressed with xz."""

import json
import lzma
from pathlib import Path
from typing import Any

from vgnsl_plugin.files import InputError

FOLDER = Path(__file__).parents[1] / "bundled" / "grading_en"
FORMAT = "vgnsl_plugin.grading"
VERSION = 1


def read_stored(path: Path) -> dict[str, Any]:
    """The JSON object in the file at `path`, unless a later release wrote it.

    >>> read_stored(FOLDER / "vectors.json.xz")["version"]
    1
    """
    content = json.loads(lzma.decompress(path.read_bytes()))
    if content.get("format") != FORMAT or content["version"] > VERSION:
        raise InputError(path, "is not of a format that this release reads. Upgrade vgnsl_plugin")
    return content


def read_list(name: str) -> list[list[str]]:
    """The comma-separated words on each line of the bundled file `name`, without its comments.

    >>> read_list("classes.txt")[1][:2]
    ['bicycle', 'bike']
    """
    lines = (FOLDER / name).read_text("utf-8").splitlines()
    return [line.split(", ") for line in lines if line and not line.startswith("#")]
