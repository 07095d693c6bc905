"""The data loader against AllenNLP's, and its controls."""

import numpy as np
import pytest
import torch
from allennlp.data import Batch

from tests.support.vgnsl import DEV, loader_of
from vgnsl_plugin.components import (
    ImageCaptionReader,
)
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.training.data.loader import with_full_stops


def test_the_loader_gives_the_batches_that_allennlp_would_collate():
    loader, vocab = loader_of(batch_size=64)
    instances = list(ImageCaptionReader().read(DEV))
    batches = list(loader)
    assert len(batches) == len(loader) == 8
    for first, ours in zip(range(0, len(instances), 64), batches):
        batch = Batch(instances[first : first + 64])
        batch.index_instances(vocab)
        expected = batch.as_tensor_dict()
        assert ours["captions"] == expected["captions"]
        assert torch.equal(ours["word_ids"], expected["word_ids"])
        assert torch.equal(ours["images"], expected["images"])


@pytest.mark.parametrize("by_length", [False, True])
def test_each_epoch_has_each_usable_caption_once_in_a_new_order(by_length):
    loader, _ = loader_of(batch_size=32, shuffle=True, by_length=by_length, max_length=9)
    first, second = ([c.index for batch in loader for c in batch["captions"]] for _ in range(2))
    usable = [index for index, tokens in enumerate(loader.corpus.captions) if len(tokens) <= 9]
    assert 0 < len(usable) < len(loader.corpus)
    assert first != second
    assert sorted(first) == sorted(second) == usable


def test_the_controls_keep_an_images_captions_together():
    shuffled = loader_of(shuffle_images=True)[0].corpus.image_rows.reshape(-1, 5)
    assert (shuffled == shuffled[:, :1]).all()
    assert sorted(shuffled[:, 0]) == list(range(100))
    assert (shuffled[:, 0] == np.arange(100)).sum() < 10
    kept = loader_of(image_fraction=0.2)[0].corpus.image_rows
    assert np.unique(kept, return_counts=True)[1].tolist() == [5] * 20


def test_the_text_control_has_a_vector_for_each_caption_and_no_images():
    loader, _ = loader_of(text_features=True, batch_size=500)
    batch = next(iter(loader))
    assert [caption.image_row for caption in batch["captions"]] == list(range(500))
    bags = [sorted(map(str.lower, caption.tokens)) for caption in batch["captions"]]
    same = (batch["images"] @ batch["images"][0] > 0.9999).tolist()
    assert same == [bag == bags[0] for bag in bags]


def test_full_stops_are_added_up_to_a_share():
    corpus = Corpus("c", [["a", "."], ["b"], ["c"], ["d"], ["e", "!"]], np.arange(5))
    for share, expected in ((0.1, 1), (0.6, 3), (1, 5)):
        captions = with_full_stops(corpus, share, np.random.default_rng(0)).captions
        assert sum(tokens[-1] == "." for tokens in captions) == expected
        assert [tokens[0] for tokens in captions] == list("abcde") and captions[0] == ["a", "."]
    assert corpus.captions[1] == ["b"]
