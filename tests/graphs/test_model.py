"""The stored form of a graph model, and its training."""

import subprocess
import sys

import pytest
import safetensors.numpy

from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin.files import InputError
from vgnsl_plugin.graphs.network import FORMAT, Network
from vgnsl_plugin.graphs.reading import read_graphs
from vgnsl_plugin.meaning.analysis import analyse

TEXT = "A red cat sits on a box. It is wet."
GRAPH = "( cat , is , red ) , ( cat , is , wet ) , ( cat , sit on , box )"
TRAIN_TINY_MODEL = """
import pathlib, random, sys, torch
import antecedents, batches, examples, model, templates, train
from vgnsl_plugin.graphs.network import Network
from vgnsl_plugin.meaning.analysis import analyse

rng, path = random.Random(0), pathlib.Path(sys.argv[1])
torch.manual_seed(0)
model.STATE, model.PAIR, model.SMALL, batches.TOKENS = 16, 16, 8, 100
templates.TEMPLATES = "N0 Ws P N1 | N0 W_P N1\\nhe be A0 | he is A0\\nN0 Vs N1 | N0 V N1"
templates.PREPOSITIONS, templates.INTRANSITIVE = "on|under", "sit:sitting stand"
rows = templates.make_captions(400, [["cat", "box", "dog"], ["cups"]], rng)
a = analyse([row["caption"] for row in rows], states=True)
found = {n: examples.from_labels(a, n, row) for n, row in enumerate(rows)}
vocabulary, all_batches = batches.make_batches(a, found, rng)
network = model.Model(a, vocabulary, torch.randn(1 + len(vocabulary.words), 8).numpy())
train.fit(network, all_batches, 12, rng)
settings = {"words": vocabulary.words, "endings": vocabulary.endings, "spellings": {}}
train.save(path, settings, arrays := network.arrays() | {"keys": vocabulary.keys})

lists = {"words": antecedents.WORDS | {"person": "boy"}, "openers": antecedents.OPENERS}
lists |= {"relations": antecedents.RELATIONS, "contrasts": []}
written = examples.read_lines(examples.LABELS / "written.jsonl")
antecedents.HIDDEN = 2
arrays |= antecedents.fit(*antecedents.choices(written, Network(path), lists))
train.save(path, settings | {"cues": lists}, arrays)
"""


def read_with(path):
    return str(read_graphs(analyse([TEXT], states=True), Network(path))[0])


def test_what_torch_learns_is_read_without_it(tmp_path):
    command = [sys.executable, "-c", TRAIN_TINY_MODEL, str(tmp_path / "graphs.safetensors")]
    subprocess.run(command, cwd=ROOT / "tools/graphs_en", check=True)
    assert read_with(tmp_path / "graphs.safetensors") == GRAPH


def test_version_1_opens():
    assert read_with(FIXTURES / "formats/graphs-v1.safetensors") == GRAPH


@pytest.mark.parametrize("header", [None, {"format": FORMAT, "version": "2"}])
def test_another_file_is_refused(header, tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "other", header)
    with pytest.raises(InputError, match="not a graph model of version 1 or older"):
        Network(tmp_path / "other")
