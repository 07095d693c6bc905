from copy import deepcopy

import numpy as np
import pytest
import torch
from allennlp.data.data_loaders import MultiProcessDataLoader

from tests.conftest import FIXTURES
from tests.support.commands import metrics_of, train
from tests.support.vgnsl import DEV, build
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.components import CaptionVocabulary, RegionMatcher
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.grounding import locate
from vgnsl_plugin.training.data import reader


@pytest.fixture
def matcher():
    torch.manual_seed(0)
    return RegionMatcher(grid=2, feature_width=5, embedding_dim=4).eval()


def test_scores_and_the_loss_equal_plain_loops(matcher):
    images, table = matcher(torch.randn(3, 6, 5)).data, torch.randn(5, 4, requires_grad=True)
    best = [[max(word @ region for region in image) for image in images] for word in table.data]
    torch.testing.assert_close(matcher.similarity(table, images), torch.tensor(best))

    def score(caption, image):
        dots = [image @ table[word] for word in caption if word]
        return sum((3 * row).softmax(0) @ row for row in dots)

    ids = torch.tensor([[2, 3, 2], [4, 2, 0], [1, 0, 0]])
    scores = torch.stack([torch.stack([score(row, image) for image in images]) for row in ids])
    expected = -(scores.log_softmax(0) + scores.log_softmax(1)).trace()
    found = matcher.word_loss(ids, table[ids], images)
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(loss, table) for loss in (found, expected))
    torch.testing.assert_close(*gradients)


def test_only_a_prepared_grid_is_averaged_down(matcher):
    features = torch.randn(1, 16, 5)
    assert matcher(features).shape == (1, 16, 4)
    matcher.encoding = {"encoder": {"grid": 4}}
    top_right = matcher(features[:, [2, 3, 6, 7]].mean(1))
    torch.testing.assert_close(matcher(features)[:, 1], top_right)


def test_maps_are_regions_and_one_vector_is_not(tmp_path):
    maps = np.arange(24.0).reshape(2, 3, 2, 2)
    np.save(tmp_path / "maps.npy", maps)
    assert FeatureFile(tmp_path / "maps.npy").take_regions([1])[0, 1].tolist() == [13, 17, 21]
    with pytest.raises(InputError, match="prepare --regions"):
        FeatureFile(FIXTURES / "demo/dev_ims.npy").take_regions([0])


def test_the_config_learns_from_the_demos_own_regions(tmp_path):
    train(tmp_path, {"trainer.num_epochs": 1}, config="vgnsl_regions")
    metrics = metrics_of(tmp_path)
    assert metrics["validation_image_to_text_r1"] > 40  # of 100 scenes
    assert metrics["validation_recall_NP"] > 70
    assert load_parser(tmp_path).kind == "vgnsl_regions"
    with pytest.raises(InputError, match="can't encode a photo"):
        locate(FIXTURES / "demo/coffee.jpg", "a dog", model=tmp_path)


def test_allennlps_loader_does_not_reread_the_corpus_for_each_batch(monkeypatch):
    files = {"captions": DEV, "features": str(FIXTURES / "demo/dev_regions.npy")}
    loader = MultiProcessDataLoader(reader.ImageCaptionReader(), files, batch_size=100)
    vocab = CaptionVocabulary.from_captions(loader.iter_instances())
    loader.index_with(vocab)
    model = build(vocab, matcher={"type": "regions"})
    first, *later = map(deepcopy, loader)  # as if each came from another process
    model(**first)
    monkeypatch.setattr(reader, "read_corpus", None)
    assert [model(**batch)["loss"].isfinite() for batch in later] == [True] * 4
