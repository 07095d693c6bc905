"""The stored parser against the torch definition."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from tests.support.vgnsl import DEV, loader_of
from vgnsl_plugin.components import (
    Vgnsl,
)
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.systems.vgnsl.hinges import concreteness_term
from vgnsl_plugin.systems.vgnsl.word_concreteness import word_concreteness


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
            for image in model.matcher(torch.from_numpy(corpus.features.take(rows))):
                for rivals in (model.negative_images @ text, model.negative_phrases @ image):
                    total += concreteness_term(text @ image, rivals, 0.05).mean().item()
            assert values[model.words[word]] == pytest.approx(total / len(rows), abs=1e-5)
