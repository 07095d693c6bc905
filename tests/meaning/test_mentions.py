"""What counts as an object: its name, its number, and whether it is negated or visual."""

import json
from pathlib import Path

import pytest

from vgnsl_plugin.tables import find_objects

CASES = [*map(json.loads, Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines())]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["caption"][:40])
def test_a_case_of_each_kind(case):
    found = find_objects([case["caption"]])
    assert found["name"].tolist() == case["names"]
    if "number" in case:
        assert found["number"].tolist() == [case["number"]]
    if "last_text" in case:
        assert found["text"][-1] == case["last_text"]
