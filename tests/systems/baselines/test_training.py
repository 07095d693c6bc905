"""Each baseline's config trains on the demo corpus, and its archive loads and predicts."""

import json
import logging
import shutil

import numpy as np
import pytest
import torch
from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Vocabulary
from allennlp.models import Model, load_archive
from allennlp.predictors import Predictor

import vgnsl_plugin.components  # noqa: F401
from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.corpora.vectors import read_vectors
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.systems.concreteness.model import Hessel, Turney
from vgnsl_plugin.systems.concreteness.parser import ConcretenessParser
from vgnsl_plugin.training.data.fields import Batch, CaptionMetadata
from vgnsl_plugin.trees.tree_files import read_trees

DEMO = FIXTURES / "demo"
TOKENS = ["A", "dog", "sits", "in", "a", "park", "."]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def config(name, **overrides):
    overrides = {"dataset_reader.max_instances": 400} | overrides
    params = Params.from_file(f"training_configs/{name}.jsonnet").as_dict(quiet=True)
    for key, value in overrides.items():
        *path, last = key.split(".")
        block = params
        for part in path:
            block = block[part]
        block[last] = value
    return Params(params)


def round_trip(params, folder, remove=None):
    """The stored parser and the metrics, once all ways of loading agree with the trained model."""
    gold = read_trees(DEMO / "dev_trees.txt")[: params.params["dataset_reader"]["max_instances"]]
    model = train_model(params, str(folder / "run"))
    if remove:
        remove.unlink()
    archive = folder / "run" / "model.tar.gz"
    parser, predictor = load_parser(archive), Predictor.from_archive(load_archive(archive))
    sentences = [TOKENS, [], *read_corpus(DEMO / "dev_caps.txt").captions[:30]]
    trees = [str(tree) for tree in parser.parse(sentences)]
    assert trees == [str(tree) for tree in model.parser.parse(sentences)]
    outputs = predictor.predict_batch_json([{"tokens": tokens} for tokens in sentences])
    assert trees == [output["trees"] for output in outputs]
    metrics = json.loads((folder / "run" / "metrics.json").read_text())
    scores = score_trees(gold, parser.parse([tree.tokens for tree in gold]))
    assert metrics["best_validation_f1"] == pytest.approx(scores["f1"])
    return parser, metrics


def vocabulary(*words):
    vocab = Vocabulary()
    vocab.add_tokens_to_namespace(list(words), "tokens")
    return vocab


@pytest.mark.parametrize(
    ("name", "spans"),
    [
        ("left", [(0, 7), (0, 6), (0, 5), (0, 4), (0, 3), (0, 2)]),
        ("right", [(0, 7), (1, 7), (2, 7), (3, 7), (4, 7), (5, 7)]),
        ("right_punct", [(0, 7), (0, 6), (1, 6), (2, 6), (3, 6), (4, 6)]),
    ],
)
def test_trivial_trees(name, spans, tmp_path):
    parser, _ = round_trip(config(name), tmp_path)
    assert parser.parse([TOKENS])[0].spans == spans


def test_random_trees_follow_the_seed(tmp_path):
    first, second = (
        round_trip(config("random", pytorch_seed=seed), tmp_path / str(seed))[0] for seed in (1, 2)
    )
    assert (first.seed, second.seed) == (1, 2)
    assert first.parse([TOKENS * 3]) != second.parse([TOKENS * 3])


def test_pmi_counts_the_training_captions(tmp_path):
    parser, _ = round_trip(config("pmi"), tmp_path)
    captions = read_corpus(DEMO / "train_caps.txt").captions[:400]
    assert parser.counts["pair_counts"].sum() == sum(len(caption) - 1 for caption in captions)


@pytest.mark.parametrize("name", ["brysbaert", "brysbaert_hi", "turney", "turney_hi"])
def test_ratings_travel_in_the_archive(name, tmp_path):
    copy = tmp_path / "ratings"
    shutil.copy(config(name)["model"]["ratings"], copy)
    parser, _ = round_trip(config(name, **{"model.ratings": str(copy)}), tmp_path, remove=copy)
    assert parser.right_weight == (20 if name.endswith("_hi") else 1)
    assert parser.concreteness("dog") > parser.concreteness("the")
    assert parser.knows("are")  # which the MRC-style file leaves for Turney's method


@pytest.mark.parametrize("name", ["hessel", "hessel_hi"])
def test_hessel_finds_nouns_more_concrete_than_determiners(name, tmp_path):
    parser, _ = round_trip(config(name, **{"dataset_reader.max_instances": 2000}), tmp_path)
    assert parser.right_weight == (20 if name.endswith("_hi") else 1)
    assert parser.concreteness("dog") > 1 > parser.concreteness("a")


@pytest.mark.parametrize("name", ["prpn", "onlstm", "gumbel", "compound_pcfg", "vc_pcfg"])
def test_neural_baselines_learn_and_keep_their_best_epoch(name, tmp_path):
    small = {"model.embedding_dim": 32, "trainer.num_epochs": 4, "trainer.optimizer.lr": 0.02}
    if name.endswith("pcfg"):
        keys = ["nonterminals", "preterminals", "symbol_dim", "latent_dim"]
        small |= {f"model.{key}": 6 for key in keys}
        small |= {"data_loader.batch_size": 32}
    _, metrics = round_trip(config(name, **small), tmp_path)
    epochs = [json.loads((tmp_path / f"run/metrics_epoch_{n}.json").read_text()) for n in range(4)]
    assert epochs[-1]["training_loss"] < 0.9 * epochs[0]["training_loss"]
    best, key = (max, "image_to_text_r1") if name == "gumbel" else (min, "perplexity")
    assert metrics[f"best_validation_{key}"] == best(e[f"validation_{key}"] for e in epochs)


def test_prpn_batches_do_not_give_away_the_length():
    """Its batch norms mix a batch's captions, so that the loss of one depends on the others."""
    params = config("prpn")
    reader = DatasetReader.from_params(params["dataset_reader"])
    path = params["train_data_path"]
    loader = DataLoader.from_params(params["data_loader"], reader=reader, data_path=path)
    loader.index_with(vocabulary("a"))
    assert all(len({len(c.tokens) for c in batch["captions"]}) > 4 for batch in loader)


def test_guided_prpn_trains_on_running_text_and_is_validated_on_single_captions():
    settings = config("prpn_guided", **{"model.embedding_dim": 8})["model"]
    model, seen = Model.from_params(settings, vocab=vocabulary(*"abcde")), []
    model.network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].ids.tolist()))
    batch = Batch(torch.tensor([[2, 3], [4, 0], [5, 6], [3, 0]]), [], None, {})
    model.train().loss(batch)
    model.eval().loss(batch)
    assert seen[0] == [[0, 2, 3, 0, 4], [0, 5, 6, 0, 3]]
    assert seen[1] == [[0, 2, 3], [0, 5, 6], [0, 4, 0], [0, 3, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_prpns_guide_makes_a_captions_end_the_largest_distance_and_then_stops(seed):
    torch.manual_seed(seed)
    settings = config("prpn_guided", **{"model.embedding_dim": 16, "model.guided_steps": 30})
    model = Model.from_params(settings["model"], vocab=vocabulary(*"abcde")).train()
    model.epoch, optimizer = 0, torch.optim.Adam(model.parameters(), 0.01)
    penalties = []
    model.network.register_forward_hook(lambda _, __, output: penalties.append(output[1].item()))
    for _ in range(31):
        optimizer.zero_grad()
        model(torch.randint(2, 7, (16, 4)), [CaptionMetadata([])])["loss"].backward()
        optimizer.step()
    assert all(penalties[:30]) and penalties[30] == 0
    distances = model.eval().network.distances(
        torch.tensor([[2, 3, 4, 0, 5, 6]]), torch.tensor([6])
    )
    assert distances.argmax() == 3


@pytest.mark.parametrize("name", ["prpn", "onlstm"])
def test_mixed_precision_gives_the_loss_and_gradient_of_float32(name, tmp_path):
    settings = config(name, **{"model.embedding_dim": 32})["model"]
    torch.manual_seed(0)
    model = Model.from_params(settings, vocab=vocabulary(*"abcde")).eval()
    batch = Batch(torch.tensor([[2, 3, 4, 5], [6, 2, 0, 0]]), [], None, {})
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model.loss(batch)
    exact = model.loss(batch)
    assert mixed.item() == pytest.approx(exact.item(), rel=0.01) and mixed != exact
    weight = model.network.distances.embedding.weight
    found, expected = (torch.autograd.grad(loss, weight)[0] for loss in (mixed, exact))
    assert (found - expected).norm() < 0.2 * expected.norm()

    with pytest.raises((ValueError, ConfigurationError), match="(?i)amp.* (cuda|gpu)"):
        train_model(config(name, **{"trainer.use_amp": True}), str(tmp_path))


def test_word_vectors_stay_frozen_and_travel_in_the_archive(tmp_path):
    copy = shutil.copy(DEMO / "synthetic_vectors.txt", tmp_path / "vectors.txt")
    overrides = {"model.word_vectors": str(copy), "trainer.num_epochs": 1}
    parser, _ = round_trip(config("vgnsl_hi_fasttext", **overrides), tmp_path, remove=copy)
    words, table = parser.words.words, parser.to_state()[1]["embedding"]
    vectors = read_vectors(DEMO / "synthetic_vectors.txt", set(words))
    assert table.shape[1] == 300 + 212
    assert np.array_equal(table[2 : 2 + len(words), :300], [vectors[word] for word in words])


@pytest.mark.parametrize("name", ["brysbaert", "turney"])
def test_ratings_that_cover_few_words_are_warned_of(name, caplog):
    corpus = Corpus("captions", [["a", "dog"]], np.arange(1))
    for words, warned in ((["a", "dog"], False), (["a", *map(str, range(20))], True)):
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            Model.from_params(config(name)["model"], vocab=vocabulary(*words)).prepare(corpus)
        assert ("rates 1 of the 21 training words" in caplog.text) == warned
        assert bool(caplog.text) == warned


def test_turney_reads_the_named_text(tmp_path):
    ratings, text = tmp_path / "ratings.csv", tmp_path / "text.txt"
    ratings.write_text("word,conc\ndog,6\nidea,2\n")
    text.write_text("Dog barks.\nFox barks!\nIdea fails\n")
    model = Turney(vocabulary("fox", "dog"), str(ratings), text=str(text))
    corpus = Corpus("captions", [["fox", "fails"]], np.arange(1))
    parser = model.fit(corpus)
    assert isinstance(parser, ConcretenessParser)
    assert parser.scores == pytest.approx({"dog": 6, "idea": 2, "fox": 6})
    text.write_text("nichts davon\n")
    with pytest.raises(InputError, match="text.txt: has no unrated word"):
        model.fit(corpus)


def test_hessel_needs_enough_images():
    with pytest.raises(InputError, match="no image features"):
        Hessel(vocabulary("a")).fit(Corpus("captions", [["a"]], np.arange(1)))
    with pytest.raises(InputError, match="has 100 images"):
        Hessel(vocabulary("a"), neighbours=100).fit(read_corpus(DEMO / "dev_caps.txt"))


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("left", "shape", "up"),
        ("pmi", "smoothing", 0),
        ("turney", "window", 0),
        ("hessel", "neighbours", 1),
        ("prpn", "embedding_dim", 7),
        ("prpn", "slots", 0),
        ("onlstm", "chunk_size", 7),
        ("onlstm", "parse_layer", 4),
        ("gumbel", "temperature", 0),
        ("compound_pcfg", "latent_dim", 0),
        ("vc_pcfg", "matching_weight", -1),
    ],
)
def test_a_bad_setting_is_named(name, key, value):
    with pytest.raises(ConfigurationError, match=key):
        Model.from_params(config(name, **{f"model.{key}": value})["model"], vocab=vocabulary("a"))
