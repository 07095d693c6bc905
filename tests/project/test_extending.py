"""The example of docs/extending.md, installed as a package of its own."""

import os
import re
import shutil
import site
import subprocess
import sys
from functools import partial

import pytest

from tests.conftest import FIXTURES, ROOT
from tests.support.commands import allennlp, metrics_of
from vgnsl_plugin import InputError, load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers import storage

GOLD = FIXTURES / "demo/dev_trees.txt"
USE = """
import sys, spacy
from vgnsl_plugin.cli import main
nlp = spacy.blank("en")
nlp.add_pipe("vgnsl_parser", config={"model": sys.argv[1]})
nlp.to_disk("saved")
print(spacy.load("saved")(sys.argv[3])[:]._.parse_string)
assert not main(["parse", "--model", sys.argv[1], "--gold", sys.argv[2]])
assert "allennlp" not in sys.modules
"""


def test_the_example_installs_trains_and_parses(tmp_path):
    shutil.copytree(ROOT / "training_configs", tmp_path / "training_configs")
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    (tmp_path / "bigrams").mkdir()
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(text)
    installed = str(tmp_path / "site")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", installed, tmp_path / "bigrams"], check=True)

    arguments = "train", "training_configs/bigram.jsonnet", "-s", "run"
    allennlp(*arguments, cwd=tmp_path, before=partial(site.addsitedir, installed))
    gold, archive = read_trees(GOLD), tmp_path / "run/model.tar.gz"
    command = [sys.executable, "-c", USE, archive, GOLD, " ".join(gold[0].tokens)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([installed, str(ROOT)])}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    from_spacy, *lines = output.splitlines()
    assert from_spacy == lines[0]
    (tmp_path / "trees.txt").write_text("\n".join(lines))
    f1 = score_trees(gold, read_trees(tmp_path / "trees.txt"))["f1"]
    assert f1 == metrics_of(tmp_path / "run")["best_validation_f1"]
    assert f1 != score_trees(gold, load_parser("right").parse([t.tokens for t in gold]))["f1"]

    with pytest.raises(InputError, match="kind 'bigram' is missing.*install the package"):
        load_parser(archive)


def test_a_stored_file_cannot_name_code():
    files = storage.to_files(load_parser("left"))
    path = b'"vgnsl_plugin.parsers.trivial:TrivialParser"'
    files["parser.json"] = files["parser.json"].replace(b'"trivial"', path)
    with pytest.raises(InputError, match="is missing"):
        storage.from_files(files, "model")
