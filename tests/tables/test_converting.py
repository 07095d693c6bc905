"""Tables of any declared columns."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.scenes import save
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.tables.converting import convert

SCHEMA = {"image": str, "words": list[str], "box": list[float], "head": int, "long": bool}
EXPECTED = [
    {"id": 1, "image": "a.jpg", "words": ["=a", '"b"'], "box": [0.5, 1.0], "head": 1, "long": True},
    {"id": 2, "image": "b.jpg", "words": ["é"], "box": None, "head": None, "long": False},
]


def describe(texts, images):
    words = [text.split() for text in texts]
    return {
        "id": np.arange(len(texts)),
        "image": images,
        "words": words,
        "box": [np.array([0.5, 1], np.float32) if own[1:] else None for own in words],
        "head": [len(own) - 1 or None for own in words],
        "long": np.array([len(own) > 1 for own in words]),
    }


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_lists_nulls_and_images(tmp_path, suffix):
    save(tmp_path / "x_ids.txt", "a.jpg\nb.jpg#0\n")
    source, output = save(tmp_path / "x_caps.txt", '=a "b"\né\n'), tmp_path / f"out.{suffix}"
    assert convert(Source(source), output, SCHEMA, describe, batch_size=1).rows == 2
    if suffix == "parquet":
        rows = pq.read_table(output).to_pylist()
    elif suffix == "jsonl":
        rows = list(map(json.loads, output.read_bytes().splitlines()))
    else:
        rows = [
            {
                key: cell if key == "image" else json.loads(cell or "null")
                for key, cell in row.items()
            }
            for row in csv.DictReader(output.read_text("utf-8").splitlines())
        ]
    assert rows == EXPECTED
