import json

import numpy as np
import pytest

from tests.conftest import FIXTURES, ROOT
from tests.support.commands import SMALL, evaluate, predict
from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.experiments.runs import plan_runs
from vgnsl_plugin.parsers.storage import save_parser

TREES = FIXTURES / "demo/dev_trees.txt"


def ensemble(*arguments):
    return main(["ensemble", *map(str, arguments)])


def test_seeds_and_added_models_become_one_archive_for_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    flags = ["--seeds", 2, "--jobs", 1, "-o", json.dumps(SMALL), "--add", "right_punct"]
    assert not ensemble("vgnsl_hi", "--output", tmp_path, *flags)
    archive, gold = tmp_path / "model.tar.gz", read_trees(TREES)
    parser, sentences = load_parser(archive), [tree.tokens for tree in gold]
    assert [member.kind for member in parser.members] == ["vgnsl", "vgnsl", "trivial"]

    trees, votes = parser.parse(sentences), [member.parse(sentences) for member in parser.members]
    assert list(map(str, votes[0])) != list(map(str, votes[1]))
    for tree, *theirs in zip(trees, *votes):
        shares = [np.mean([span in other.spans for other in theirs]) for span in tree.spans]
        assert tree.confidences == pytest.approx(shares, abs=1e-4)
    assert evaluate(archive, TREES, tmp_path)["f1"] == score_trees(gold, trees)["f1"]
    assert predict(archive, [{"tokens": sentences[0]}], tmp_path)[0]["trees"] == str(trees[0])


def test_an_archive_is_replaced_only_when_asked(tmp_path, capsys):
    assert not ensemble("--output", tmp_path, "--add", "left")
    assert ensemble("--output", tmp_path, "--add", "right") == 1
    assert "--force" in capsys.readouterr().err
    assert load_parser(tmp_path / "model.tar.gz").parse([list("abc")])[0].spans[1] == (0, 2)
    assert not ensemble("--output", tmp_path, "--add", "right", "--force")
    assert load_parser(tmp_path).parse([list("abc")])[0].spans[1] == (1, 3)


def test_another_models_folder_is_left_alone(tmp_path, capsys):
    save_parser(load_parser("left"), tmp_path)
    assert ensemble("--output", tmp_path, "--add", "right", "--force") == 1
    assert "another model's folder" in capsys.readouterr().err


@pytest.mark.parametrize("key", ["model.guide.archive", "train_data_path"])
def test_runs_are_not_reused_once_a_folder_that_they_read_has_changed(tmp_path, key):
    def folder_after(shape):
        if key == "train_data_path":
            (tmp_path / "tok").mkdir(exist_ok=True)
            (tmp_path / "tok/train.en").write_text(shape)
        else:
            save_parser(load_parser(shape), tmp_path)
        return plan_runs("grammar", {key: str(tmp_path)}, [1], "runs")[0].folder

    assert folder_after("left") == folder_after("left") != folder_after("right")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a training config"),
        (["grammar", "--seeds", 0], "at least 1"),
        (["--add", "missing.tar.gz"], "missing.tar.gz: no such file"),
        (["--add", "grammar_en", "grammar_de"], "one language"),
        (["grammar", "--add", "grammar_de"], "one language"),
        (["run/model.tar.gz"], "after --add"),
        (["grammar", "-o", '{"trainer.num_epochs": "2"}'], "num_epochs must be a number"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(tmp_path, capsys, arguments, cause):
    assert ensemble(*arguments, "--output", tmp_path) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
