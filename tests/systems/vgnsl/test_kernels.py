"""The parsing kernel, the optimiser and the loader against their plain counterparts."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from allennlp.data import Batch

from tests.conftest import FIXTURES
from vgnsl_plugin.components import (
    CaptionLoader,
    CaptionVocabulary,
    FusedAdam,
    ImageCaptionReader,
    Vgnsl,
)
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.matcher import concreteness_term
from vgnsl_plugin.systems.vgnsl.word_concreteness import word_concreteness
from vgnsl_plugin.training.data.controls import with_full_stops
from vgnsl_plugin.training.data.loader import WithExtras
from vgnsl_plugin.training.optimizers.fused_adam import use_sparse_gradients

DEV = str(FIXTURES / "demo" / "dev_caps.txt")


def loader_of(seed=1, **options):
    torch.manual_seed(seed)
    loader = CaptionLoader.from_reader(ImageCaptionReader(), DEV, **options)
    vocab = CaptionVocabulary.from_captions(loader.iter_instances())
    loader.index_with(vocab)
    return loader, vocab


@pytest.fixture(scope="module")
def model():
    return Vgnsl(loader_of()[1], embedding_dim=24, hidden_dim=9, margin=0.05).eval()


@pytest.mark.parametrize("length", [1, 2, 3, 9, 70])
def test_greedy_parsing_equals_the_torch_definition(model, length):
    generator, size = np.random.default_rng(length), model.words.size
    for _ in range(10):
        tokens = generator.permutation(model.words.words)[:length].tolist()
        ids = torch.tensor([[size, *map(model.words.__getitem__, tokens), size + 1]])
        with torch.no_grad():
            derivation = model.easy_first(model.embedding(ids), torch.tensor([ids.size(1)]))
        parts = [[], *([place] for place in range(len(tokens))), []]
        vectors = {}
        for place, parent in zip(derivation.positions[0].tolist(), derivation.parents[0]):
            left, right = parts[place : place + 2]
            parts[place : place + 2] = [left + right]
            if left and right:
                vectors[left[0], right[-1] + 1] = parent
        (tree,), roots, phrases = model.parser.parse_with_vectors([tokens], "root", phrases=True)
        assert sorted(tree.spans) == sorted(vectors)
        np.testing.assert_allclose(roots[0], derivation.parents[0, -1], atol=1e-5)
        for span, vector in zip(tree.spans, phrases):
            np.testing.assert_allclose(vector, vectors[span], atol=1e-5)


def test_word_concreteness_is_equation_1_over_the_words_images(model):
    model, corpus = deepcopy(model), read_corpus(DEV)
    with torch.no_grad():
        model.finish(corpus)
        values = word_concreteness(model.build_parser(), corpus)
        for word in model.words.words[::9]:
            pairs = zip(corpus.captions, corpus.image_rows)
            rows = sorted({row for tokens, row in pairs if word in map(str.lower, tokens)})
            text = torch.nn.functional.normalize(model.embedding.weight[model.words[word]], dim=0)
            total = 0
            for image in model.image_encoder(torch.from_numpy(corpus.features.take(rows))):
                for rivals in (model.negative_images @ text, model.negative_phrases @ image):
                    total += concreteness_term(text @ image, rivals, 0.05).mean().item()
            assert values[model.words[word]] == pytest.approx(total / len(rows), abs=1e-5)


@pytest.mark.parametrize("max_grad_norm", [None, 0.5])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("threads", [1, 3], indirect=True)
def test_fused_adam_equals_clipping_and_adam(sparse, max_grad_norm, threads):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(7, 7) for _ in range(3)]  # more parameters than one call takes
    plain = torch.nn.Sequential(torch.nn.Embedding(20, 7), *layers, torch.nn.Linear(7, 3))
    fused = deepcopy(plain)
    fused[0].sparse = sparse
    settings = {"lr": 0.05, "betas": (0.75, 0.99)}
    adam = torch.optim.Adam(plain.parameters(), **settings)
    ours = FusedAdam(list(fused.named_parameters()), max_grad_norm=max_grad_norm, **settings)
    for step in range(25):
        if step == 10:  # the state moves to new memory, and then the weights do
            ours.load_state_dict(deepcopy(ours.state_dict()))
        for parameter in fused.parameters() if step == 15 else ():
            parameter.data = parameter.data.clone()
        ids = torch.randint(20, (6,))
        for network, optimizer in ((plain, adam), (fused, ours)):
            optimizer.zero_grad()
            network(ids).square().sum().backward()
        if max_grad_norm:
            torch.nn.utils.clip_grad_norm_(plain.parameters(), max_grad_norm)
        adam.step()
        ours.step()
    for expected, actual in zip(plain.parameters(), fused.parameters()):
        np.testing.assert_allclose(actual.detach(), expected.detach(), atol=1e-5)
        for name, value in adam.state[expected].items():
            np.testing.assert_allclose(ours.state[actual][name], value, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("threads", [1, 2, 5], indirect=True)
def test_lazy_adam_is_adam_whenever_the_weights_are_read(threads):
    torch.manual_seed(0)
    plain = WordEmbedding(40, 7)
    lazy = deepcopy(plain)
    adam = torch.optim.Adam(plain.parameters(), lr=0.05)
    ours = FusedAdam(list(lazy.named_parameters()), lr=0.05, lazy=True)
    use_sparse_gradients(lazy, ours)
    for step in range(120):
        ids, outputs = torch.randint(40, (2, 2)), []
        for network, optimizer in ((plain, adam), (lazy, ours)):
            optimizer.param_groups[0]["lr"] = 0.05 if step < 50 else 0.01
            optimizer.zero_grad()
            outputs.append(network(ids))
            (outputs[-1] - 9).square().sum().backward()
            optimizer.step()
        np.testing.assert_allclose(*(output.detach() for output in outputs), atol=1e-4)
    assert (lazy.weight - plain.weight).abs().max() > 0.01
    saved, expected = deepcopy(ours.state_dict()["state"][0]), adam.state_dict()["state"][0]
    for name in ("exp_avg", "exp_avg_sq"):
        np.testing.assert_allclose(saved[name], expected[name], rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(lazy.table(), plain.table(), atol=1e-4)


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


def test_prefetching_changes_no_batch_and_leaves_the_extras_to_their_turn():
    plain, seen = loader_of(batch_size=64, shuffle=True)[0], []
    early = WithExtras(loader_of(batch_size=64, shuffle=True)[0], lambda _: {"seen": len(seen)})
    for _ in range(2):
        early.prefetch()
        for batch, expected in zip(early, plain, strict=True):
            assert batch["captions"] == expected["captions"] and batch["seen"] == len(seen)
            early.prefetch()
            early.prefetch()
            seen.append(batch)
    assert len(seen) == 16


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
