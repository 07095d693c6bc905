"""Two gloo processes on loopback, under `allennlp train`."""

import json
import os
import socket

import numpy as np
import pytest

from tests.conftest import FIXTURES
from tests.support.commands import SMALL, evaluate, metrics_of, train

# An odd count, which two processes can't share evenly.
IMAGES, CAPTIONS = 99, 495
LOADERS = {
    "captions": {"type": "captions", "batch_size": 64, "shuffle": True},
    "multiprocess": {"type": "multiprocess", "batch_size": 64, "shuffle": True},
}


@pytest.fixture(scope="module")
def captions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    np.save(folder / "my_ims.npy", np.load(FIXTURES / "demo/dev_ims.npy")[:IMAGES])
    for name in ("caps.txt", "trees.txt"):
        lines = (FIXTURES / f"demo/dev_{name}").read_text().splitlines(keepends=True)
        (folder / f"my_{name}").write_text("".join(lines[:CAPTIONS]))
    return folder / "my_caps.txt"


def on_loopback():
    (name,) = (name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
    os.environ["GLOO_SOCKET_IFNAME"] = name


def train_in_two(folder, captions, loader, more=(), **options):
    settings = SMALL | {
        "distributed": {"cuda_devices": [-1, -1]},
        "train_data_path": captions,
        "validation_data_path": captions,
        "data_loader": loader,
        "validation_data_loader": loader,
        "trainer.callbacks": [
            {"type": "caption_training"},
            {"type": "tests.support.witness.Witness"},
        ],
    }
    return train(folder, settings | dict(more), before=on_loopback, **options)


@pytest.fixture(scope="module", params=LOADERS)
def run(request, captions, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param) / "run"
    test = {"test_data_path": captions, "evaluate_on_test": request.param == "captions"}
    train_in_two(folder, captions, LOADERS[request.param], test)
    return folder


def witnessed(run):
    """For each epoch, what each process saw."""
    return list(zip(*(json.loads((run / f"seen{rank}.json").read_text()) for rank in (0, 1))))


@pytest.mark.parametrize("part", ["training", "validation"])
def test_each_caption_is_seen_once_an_epoch(run, part):
    epochs = witnessed(run)
    assert len(epochs) == 2
    for first, second in epochs:
        assert sorted(first[part] + second[part]) == list(range(CAPTIONS))
        assert abs(len(first[part]) - len(second[part])) <= 4


def test_the_processes_share_their_weights_and_learn(run):
    (first, also_first), (second, also_second) = witnessed(run)
    assert first["weights"] == also_first["weights"] != second["weights"] == also_second["weights"]


def test_the_figures_are_those_of_one_process(run, captions, tmp_path):
    alone = evaluate(run / "model.tar.gz", captions, tmp_path)
    assert {"f1", "pcfg_f1", "recall_NP", "image_to_text_r1", "text_to_image_r10"} <= set(alone)
    del alone["loss"]  # a caption's negatives are those of its batch
    together = {name: metrics_of(run)[f"best_validation_{name}"] for name in alone}
    assert together == pytest.approx(alone, abs=1e-9)


def test_unequal_numbers_of_batches_are_refused(captions, tmp_path):
    loader = LOADERS["multiprocess"] | {"batch_size": CAPTIONS // 2}
    done = train_in_two(tmp_path / "run", captions, loader, check=False)
    assert done.status == 1 and "would get 2 and 1 batches" in done.output


@pytest.mark.parametrize("run", ["captions"], indirect=True)
def test_the_test_data_is_evaluated_whole(run, captions, tmp_path):
    alone = evaluate(run / "model.tar.gz", captions, tmp_path)
    for name in ("f1", "image_to_text_r1", "text_to_image_r10"):
        assert metrics_of(run)[f"test_{name}"] == pytest.approx(alone[name], abs=1e-9)


def test_a_loader_that_would_test_on_a_share_is_refused(captions, tmp_path):
    test = {"test_data_path": captions, "evaluate_on_test": True}
    done = train_in_two(tmp_path / "run", captions, LOADERS["multiprocess"], test, check=False)
    assert done.status == 1 and "evaluate_on_test needs the 'captions' data loader" in done.output
