"""`corpus.json`: how a prepared corpus was made."""

import json
from pathlib import Path
from typing import Any

from vgnsl_plugin.files import InputError, PathLike, read_text

NAME = "corpus.json"
WORK_FOLDER = ".unfinished"
MOVING_IN = f"{WORK_FOLDER}/moving-in"
"""Exists while `prepare` replaces a folder's files, when they may not belong together."""

_FORMAT, _VERSION = "vgnsl-corpus", 4


def record_text(fields: dict[str, Any]) -> str:
    """The text of a `corpus.json` with these fields, in the current version."""
    record = {"format": _FORMAT, "version": _VERSION, **fields}
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"


def read_record(corpus: PathLike) -> dict[str, Any]:
    """The record of a prepared corpus, from its folder or from the file itself."""
    path = Path(corpus, NAME) if Path(corpus).is_dir() else Path(corpus)
    try:
        record = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(path, f"is not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        record = None
    if not isinstance(record, dict) or record.get("format") != _FORMAT:
        raise InputError(path, "is not the record of a prepared corpus")
    if record.get("version") not in range(1, _VERSION + 1):
        cause = f"has version {record.get('version')}, but this release reads up to {_VERSION}"
        raise InputError(path, f"{cause}; upgrade vgnsl_plugin")
    for key in ("encoder", "preprocessing", "splits"):
        if not isinstance(record.get(key), dict):
            raise InputError(path, f"lacks {key!r}")
    return record


def encoding_of(features: PathLike) -> dict[str, Any] | None:
    """How `prepare` made this file of features from photos; None if it did not."""
    path = Path(features)
    if path.name not in [f"{split}_ims.npy" for split in prepared_splits(path.parent)]:
        return None
    record = read_record(path.parent)
    return {key: record[key] for key in ("version", "encoder", "preprocessing")}


def prepared_splits(folder: Path) -> list[str]:
    """The splits that `prepare` wrote in this folder, as far as a readable record tells."""
    try:
        return list(read_record(folder / NAME)["splits"])
    except InputError:
        return []
