"""Retrieval against sorting every list, and the registered metrics."""

import numpy as np
import pytest
import torch
from allennlp.common import Params
from allennlp.training.metrics import Metric

import vgnsl_plugin.components  # noqa: F401
from tests.conftest import FIXTURES
from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.retrieval import retrieval_scores


def pairs(seed, images=23):
    """Captions near their images, in no order, and not equally many for each."""
    generator = np.random.default_rng(seed)
    image_of = generator.permutation([*range(images), *generator.integers(images, size=50 + seed)])
    vectors = generator.normal(size=(images, 4))
    return vectors[image_of] + generator.normal(size=(len(image_of), 4)), vectors, image_of


def by_sorting(captions, images, image_of):
    def place(query, items, is_right):
        order = sorted(range(len(items)), key=lambda item: -query @ items[item])
        return 1 + [is_right[item] for item in order].index(True)

    places = {
        "image_to_text": [place(v, captions, image_of == i) for i, v in enumerate(images)],
        "text_to_image": [
            place(v, images, np.arange(len(images)) == i) for i, v in zip(image_of, captions)
        ],
    }
    scores = {}
    for direction, found in places.items():
        for k in (1, 5, 10):
            scores[f"{direction}_r{k}"] = 100 * sum(p <= k for p in found) / len(found)
        scores[f"{direction}_median_rank"] = int(np.median(found))
    return scores


@pytest.mark.parametrize("seed", range(6))
def test_retrieval_equals_sorting(seed, monkeypatch):
    monkeypatch.setattr("vgnsl_plugin.evaluation.retrieval._QUERIES_AT_ONCE", 7)
    assert retrieval_scores(*pairs(seed)) == pytest.approx(by_sorting(*pairs(seed)))


@pytest.mark.parametrize("value", [0.0, 1.0, np.nan])
def test_a_constant_or_broken_model_retrieves_nothing(value):
    scores = retrieval_scores(np.full((40, 3), value), np.full((20, 3), value), np.arange(40) // 2)
    assert scores["image_to_text_r10"] == scores["text_to_image_r10"] == 0


def test_the_retrieval_metric_joins_batches_by_image_id():
    captions, images, image_of = pairs(0)
    metric = Metric.from_params(Params({"type": "retrieval"}))
    for part in np.array_split(np.arange(len(captions)), 5):
        rows = image_of[part]
        metric(torch.tensor(captions[part]), torch.tensor(images[rows]), (900 - 7 * rows).tolist())
    scores = metric.get_metric()
    assert scores == pytest.approx(by_sorting(captions, images, image_of))
    assert {type(value) for value in scores.values()} == {float}  # or --recover can't load them
    assert metric.get_metric(reset=True) == scores
    assert metric.get_metric() == {}


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
def test_the_f1_metric_gives_what_vgnsl_score_does(convention):
    gold = read_trees(FIXTURES / "demo/dev_trees.txt")
    predicted = load_parser("random").parse([tree.tokens for tree in gold])
    settings = {"type": "constituency_f1", "convention": convention, "labels": ["NP", "FRAG"]}
    metric = Metric.from_params(Params(settings))
    for start in range(0, len(gold), 64):
        metric(predicted[start : start + 64], gold[start : start + 64])
    scores = score_trees(gold, predicted, convention)
    expected = {name: scores[name] for name in ("f1", "precision", "recall", "sentence_f1")}
    for name in ("recall", "corpus_recall"):
        expected[f"{name}_NP"] = scores[f"{name}_by_label"]["NP"]
    assert metric.get_metric() == metric.get_metric(reset=True) == expected
    assert metric.get_metric() == {}
    with pytest.raises(ValueError):
        metric(predicted[:2], gold[:3])
