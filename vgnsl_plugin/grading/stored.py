"""The files of grading_en: lists of words, and versioned JSON that is compressed with xz."""

import json
import lzma
from pathlib import Path
from typing import Any

from vgnsl_plugin.files import InputError

FOLDER = Path(__file__).parents[1] / "bundled" / "grading_en"
FORMAT, VERSION = "vgnsl_plugin.grading", 1


def read_stored(path: Path) -> dict[str, Any]:
    """The JSON object in the file at `path`, unless a later release wrote it."""
    content = json.loads(lzma.decompress(path.read_bytes()))
    if content.get("format") != FORMAT or content["version"] > VERSION:
        raise InputError(path, "is not of a format that this release reads. Upgrade vgnsl_plugin")
    return content


def read_kinds(name: str) -> dict[str, str]:
    """Each phrase's kind, from the bundled file `name`. A line holds a kind and its phrases."""
    lines = (FOLDER / name).read_text("utf-8").splitlines()
    rows = [line.split(", ") for line in lines if not line.startswith("#")]
    return {phrase: kind for kind, *phrases in rows for phrase in phrases}
