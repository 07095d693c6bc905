"""The grammar through AllenNLP's own commands, on the synthetic demo corpus."""

import re
import signal
from functools import partial

import numpy as np
import pytest
import spacy
import torch
from allennlp.data import Batch
from allennlp.models.archival import load_archive

from tests.support.commands import evaluate, metrics_of, predict, train
from tests.support.grammar import CAPTIONS, DEMO, TINY, f1
from tests.support.interruptions import die_at, weights
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.experiments.runner import train_all
from vgnsl_plugin.experiments.runs import plan_runs


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grammar") / "run"
    train(folder, {}, config="grammar")
    return folder


def test_the_config_as_it_stands_beats_right_branching(run):
    assert f1(run) > f1("right_punct") + 10
    assert metrics_of(run)["best_epoch"] == metrics_of(run)["epoch"]  # nothing chose by F1


def test_it_keeps_the_concreteness_of_its_guide(run):
    parser = load_parser(run)
    assert parser.concreteness("dog") > parser.concreteness("the")
    assert parser.concreteness("unheard-of") is None


def test_allennlp_and_spacy_agree_with_the_stored_parser(run, tmp_path):
    archive, sentences = run / "model.tar.gz", [*CAPTIONS[:20], ["zebras", "graze"], ["dog"]]
    trees = load_parser(archive).parse(sentences)
    outputs = predict(archive, [{"tokens": s} for s in sentences], tmp_path, "--batch-size", 7)
    assert [output["trees"] for output in outputs] == list(map(str, trees))
    assert evaluate(archive, DEMO / "dev_trees.txt", tmp_path)["f1"] == f1(archive)
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": str(archive)})
    docs = nlp.pipe(map(" ".join, sentences))
    assert [doc[:]._.parse_string for doc in docs] == list(map(str, trees))


def test_the_loss_is_that_of_the_instances_given(run):
    archive = load_archive(run / "model.tar.gz")

    def loss(*sentences, **extras):
        batch = Batch([archive.dataset_reader.text_to_instance(s.split()) for s in sentences])
        batch.index_instances(archive.model.vocab)
        return archive.model.train()(**batch.as_tensor_dict(), **extras)["loss"].item()

    good, bad = " ".join(CAPTIONS[0]), " ".join(CAPTIONS[0][-2::-1])
    assert loss(good) < loss(bad)
    assert loss(good, bad) == pytest.approx((loss(good) + loss(bad)) / 2, rel=1e-4)
    whole = np.array([0, 2, 0], np.float32)  # the chart of two words: only their phrase has a bonus
    assert loss("a dog", span_bonuses=whole) == pytest.approx(loss("a dog") - 2, abs=1e-4)


def test_recovery_reuses_the_finished_stages(tmp_path):
    settings = TINY | {"dataset_reader.max_instances": 500}
    train(tmp_path / "unbroken", settings, config="grammar")
    die = partial(die_at, "safetensors.numpy", "save", 3)  # as the second draft is stored
    killed = train(tmp_path / "run", settings, config="grammar", before=die, check=False)
    assert killed.status == -signal.SIGKILL
    output = train(tmp_path / "run", settings, "--recover", config="grammar").output
    assert re.findall(r"Training the stage '(\w+)'", output) == ["draft2"]
    assert weights(tmp_path / "run") == weights(tmp_path / "unbroken")


def test_a_config_replaces_the_pcfg(tmp_path):
    overrides = TINY | {
        "model.pcfg": {"type": "tests.support.parts.ScalarPcfg", "spread": 0.1},
        "model.guide.archive": "left",
        "model.bonuses.guide.weight": 10,
        "model.drafts.count": 1,
        "model.drafts.revisions": {},
        "model.drafts.training.optimizer": {"type": "adam", "lr": 0.1, "max_grad_norm": 3},
        "trainer.optimizer.lr": 0.1,
    }
    train(tmp_path / "run", overrides, config="grammar")
    assert "pcfg.children_" in torch.load(tmp_path / "run/best.th")
    (output,) = predict(tmp_path / "run/model.tar.gz", [{"tokens": CAPTIONS[0]}], tmp_path)
    theirs, ours = (load_parser(model).parse(CAPTIONS) for model in ("left", tmp_path / "run"))
    assert output["trees"] == str(ours[0]) and score_trees(theirs, ours)["f1"] > 90


def test_one_caption_an_image_trains_and_the_seed_fixes_the_model(tmp_path):
    lines = (DEMO / "train_caps.txt").read_text().splitlines()[::5]
    lines[:3] = ["", "dog", "."]
    (tmp_path / "captions.txt").write_text("".join(line + "\n" for line in lines))
    data = {"captions": tmp_path / "captions.txt", "features": DEMO / "train_ims.npy"}
    rules = []
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        overrides = TINY | {"train_data_path": data, "pytorch_seed": seed}
        train(tmp_path / name, overrides, config="grammar")
        rules.append(load_parser(tmp_path / name).arrays["log_rules"])
    assert np.array_equal(rules[0], rules[1])
    assert not np.allclose(rules[0], rules[2])


@pytest.mark.parametrize("guide", ["left", "right_punct"])
def test_a_given_guide_needs_no_images_and_leads_the_grammar(tmp_path, guide):
    (tmp_path / "captions.txt").write_text((DEMO / "train_caps.txt").read_text())
    overrides = TINY | {
        "train_data_path": tmp_path / "captions.txt",
        "model.guide.archive": guide,
        "model.bonuses.guide.weight": 10,
        "model.drafts.count": 0,
        "trainer.num_epochs": 3,
        "trainer.optimizer.lr": 0.03,
    }
    train(tmp_path / "run", overrides, config="grammar")
    theirs, ours = (load_parser(model).parse(CAPTIONS) for model in (guide, tmp_path / "run"))
    assert score_trees(theirs, ours)["f1"] > 90


def test_trained_models_vote_as_drafts(tmp_path):
    overrides = TINY | {
        "model.guide.archive": "right",
        "model.drafts.count": 0,
        "model.drafts.archives": ["left", "right", "left"],
        "model.drafts.revisions": {},
        "trainer.optimizer.lr": 0.03,
    }
    train(tmp_path / "run", overrides, config="grammar")
    theirs, ours = (load_parser(model).parse(CAPTIONS) for model in ("left", tmp_path / "run"))
    assert score_trees(theirs, ours)["f1"] > 90


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"model.nonterminal": 3}, "model.nonterminal is not a key of Grammar"),
        ({"model.preterminals": 0}, "preterminals must be at least 1, not 0"),
        ({"model.head_direction": "left"}, "head_direction must be 'initial' or 'final' or"),
        ({"model.drafts.count": -1}, "count must be at least 0"),
        ({"model.drafts.revisions.opening.threshold": 40}, "threshold must be from 0 to 1"),
        ({"model.bonuses.overlap.weight": 30}, "model.bonuses: a span gets a bonus of"),
        (
            {"model.drafts.count": 0, "model.drafts.archives": "left", "model.drafts.weight": 51},
            "model.drafts.weight: a span gets a bonus of 51",
        ),
        (
            {"model.drafts.training.max_length": 1},
            "none is within min_length (3) and max_length (1)",
        ),
        ({"model.guide.archive": None, "train_data_path": "text.txt"}, "grammar_text.jsonnet"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, monkeypatch, overrides, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text((DEMO / "dev_caps.txt").read_text())
    data = dict.fromkeys(("train_data_path", "validation_data_path"), str(DEMO / "dev_caps.txt"))
    settings = TINY | data | {"model.guide.archive": "left"} | overrides
    with pytest.raises(InputError, match=re.escape(cause)):
        train_all(plan_runs("grammar", settings, [1], tmp_path), jobs=1)
