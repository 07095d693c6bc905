"""The stored samples in fixtures/formats, and what they gave when they were written."""

import json

import numpy as np
import pytest

from tests.conftest import FIXTURES

SAMPLES = FIXTURES / "formats"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
TOKENS = ["A", "dog", "is", "juggling", "on", "the", "unheard-of", "grass", "."]
IMAGE = np.cos(np.arange(96)).tolist()


def behaviour(parser):
    (tree,) = parser.parse([TOKENS])
    grounding = parser.ground(TOKENS, IMAGE) if parser.kind == "vgnsl" else []
    return {
        "kind": parser.kind,
        "language": parser.language,
        "tree": str(tree),
        "knows": list(map(parser.knows, TOKENS)),
        "confidences": tree.confidences,
        "concreteness": list(map(parser.concreteness, TOKENS)),
        "grounding": [value for score in grounding for value in score],
    }


def assert_as_expected(found, name):
    for key, value in found.items():
        assert value == pytest.approx(EXPECTED[name][key], abs=2e-4), key
