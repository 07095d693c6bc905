"""Training, resuming, evaluating and encoding photos on a GPU. Without one, all of this skips."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from allennlp.commands import main as allennlp_main
from allennlp.commands.train import train_model_from_file
from safetensors.torch import save_file
from torch.nn.utils.rnn import pad_sequence
from torchvision.models import resnet18

import vgnsl_plugin.components  # noqa: F401
from tests.conftest import FIXTURES, ROOT
from tests.support.scenes import write_photos
from tests.support.vgnsl import ORACLE, check_against_oracle, close, oracle_system
from vgnsl_plugin.cli import main
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.photos.extraction import extract
from vgnsl_plugin.training.trainer.callback import CaptionTraining
from vgnsl_plugin.trees.tree_files import read_trees

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DEMO = FIXTURES / "demo"
GOLD = read_trees(DEMO / "dev_trees.txt")
SENTENCES = [list(tree.tokens) for tree in GOLD]
BRIEF = {"dataset_reader.max_instances": 1000, "trainer.num_epochs": 3, "trainer.cuda_device": 0}
SYSTEMS = {
    "vgnsl_hi": {},
    "vgnsl_hi-printed": {"model.objective": "printed"},
    "vgnsl_hi_fasttext": {"model.centre_features": True},
    "grammar": {"model.drafts.count": 1, "model.guide.training.num_epochs": 1},
    "prpn": {},
    "onlstm": {},
    "prpn-amp": {"trainer.use_amp": True},
    "onlstm-amp": {"trainer.use_amp": True},
    "gumbel": {},
    "compound_pcfg": {"data_loader.batch_size": 32},
    "vc_pcfg": {"data_loader.batch_size": 32},
}

WITHOUT_A_GPU = """
import sys, torch
from allennlp.models import load_archive
from vgnsl_plugin import load_parser
from vgnsl_plugin import read_trees
import vgnsl_plugin.components
assert not torch.cuda.is_available()
sentences = [tree.tokens for tree in read_trees(sys.argv[2])]
for parser in load_parser(sys.argv[1]), load_archive(sys.argv[1]).model.parser:
    print(*parser.parse(sentences), sep="\\n")
"""


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def allennlp(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["allennlp", *map(str, arguments)])
        allennlp_main()

    return run


def train(system, folder, **options):
    config = ROOT / "training_configs" / f"{system.partition('-')[0]}.jsonnet"
    return train_model_from_file(config, folder, BRIEF | SYSTEMS[system], **options)


def read(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("case", ORACLE["cases"], ids=["plain", "head-initial"])
def test_reproduces_the_oracle(case):
    check_against_oracle(oracle_system().cuda(), "by_torch", case)


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_a_step_never_waits_for_the_host_and_equals_the_kernels():
    ids = pad_sequence([torch.tensor(caption) for caption in ORACLE["captions"]], batch_first=True)
    images = torch.tensor(ORACLE["images"])
    draws = torch.rand(ids.shape, generator=torch.Generator().manual_seed(0))
    options = {"head_initial_weight": 20}
    expected, gradients = oracle_system().step(
        "by_kernels", ORACLE["captions"], images, draws, **options
    )
    system, ids, images, draws = (part.cuda() for part in (oracle_system(), ids, images, draws))
    system.configure(**options)
    torch.cuda.set_sync_debug_mode("error")
    try:
        step = system.by_torch(ids, images, draws)
        step.loss.backward()
        with pytest.raises(RuntimeError, match="synchroniz"):
            step.loss.item()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(step.positions.cpu(), expected.positions)
    for name, gradient in system.named(lambda parameter: parameter.grad).items():
        close(gradient, gradients[name], 2e-4)


@pytest.mark.parametrize("system", SYSTEMS)
def test_trains_on_the_gpu_and_parses_alike_with_and_without_one(system, tmp_path, allennlp):
    model = train(system, tmp_path / "run")
    assert all(parameter.is_cuda for parameter in model.parameters())
    first, last = (read(tmp_path / f"run/metrics_epoch_{epoch}.json") for epoch in (0, 2))
    assert last["training_loss"] < first["training_loss"]
    trees = model.parser.parse(SENTENCES)
    expected, archive = list(map(str, trees)), tmp_path / "run" / "model.tar.gz"

    command = [sys.executable, "-c", WITHOUT_A_GPU, archive, DEMO / "dev_trees.txt"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output(command, env=hidden, text=True)
    assert output.splitlines() == expected * 2

    result = tmp_path / "result.json"
    on_the_gpu = "--cuda-device", 0, "--output-file", result
    allennlp("evaluate", archive, DEMO / "dev_caps.txt", *on_the_gpu)
    assert read(result)["f1"] == pytest.approx(score_trees(GOLD, trees)["f1"])

    inputs = tmp_path / "inputs.jsonl"
    inputs.write_text("".join(json.dumps({"tokens": tokens}) + "\n" for tokens in SENTENCES))
    allennlp("predict", archive, inputs, "--batch-size", 200, "--silent", *on_the_gpu)
    assert [json.loads(line)["trees"] for line in result.read_text().splitlines()] == expected


@pytest.mark.parametrize("system", ["vgnsl_hi", "grammar", "onlstm"])
def test_a_recovered_run_ends_as_an_unbroken_one(system, tmp_path, monkeypatch):
    whole = train(system, tmp_path / "whole")
    on_epoch, epochs = CaptionTraining.on_epoch, []

    def fail_once(self, trainer, metrics, epoch, **kwargs):
        epochs.append(epoch)
        if epochs == [0, 1]:
            raise MemoryError
        on_epoch(self, trainer, metrics, epoch, **kwargs)

    monkeypatch.setattr(CaptionTraining, "on_epoch", fail_once)
    with pytest.raises(MemoryError):
        train(system, tmp_path / "broken")
    resumed = train(system, tmp_path / "broken", recover=True)
    assert epochs == [0, 1, 1, 2]
    # Not to the last bit: a GPU may add up gradients in any order.
    losses = [
        read(tmp_path / f"{run}/metrics.json")["training_loss"] for run in ("whole", "broken")
    ]
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
    assert score_trees(whole.parser.parse(SENTENCES), resumed.parser.parse(SENTENCES))["f1"] > 98


def test_an_experiment_names_its_gpu_and_scores_as_the_cpu_does(tmp_path):
    options = "-o", json.dumps(BRIEF), "--seeds", 2, "--jobs", 1, "--test", DEMO / "dev_trees.txt"
    assert main(["experiment", "prpn", "vgnsl", *map(str, options), "--output", str(tmp_path)]) == 0
    assert f"on {torch.cuda.get_device_name(0)} |" in (tmp_path / "results.md").read_text("utf-8")
    for row in read(tmp_path / "results.json")["sections"][0]["rows"]:
        trees = [load_parser(tmp_path / run["archive"]).parse(SENTENCES) for run in row["runs"]]
        f1 = [score_trees(GOLD, parses)["f1"] for parses in trees]
        assert row["scores"]["f1"] == pytest.approx(np.mean(f1))


def test_photo_features_are_those_of_the_cpu(tmp_path):
    torch.manual_seed(0)
    network, weights = resnet18(), str(tmp_path / "resnet.safetensors")
    network(torch.randn(4, 3, 64, 64))  # gives the batch norms statistics of their own
    save_file(network.state_dict(), weights)
    names = [f"{number}.jpg" for number in range(130)]
    photos = sorted(write_photos(tmp_path / "photos", names).iterdir())
    gpu, cpu = Encoder(weights, size=64), Encoder(weights, size=64, device="cpu")
    assert gpu.device.type == "cuda" and gpu.batch_size < len(photos)
    found, expected = (
        np.array(list(extract(photos, encoder, tmp_path)[0]), float) for encoder in (gpu, cpu)
    )
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < 5e-3  # cuDNN convolves in TensorFloat-32
