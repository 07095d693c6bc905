"""`vgnsl experiment` from end to end, on corpora of a few dozen captions."""

import json
import re
import shutil
import statistics
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.models.archival import load_archive

from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin.cli import main
from vgnsl_plugin.evaluation.brackets import BracketScorer, score_trees
from vgnsl_plugin.evaluation.significance import compare_runs
from vgnsl_plugin.experiments import recording
from vgnsl_plugin.experiments.checkpoints import archive_at, parser_at
from vgnsl_plugin.experiments.runner import train_all
from vgnsl_plugin.experiments.runs import plan_runs
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import read_trees

DEMO = FIXTURES / "demo"


def unlabelled(tree):
    marks = {"open": "(", "close": ")"}
    return " ".join(marks.get(event) or tree.tokens[index] for event, index in tree.walk())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The layout of the authors' download: the test split has bare trees and no features."""
    folder = tmp_path_factory.mktemp("mscoco")
    trees, features = read_trees(DEMO / "dev_trees.txt")[::5], np.load(DEMO / "dev_ims.npy")
    for split, part in {"train": slice(60), "dev": slice(60, 80), "test": slice(80, 100)}.items():
        lines = [" ".join(tree.tokens) + "\n" for tree in trees[part]]
        (folder / f"{split}_caps.txt").write_text("".join(lines))
        if split != "test":
            np.save(folder / f"{split}_ims.npy", features[part])
    (folder / "test_ground-truth.txt").write_text("\n".join(map(unlabelled, trees[80:])))
    labelled = (DEMO / "dev_trees.txt").read_text().splitlines()[400::5]
    (folder / "labelled.txt").write_text("\n".join(labelled))
    return folder


@pytest.fixture(scope="module")
def tiny(data):
    return {
        "train_data_path": str(data / "train_caps.txt"),
        "validation_data_path": str(data / "dev_caps.txt"),
        "vocabulary.min_count": 1,
        "data_loader.batch_size": 16,
        "model.embedding_dim": 16,
        "model.hidden_dim": 8,
        "trainer.num_epochs": 3,
        "trainer.optimizer.lr": 0.03,
    }


def experiment(output, *arguments):
    assert main(["experiment", *map(str, arguments), "--output", str(output), "--jobs", "1"]) == 0
    return json.loads((output / "results.json").read_text(encoding="utf-8"))


def keeping_epochs(overrides, seeds, output):
    return [
        replace(run, keep_epochs=True) for run in plan_runs("vgnsl_hi", overrides, seeds, output)
    ]


def mean_agreement(parses):
    return statistics.mean(score_trees(a, b)["f1"] for a, b in combinations(parses, 2))


def same_weights(first, second):
    first, second = (torch.load(folder / "best.th") for folder in (first, second))
    torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)


def test_the_table_holds_the_scores_of_the_archives_that_agree_best(tmp_path, data, tiny):
    test = data / "labelled.txt"
    results = experiment(tmp_path, "vgnsl_hi", "-o", json.dumps(tiny), "--seeds", 3, "--test", test)
    (row,) = results["sections"][0]["rows"]
    captions = [line.split() for line in (data / "dev_caps.txt").read_text().splitlines()]
    runs = keeping_epochs(tiny, [1, 2, 3], tmp_path)
    parses = [[parser_at(run, epoch).parse(captions) for epoch in (1, 2, 3)] for run in runs]
    best = max(map(mean_agreement, product(*parses)))

    parsers = [load_parser(tmp_path / run["archive"]) for run in row["runs"]]
    assert row["scores"]["self_f1"] == pytest.approx(best)
    assert mean_agreement([parser.parse(captions) for parser in parsers]) == pytest.approx(best)
    gold = read_trees(test)
    scores = [score_trees(gold, parser.parse([tree.tokens for tree in gold])) for parser in parsers]
    f1 = [score["f1"] for score in scores]
    assert row["scores"]["f1"] == pytest.approx(np.mean(f1))
    assert row["deviations"]["f1"] == pytest.approx(np.std(f1, ddof=1))
    assert row["scores"]["PP"] == pytest.approx(
        np.mean([s["recall_by_label"]["PP"] for s in scores])
    )
    assert f"{np.mean(f1):.1f}" in (tmp_path / "results.md").read_text(encoding="utf-8")

    # Other gold trees change the scores and nothing else; and two seeds are still to come.
    other = tmp_path / "other.txt"
    other.write_text("\n".join(str(Tree.from_spans(tree.tokens, [(1, 3)])) for tree in gold))
    again = experiment(tmp_path, "vgnsl_hi", "-o", json.dumps(tiny), "--test", other, "--no-train")
    (changed,) = again["sections"][0]["rows"]
    assert changed["scores"]["f1"] != row["scores"]["f1"]
    assert [run["epoch"] for run in changed["runs"]] == [run["epoch"] for run in row["runs"]]
    assert "| 3 of 5 |" in (tmp_path / "results.md").read_text(encoding="utf-8")


def test_any_epoch_becomes_the_archive_that_allennlp_train_writes(tmp_path, tiny):
    overrides = tiny | {"data_loader.image_fraction": 0.5}
    (run,) = keeping_epochs(overrides, [4], tmp_path)
    train_all([run], jobs=1)
    run.summary["best_epoch"] = 3  # so that epoch 1 has to be rebuilt from its weights
    overrides |= {"trainer.num_epochs": 1, "pytorch_seed": 4}
    config = ROOT / "training_configs" / "vgnsl_hi.jsonnet"
    expected = train_model_from_file(config, tmp_path / "plain", overrides)
    archive = archive_at(run, 1)
    weights = load_archive(archive).model.state_dict()
    torch.testing.assert_close(weights, expected.state_dict(), equal_nan=True)
    assert load_parser(archive).concreteness("a") == pytest.approx(
        expected.parser.concreteness("a")
    )


def test_a_sweep_keeps_the_models_of_the_setting_that_agrees_best(tmp_path, tiny):
    sweep = "--sweep", "model.head_initial_weight=0,20", "--sweep", "model.objective=released"
    results = experiment(tmp_path, "vgnsl", "-o", json.dumps(tiny), "--seeds", 2, *sweep)
    rows = results["sections"][0]["rows"]
    loser, winner = sorted(rows, key=lambda row: row["scores"]["windowed_self_f1"])
    assert loser["scores"]["windowed_self_f1"] < winner["scores"]["windowed_self_f1"]
    assert winner["best"] and not loser["best"] and "archive" not in loser["runs"][0]
    config = load_archive(tmp_path / "models/tuning1/best/seed1.tar.gz").config
    assert (
        config["model"]["head_initial_weight"] == winner["overrides"]["model.head_initial_weight"]
    )
    assert "no trees" in (tmp_path / "results.md").read_text(encoding="utf-8")


def test_warnings_and_a_near_tie_are_shown(tmp_path, tiny, capsys):
    sweep = "--sweep", "model.word_vector_dim=1,2"  # unused without vectors, so the rows tie
    command = "vgnsl", "-o", json.dumps(tiny | {"trainer.num_epochs": 1}), "--seeds", 2, *sweep
    for _ in range(2):  # the second time, no run is trained
        experiment(tmp_path, *command)
        out, err = capsys.readouterr()
        for text in (err, (tmp_path / "results.md").read_text("utf-8")):
            assert re.search(r"Training data: \S+train_caps.txt. Gold trees: none", text)
        assert "Warning (model.word_vector_dim=2, seed 1, 2): This run has 4 steps" in err
        for text in (out, (tmp_path / "results.md").read_text("utf-8")):
            assert "dim=1 (chosen, in a near tie)" in text and "dim=2 is within 1 point" in text


def test_stored_figures_are_kept_beside_a_new_section(tmp_path, data, capsys):
    def write_plan(**sections):
        test, parts = str(data / "labelled.txt"), []
        for name, configs in sections.items():
            rows = [{"label": c, "config": c, "seeds": 1, "test": test} for c in configs]
            parts.append({"name": name, "title": name, "rows": rows})
        (tmp_path / "plan.json").write_text(
            json.dumps({"version": 1, "title": "T", "sections": parts})
        )
        return "--plan", tmp_path / "plan.json"

    old = experiment(tmp_path / "old", *write_plan(a=["left", "right", "pmi"]))
    shutil.rmtree(tmp_path / "old/runs")
    plan = write_plan(b=["right_punct"], a=["left", "pmi", "right"])
    trained = experiment(tmp_path / "new", *plan, "--only", "b")
    figures = "--figures", tmp_path / "old/results.json"
    new, kept = experiment(tmp_path / "new", *plan, *figures)["sections"]
    assert new == trained["sections"][0]
    assert kept["rows"] == [old["sections"][0]["rows"][n] for n in (0, 2, 1)]

    # The stored gains are over "left", so they can't serve a table with another reference.
    command = *write_plan(a=["right", "left"]), *figures, "--output", tmp_path / "new"
    assert main(["experiment", *map(str, command)]) == 1
    assert "Train that section first" in capsys.readouterr().err


def test_another_decoder_needs_no_training(tmp_path, data, tiny):
    overrides = {key: value for key, value in tiny.items() if key != "model.hidden_dim"}
    row = {"label": "a", "config": "prpn", "seeds": 1, "test": str(data / "labelled.txt")}
    row["overrides"] = overrides | {"trainer.num_epochs": 1}
    biased = {"model.right_biased": True}
    rows = [row, row | {"decoding": biased}, row | {"overrides": row["overrides"] | biased}]
    plan = {"version": 1, "title": "T", "sections": [{"name": "a", "title": "A", "rows": rows}]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    results = experiment(tmp_path, "--plan", tmp_path / "plan.json")
    plain, decoded, trained = (row["scores"]["f1"] for row in results["sections"][0]["rows"])
    assert results["runs"] == 2
    assert plain != decoded == trained


def test_each_row_is_compared_with_its_reference(tmp_path, data):
    test = str(data / "labelled.txt")
    seeds = {"random": 3, "left": 1, "right": 1}
    rows = [{"label": k, "config": k, "seeds": n, "test": test} for k, n in seeds.items()]
    rows += [rows[0] | {"label": "again", "epoch": 1, "reference": "random"}]
    rows += [rows[0] | {"label": "lone", "seeds": 1}]
    section = {"name": "a", "title": "A", "columns": ["f1"], "reference": "left", "rows": rows}
    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"version": 1, "title": "T", "sections": [section]}))
    results = experiment(tmp_path, "--plan", plan)
    random, left, right, again, lone = results["sections"][0]["rows"]
    assert results["runs"] == 5  # the row at an epoch shares the first row's runs
    assert left["difference"] is None and again["difference"]["p_value"] == 1
    assert "difference" not in lone  # one seed can't show how random trees vary

    gold = read_trees(test)

    def counts(row):
        parsers = [load_parser(tmp_path / run["folder"]) for run in row["runs"]]
        parses = [parser.parse([tree.tokens for tree in gold]) for parser in parsers]
        return np.array([list(map(BracketScorer().add, gold, trees)) for trees in parses])

    for row in (random, right):
        expected = compare_runs(counts(left), counts(row))
        assert row["difference"] == {"from": "left"} | expected._asdict()
        assert expected.difference == pytest.approx(row["scores"]["f1"] - left["scores"]["f1"])
    page = (tmp_path / "results.md").read_text("utf-8").replace("\xa0", " ")
    assert "| {:+.1f} ({:+.1f} to {:+.1f}) |".format(*expected) in page

    # Earlier releases cached the scores without the sentences' counts.
    for path in tmp_path.glob("runs/*/*/scores/*.npy"):
        path.unlink()
    assert experiment(tmp_path, "--plan", plan, "--no-train") == results


def train_seeds(config, overrides, seeds, output, jobs=None):
    runs = plan_runs(config, overrides, seeds, output)
    train_all(runs, jobs)
    return runs


def test_interrupted_and_parallel_runs_end_as_an_unbroken_one(tmp_path, tiny, monkeypatch):
    (whole,) = train_seeds("vgnsl_hi", tiny, [1], tmp_path / "whole")
    record, trained = recording._EpochRecorder.on_epoch, []

    def interrupt_once(self, trainer, metrics, epoch, **kwargs):
        record(self, trainer, metrics, epoch, **kwargs)
        trained.append(epoch)
        if trained == [0, 1]:
            raise KeyboardInterrupt

    monkeypatch.setattr(recording._EpochRecorder, "on_epoch", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train_seeds("vgnsl_hi", tiny, [1], tmp_path / "broken")
    for _ in range(2):
        (resumed,) = train_seeds("vgnsl_hi", tiny, [1], tmp_path / "broken")
    assert trained == [0, 1, 1, 2]
    parallel, other = train_seeds("vgnsl_hi", tiny, [1, 2], tmp_path / "parallel", jobs=2)
    for run in (resumed, parallel):
        same_weights(run.folder, whole.folder)
        assert run.summary["best_epoch"] == whole.summary["best_epoch"]
        assert all(np.array_equal(run.spans(epoch), whole.spans(epoch)) for epoch in (1, 2, 3))
        assert not list(run.folder.glob("training_state*"))
    assert not np.array_equal(other.spans(3), whole.spans(3))


def test_a_run_is_known_by_its_settings_and_the_content_of_its_data(tmp_path, data, tiny):
    def folder(config, changes):
        return plan_runs(config, tiny | changes, [1], tmp_path)[0].folder

    usual = folder("vgnsl_hi", {})
    assert folder("vgnsl", {"model.head_initial_weight": 20.0}) == usual != folder("vgnsl", {})
    assert folder("vgnsl_hi", {"trainer.cuda_device": 0}) == usual
    moved = {"train_data_path": str(shutil.copytree(data, tmp_path / "moved") / "train_caps.txt")}
    assert folder("vgnsl_hi", moved) == usual
    np.save(tmp_path / "moved" / "train_ims.npy", np.ones((60, 96), np.float32))
    assert folder("vgnsl_hi", moved) != usual


def test_a_failing_run_spares_the_others(tmp_path, tiny):
    (bad,) = plan_runs("vgnsl", tiny | {"model.objective": "typo"}, [1], tmp_path)
    (good,) = plan_runs("vgnsl", tiny, [1], tmp_path)
    with pytest.raises(InputError, match="not 'typo'"):
        train_all([bad, good], jobs=1)
    assert good.finished and not bad.finished


def test_a_row_scored_at_an_epoch_equals_a_run_that_stops_there(tmp_path, data, tiny):
    row = {"label": "a", "config": "vgnsl_hi_coco", "seeds": 1, "epoch": 2}
    row["test"], overrides = str(data / "labelled.txt"), tiny | {"data_loader.batches_per_epoch": 7}
    rows = [row | {"overrides": overrides | {"trainer.num_epochs": n}} for n in (2, 3)]
    plan = {"version": 1, "title": "T", "sections": [{"name": "a", "title": "A", "rows": rows}]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    results = experiment(tmp_path, "--plan", tmp_path / "plan.json")
    short, long = (row["runs"][0] for row in results["sections"][0]["rows"])
    assert (long["epoch"], long["epochs"]) == (2, 3) and short["scores"] == long["scores"]
    assert (tmp_path / "results.md").read_text("utf-8").count("at step 14 |") == 2
    assert "This run has 21 steps" in (tmp_path / long["folder"] / "out.log").read_text("utf-8")


def test_table_1_from_a_download_in_the_authors_layout(tmp_path, data):
    brief = '{"trainer.num_epochs": 1, "vocabulary.min_count": 1}'
    command = "--plan", "mscoco", "--data", data, "--seeds", 2, "-o", brief

    def rows(results, section=0):
        return {row["config"]: row for row in results["sections"][section]["rows"]}

    table = rows(experiment(tmp_path, *command, "--only", "left"))
    assert [name for name, row in table.items() if row["runs"]] == ["left"]
    assert "| PRPN | not run (72.8) |" in (tmp_path / "results.md").read_text(encoding="utf-8")

    table = rows(experiment(tmp_path, *command))
    lacking = {"vgnsl_hi_fasttext", "turney", "turney_hi", "brysbaert", "brysbaert_hi"}
    assert {name for name, row in table.items() if "f1" not in row["scores"]} == lacking
    stochastic = {"random", "prpn", "onlstm", "gumbel", "vgnsl", "vgnsl_hi"}
    assert {name for name, row in table.items() if "self_f1" in row["scores"]} == stochastic
    gold = read_trees(data / "labelled.txt")
    left = score_trees(gold, load_parser("left").parse([tree.tokens for tree in gold]))
    assert table["left"]["scores"]["f1"] == pytest.approx(left["f1"])
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    assert "| Left | no label (51.4) |" in page and "| needs vectors (54.4) |" in page
    assert "(0.72) | needs mrc | 0 of 1 |" in page  # not "0" words scored

    inputs = {
        "trees": data / "labelled.txt",
        "brysbaert": DEMO / "synthetic_brysbaert.tsv",
        "mrc": DEMO / "synthetic_mrc.csv",
        "vectors": DEMO / "synthetic_vectors.txt",
    }
    results = experiment(tmp_path, *command, *(f"--input={k}={v}" for k, v in inputs.items()))
    assert all("NP" in row["scores"] for row in rows(results).values())
    assert rows(results)["left"]["scores"]["NP"] == pytest.approx(left["recall_by_label"]["NP"])

    ratings, estimates = rows(results, 2)["brysbaert"], rows(results, 2)["vgnsl"]
    rated, expected = load_parser(tmp_path / ratings["runs"][0]["folder"]), []
    for run in rows(results)["vgnsl"]["runs"]:
        parser = load_parser(tmp_path / run["archive"])
        words = results["sections"][2]["frequent_words"]
        pairs = [(rated.concreteness(word), parser.concreteness(word)) for word in words]
        expected.append(statistics.correlation(*zip(*(p for p in pairs if None not in p))))
    assert estimates["correlations"][1] == pytest.approx(np.mean(expected))
    assert "Brysbaert" in (tmp_path / "results" / "concreteness.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either training configs or a --plan"),
        (["nonesuch"], "not the name of a training config"),
        (["left", "-o", "[1]"], "must be an object"),
        (["left", "-o", "{"], "--overrides"),
        (["left", "-o", '{"modle.x": 1}'], "modle.x"),
        (["left", "--test", "absent.txt"], "absent.txt"),
        (["left", "--only", "right"], "names no config in the plan"),
        (["left", "--data", "."], "goes with a --plan"),
        (["left", "--page", "page"], "must end in .md"),
        (["vgnsl", "--sweep", "model.margin=1,2", "--seeds", "1"], "at least two"),
        (
            ["--plan", "nonesuch"],
            "not the name of a plan (coco_objects, ",
        ),
        (["--plan", "mscoco"], "--data must name"),
        (["--plan", "mscoco", "--data", "absent"], "no such file or folder"),
        (["--plan", "mscoco", "--data", ".", "--input", "vectros=."], "vectros"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, capsys, arguments, message):
    assert main(["experiment", *arguments, "--output", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
