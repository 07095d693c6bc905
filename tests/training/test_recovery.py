"""The same seed gives the same model, even if its run is killed and resumed."""

import signal
from functools import partial

import pytest

from tests.support.commands import metrics_of, train
from tests.support.interruptions import BATCHES, SETTINGS, STEP, die_at, weights
from vgnsl_plugin import InputError, load_parser


@pytest.fixture(scope="module", params=["+selection_score", "-selection_score"])
def unbroken(request, tmp_path_factory):
    """Choosing the worst epoch makes sure that one run keeps an earlier epoch than its last."""
    settings = SETTINGS | {"trainer.validation_metric": request.param}
    folder = tmp_path_factory.mktemp("unbroken") / "run"
    train(folder, settings)
    assert request.param[0] == "+" or metrics_of(folder)["best_epoch"] < 2
    return folder, settings


def test_the_seed_decides_the_model(unbroken, tmp_path):
    folder, settings = unbroken
    train(tmp_path / "same", settings)
    train(tmp_path / "other", settings | {"pytorch_seed": 2})
    assert weights(tmp_path / "same") == weights(folder) != weights(tmp_path / "other")


MOMENTS = {
    "in the first epoch": (*STEP, 2),
    "in the last epoch": (*STEP, 2 * BATCHES + 2),
    "between a checkpoint's two files": ("torch", "save", 4),
    "before the best epoch is noted": (
        "allennlp.training.gradient_descent_trainer",
        "hardlink_or_copy",
        1,
    ),
    "while the parser is stored": ("safetensors.numpy", "save", 1),
    "while the archive is written": ("tarfile", "TarFile.add", 3),
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_run_resumes_to_the_unbroken_runs_weights(unbroken, tmp_path, moment):
    (folder, settings), run = unbroken, tmp_path / "run"
    killed = train(run, settings, before=partial(die_at, *MOMENTS[moment]), check=False)
    assert killed.status == -signal.SIGKILL
    train(run, settings, "--recover")
    assert weights(run) == weights(folder)
    assert metrics_of(run)["best_epoch"] == metrics_of(folder)["best_epoch"]
    assert load_parser(run / "model.tar.gz").kind == "vgnsl"


def test_a_checkpoint_within_an_epoch_does_not_replace_the_best(unbroken, tmp_path):
    (folder, settings), run = unbroken, tmp_path / "run"
    settings = settings | {"trainer.checkpointer.save_every_num_batches": 1}
    killed = train(run, settings, before=partial(die_at, *STEP, BATCHES + 3), check=False)
    assert killed.status == -signal.SIGKILL
    train(run, settings, "--recover")
    assert weights(run) == weights(folder)


def test_the_archive_of_an_interrupted_run_says_how_to_finish(tmp_path):
    interrupt = partial(die_at, *STEP, BATCHES + 2, signal.SIGINT)
    assert train(tmp_path / "run", SETTINGS, before=interrupt, check=False).status != 0
    for path in (tmp_path / "run", tmp_path / "run/model.tar.gz"):
        with pytest.raises(InputError, match="interrupted.*--recover"):
            load_parser(path)
