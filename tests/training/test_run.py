"""How a run ends: with a summary, or with one line that names a bad config value."""

import math
from statistics import fmean

import pytest
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError

from tests.conftest import ROOT
from tests.support.commands import SMALL, metrics_of, train
from vgnsl_plugin.corpora.reading import read_corpus

FEW = SMALL | {"dataset_reader.max_instances": 200}


def test_the_log_ends_with_the_scores_the_archive_and_each_warning(tmp_path):
    run = tmp_path / "run"
    output = train(run, FEW | {"data_loader.max_length": 9}).output
    lines = output[output.index("Training has finished") :].strip().splitlines()
    metrics = metrics_of(run)
    assert lines[0].endswith(f"after {metrics['best_epoch'] + 1} of 2 epochs.")
    assert f"F1 (vgnsl convention) {metrics['best_validation_f1']:.1f}" in lines[1]
    assert f"R@1 {metrics['best_validation_image_to_text_r1']:.1f}" in lines[1]
    assert lines[2] == f"  Archive: {run / 'model.tar.gz'}" and (run / "model.tar.gz").exists()
    assert "over max_length (9)" in lines[3] and lines[4].startswith("  Warning: This run has 2 ")
    assert len(lines) <= 7


def test_tensorboard_gets_the_reward_and_the_entropy(tmp_path):
    train(tmp_path, FEW | {"trainer.callbacks": [{"type": "tensorboard"}]})
    events = b"".join(path.read_bytes() for path in (tmp_path / "log/train").iterdir())
    assert b"reward" in events and b"policy_entropy" in events
    # An untrained policy is near uniform, so a merge among k pairs has an entropy of log k.
    captions = read_corpus(ROOT / "fixtures/demo/train_caps.txt").captions[:200]
    uniform = fmean(math.log(k) for tokens in captions for k in range(1, len(tokens) + 2))
    assert metrics_of(tmp_path)["training_policy_entropy"] == pytest.approx(uniform, rel=0.01)
    assert metrics_of(tmp_path)["training_reward"] > 0


def test_a_bad_value_is_the_last_line(tmp_path):
    done = train(tmp_path / "run", {"model.head_direction": "left"}, check=False)
    wanted = "model.head_direction must be 'initial' or 'final' or 'auto', not 'left'"
    assert done.status == 1 and done.output.strip().endswith(wanted)


@pytest.mark.parametrize(
    ("key", "value", "allowed"),
    [
        ("model.margin", -1, "must be at least 0, not -1"),
        ("model.margin", "wide", "must be a number, not 'wide'"),
        ("model.margin", None, "must be a number, not null"),
        ("model.hidden_dim", 1.5, "must be a whole number, not 1.5"),
        ("model.hidden_dim", None, "must be a whole number, not null"),
        ("model.compiled", "false", "must be true or false, not 'false'"),
        ("model.objective", "paper", "must be 'released' or 'printed', not 'paper'"),
        ("model.embedding_deviation", 0, "must be more than 0"),
        ("model.margn", 1, "is not a key of Vgnsl. It has: .* margin"),
        ("model.type", "vgnls", "'vgnsl'"),
        ("data_loader.batch_size", 0, "must be at least 1"),
        ("data_loader.batch_size", None, "must be a whole number, not null"),
        ("validation_data_loader.batch_size", "9", "must be a whole number"),
        ("data_loader.image_fraction", 2, "must be in"),
        ("data_loader.batchsize", 9, "is not a known key. Those are: batch_size"),
        ("dataset_reader.lang", "de", "is not a known key. Those are: .*language"),
        ("vocabulary.min_count", 10**6, r"must be at most \d+ here"),
        ("trainer.num_epochs", 0, "must be at least 1"),
        ("trainer.epochs", 3, "is not a known key. Those are: .*num_epochs"),
        ("trainer.grad_norm", "big", "must be a number or true or false"),
        ("trainer.optimizer.lr", -1, "must be more than 0"),
        ("trainer.optimizer.lr", "5e-4", "must be a number"),
        ("trainer.optimizer.max_grad_norm", 0, "must be more than 0"),
        ("trainer.optimizer.betas", [1, 1], "must be two numbers"),
        ("trainer.learning_rate_scheduler.milestones", 3, "must be a list"),
    ],
)
def test_a_bad_value_is_named_with_what_it_allows(key, value, allowed, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    params = Params.from_file("training_configs/vgnsl_hi.jsonnet", FEW | {key: value})
    del params["include_in_archive"], params["pytorch_seed"]
    with pytest.raises(ConfigurationError, match=f"{key}.*{allowed}"):
        TrainModel.from_params(params, serialization_dir=str(tmp_path), local_rank=0)
