"""Stored baselines keep their trees, and give each sentence the same tree in any batch."""

import importlib
import json
import random
import sys

import pytest

from tests.conftest import FIXTURES
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.loading import load_parser

SAMPLES = FIXTURES / "formats" / "parser-v1"
TOKENS = ["A", "small", "cat", "sits", "on", "the", "unheard-of", "mat", "."]
TREES = {
    "pmi": [(0, 9), (1, 9), (2, 9), (2, 5), (2, 4), (5, 9), (5, 8), (6, 8)],
    "concreteness": [(0, 9), (0, 8), (0, 5), (0, 4), (0, 3), (1, 3), (5, 8), (6, 8)],
    "prpn": [(0, 9), (0, 5), (0, 4), (0, 3), (1, 3), (5, 9), (5, 7), (7, 9)],
    "onlstm": [(0, 9), (0, 8), (0, 6), (1, 6), (1, 3), (3, 6), (4, 6), (6, 8)],
    "gumbel": [(0, 9), (0, 3), (0, 2), (3, 9), (3, 8), (3, 7), (3, 5), (5, 7)],
    "compound_pcfg": [(0, 9), (0, 8), (0, 7), (1, 7), (1, 4), (2, 4), (4, 7), (4, 6)],
}


@pytest.mark.parametrize("kind", TREES)
def test_a_stored_sample_gives_its_known_tree(kind):
    parser = load_parser(SAMPLES / kind)
    assert parser.kind == kind
    assert parser.parse([TOKENS])[0].spans == TREES[kind]
    assert parser.knows("Cat") and not parser.knows("unheard-of")


@pytest.mark.parametrize("kind", TREES)
def test_trees_are_binary_and_ignore_the_batch(kind):
    parser, draw = load_parser(SAMPLES / kind), random.Random(0)
    sentences = [draw.choices(TOKENS[:3], k=draw.randrange(12)) for _ in range(25)]
    sentences += [[], ["cat"], ["?"] * 30, ["a", "cat"] * 60]
    trees = parser.parse(sentences)
    assert trees == [parser.parse([sentence])[0] for sentence in sentences]
    assert [len(tree.spans) for tree in trees] == [max(len(s) - 1, 0) for s in sentences]
    assert parser.parse([]) == []
    with pytest.raises(TypeError):
        parser.parse(["a cat sits"])


@pytest.mark.parametrize("kind", TREES)
def test_a_word_list_that_does_not_fit_the_arrays_is_refused(kind):
    files = storage.read_files(SAMPLES / kind)
    description = json.loads(files["parser.json"])
    description["settings"]["words"].append("extra")
    with pytest.raises(InputError, match="damaged.*shape"):
        storage.from_files(files | {"parser.json": json.dumps(description).encode()}, kind)


def test_without_torch_the_message_says_what_to_install(monkeypatch):
    importlib.import_module("vgnsl_plugin.systems.prpn.parser")
    monkeypatch.delitem(sys.modules, "vgnsl_plugin.systems.prpn.parser")
    monkeypatch.delitem(sys.modules, "vgnsl_plugin.parsers.neural")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="pip install torch"):
        load_parser(SAMPLES / "prpn")
    assert load_parser(SAMPLES / "pmi").parse([TOKENS])[0].spans == TREES["pmi"]
