"""AllenNLP's ordinary options, on a small part of the synthetic demo corpus."""

import json
import re
import signal
from functools import partial

import numpy as np
import pytest
import torch
from allennlp.common import Params
from allennlp.data import DataLoader
from allennlp.models.archival import load_archive

from tests.conftest import FIXTURES, ROOT
from tests.support.commands import SMALL, allennlp, evaluate, metrics_of, train
from tests.support.grammar import TINY
from tests.support.interruptions import BATCHES, SETTINGS, STEP, die_at, weights
from tests.support.witness import watch_vectors
from vgnsl_plugin import load_parser
from vgnsl_plugin.components import FusedAdam, ImageCaptionReader, Plateau
from vgnsl_plugin.corpora.reading import read_corpus

DEMO = FIXTURES / "demo"
FEW = {"dataset_reader.max_instances": 500, "trainer.num_epochs": 1}
NEW_WORDS = {"dog": "hound", "cat": "kitten", "red": "scarlet", "on": "upon", "the": "thee"}
MODELS = {
    "vgnsl_hi": SMALL,
    "grammar": TINY,
    "prpn": {"model.embedding_dim": 8, "model.layers": 1},
    "onlstm": {"model.embedding_dim": 16},
    "gumbel": {"model.embedding_dim": 8},
}


@pytest.fixture(scope="module")
def reworded(tmp_path_factory):
    """Captions with words that no model has seen."""
    folder = tmp_path_factory.mktemp("reworded")
    text = re.sub(r"\w+", lambda m: NEW_WORDS.get(m[0], m[0]), (DEMO / "dev_caps.txt").read_text())
    (folder / "new_caps.txt").write_text(text)
    np.save(folder / "new_ims.npy", np.load(DEMO / "dev_ims.npy"))
    return folder / "new_caps.txt"


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param) / "run"
    train(folder, MODELS[request.param] | FEW, config=request.param)
    return request.param, folder / "model.tar.gz"


def test_an_extended_vocabulary_leaves_the_trees_alone(trained, reworded):
    model, captions = load_archive(trained[1]).model, read_corpus(reworded).captions[:50]
    before = model.parser.parse(captions)
    model.vocab.add_tokens_to_namespace(list(NEW_WORDS.values()), "tokens")
    model.extend_embedder_vocab()
    assert model.parser.knows("hound")
    assert [tree.spans for tree in model.parser.parse(captions)] == [tree.spans for tree in before]


@pytest.mark.parametrize("trained", ["vgnsl_hi", "grammar"], indirect=True)
def test_from_archive_learns_new_words(trained, reworded, tmp_path):
    config, archive = trained
    model = {"type": "from_archive", "archive_file": archive}
    train(tmp_path / "run", FEW | {"model": model, "train_data_path": reworded}, config=config)
    old, new = load_parser(archive), load_parser(tmp_path / "run")
    assert all(new.knows(word) and not old.knows(word) for word in NEW_WORDS.values())
    if config == "vgnsl_hi":
        rows = new.arrays["embedding"]
        assert rows[-2:] == pytest.approx(old.arrays["embedding"][-2:], abs=0.01)  # the markers
        assert not np.array_equal(rows[new.words["hound"]], rows[new.words["kitten"]])
    scores = evaluate(tmp_path / "run/model.tar.gz", DEMO / "dev_caps.txt", tmp_path)
    assert scores["f1"] == metrics_of(tmp_path / "run")["validation_f1"]


@pytest.mark.parametrize("trained", ["prpn", "grammar"], indirect=True)
def test_evaluate_gives_the_perplexity_of_plain_text_with_new_words(trained, reworded, tmp_path):
    (tmp_path / "plain.txt").write_text(reworded.read_text())
    flags = "--extend-vocab", "--output-file", "out.json"
    allennlp("evaluate", trained[1], "plain.txt", *flags, cwd=tmp_path)
    assert 1 < json.loads((tmp_path / "out.json").read_text())["perplexity"] < 1000


def test_without_word_tables_new_words_are_unknown(caplog):
    archive = load_archive(FIXTURES / "formats/archive-v1/vgnsl.tar.gz")
    model, reader = archive.model.eval(), archive.dataset_reader
    image = np.ones(model.feature_width)
    instances = [
        reader.text_to_instance(["a", word], image * n) for n, word in [(1, "x"), (-1, "y")]
    ]
    before = model.forward_on_instances(instances)
    model.word_tables = None
    model.vocab.add_tokens_to_namespace(["x", "y", "z"], "tokens")
    model.extend_embedder_vocab()
    instances.append(reader.text_to_instance(["a", "z"], image))
    assert model.forward_on_instances(instances)[:2] == before
    assert "reads the 3 new words as unknown" in caplog.text


def test_the_validation_loss_chooses_the_epoch(tmp_path):
    train(tmp_path, SETTINGS | {"trainer.validation_metric": "-loss"}, "--force")
    epochs = [json.loads((tmp_path / f"metrics_epoch_{n}.json").read_text()) for n in range(3)]
    losses = [epoch["validation_loss"] for epoch in epochs]
    assert min(losses) > 0 and metrics_of(tmp_path)["best_epoch"] == np.argmin(losses) > 0


@pytest.mark.parametrize("call", [2 * BATCHES + 2, None])
def test_a_moving_average_survives_recovery(tmp_path, call):
    """Killed in the last epoch, or after it."""
    settings = SETTINGS | {
        "trainer.moving_average": {"type": "exponential"},
        "validation_data_path": None,
    }
    train(tmp_path / "unbroken", settings)
    moment = (*STEP, call) if call else ("safetensors.numpy", "save", 1)
    killed = train(tmp_path / "run", settings, before=partial(die_at, *moment), check=False)
    assert killed.status == -signal.SIGKILL
    train(tmp_path / "run", settings, "--recover")
    assert weights(tmp_path / "run") == weights(tmp_path / "unbroken")


PLATEAU = {"type": "reduce_on_plateau", "patience": 0, "verbose": True}


@pytest.mark.parametrize(
    "option",
    [
        {"trainer.callbacks": [{"type": "tensorboard"}]},
        {"trainer.learning_rate_scheduler": PLATEAU},
        {"trainer.optimizer.weight_decay": 0.01},
        {"trainer.optimizer.parameter_groups": [[["embedding"], {"weight_decay": 0.01}]]},
        {"data_loader.batches_per_epoch": 3},
        {"trainer.optimizer.type": "adam"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_an_option_trains(tmp_path, option):
    train(tmp_path, SMALL | FEW | {"trainer.num_epochs": 2} | option, "--force")
    first = json.loads((tmp_path / "metrics_epoch_0.json").read_text())
    assert metrics_of(tmp_path)["validation_loss"] < first["validation_loss"]
    assert load_parser(tmp_path / "model.tar.gz").concreteness("dog") is not None


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"trainer.learning_rate_scheduler": PLATEAU, "validation_data_path": None}, "needs a val"),
        (
            {"trainer.validation_metric": "-loss", "validation_data_path": DEMO / "dev_trees.txt"},
            "no image features, which validation_metric needs",
        ),
    ],
)
def test_an_option_that_cannot_work_is_refused_at_the_start(tmp_path, option, cause):
    done = train(tmp_path, SMALL | FEW | option, "--force", check=False)
    assert done.status == 1 and cause in done.output and "matching_loss:" not in done.output


@pytest.mark.parametrize("sign", [1, -1])
def test_the_rate_falls_only_when_the_signed_metric_stops_rising(sign):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1.0)
    scheduler, rates = Plateau(optimizer, patience=0, factor=0.5, mode="min"), []
    for score in np.array([1, 2, 3, 3, 4, 2]) + sign * 10:
        scheduler.step(score)
        rates.append(optimizer.param_groups[0]["lr"])
    assert rates == [1, 1, 1, 0.5, 0.5, 0.25]


def test_weight_decay_is_torchs():
    ours, theirs = (torch.nn.Parameter(torch.arange(6.0).view(2, 3)) for _ in range(2))
    for weight, optimizer in (
        (ours, FusedAdam([("w", ours)], lr=0.1, weight_decay=0.5)),
        (theirs, torch.optim.Adam([theirs], lr=0.1, weight_decay=0.5)),
    ):
        weight.grad = -torch.ones(2, 3)
        optimizer.step()
    assert torch.allclose(ours, theirs)


def test_short_epochs_go_on_through_the_corpus():
    def batches(epochs, **options):
        params = Params({"type": "captions", "shuffle": True, **options})
        path = str(DEMO / "dev_caps.txt")
        loader = DataLoader.from_params(params, reader=ImageCaptionReader(), data_path=path)
        loader.index_with(vocab)
        return [[c.index for c in batch["captions"]] for _ in range(epochs) for batch in loader]

    vocab = load_archive(FIXTURES / "formats/archive-v1/vgnsl.tar.gz").model.vocab
    assert batches(4, batches_per_epoch=3) == batches(3) == batches(2, batches_per_epoch=6)


@pytest.mark.parametrize("loader", ["captions", "multiprocess"])
def test_find_lr_prepares_the_model(tmp_path, loader):
    settings = {
        "dataset_reader.max_instances": 500,
        "data_loader": {"type": loader, "batch_size": 16},
    }
    config, filled = ROOT / "training_configs/vgnsl_hi_fasttext.jsonnet", tmp_path / "filled"
    flags = "-s", tmp_path / "lr", "--num-batches", 11, "-o", json.dumps(settings)
    allennlp("find-lr", config, *flags, before=partial(watch_vectors, filled))
    assert int(filled.read_text()) > 50


def test_only_the_adapter_reaches_into_the_trainer():
    sources = (ROOT / "vgnsl_plugin").rglob("*.py")
    reaching = [path.name for path in sources if re.search(r"trainer\._", path.read_text("utf-8"))]
    assert reaching == ["adapter.py"]
