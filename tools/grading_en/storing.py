"""Writing the files that `vgnsl_plugin.grading.stored` reads."""

import json
import lzma
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from vgnsl_plugin.grading.stored import FORMAT, VERSION


def write_stored(path: Path, content: dict[str, Any]) -> None:
    """Write `content` as compressed JSON, with the format's name and version."""
    text = json.dumps({"format": FORMAT, "version": VERSION} | content, separators=(",", ":"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(text.encode()))


def write_vectors(folder: Path, words: list[str], vectors: np.ndarray) -> None:
    """Write `vectors` (words, width) as integers from -31 to 31, with a scale for each word.

    Two bits of each byte are left unused, and the wheel's compression saves them.
    """
    lengths = np.linalg.norm(vectors, axis=1)
    content = {"words": words, "unknown_length": round(float(np.median(lengths)), 3)}
    write_stored(folder / "vectors.json.xz", content)
    scales = (np.abs(vectors).max(axis=1) / 31).astype(np.float16)
    codes = np.rint(vectors / scales[:, None]).astype(np.int8)
    safetensors.numpy.save_file({"codes": codes, "scales": scales}, folder / "vectors.safetensors")
