"""The torch-free network and its tree decoder, against torch and brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES, ROOT
from vgnsl_plugin import load_parser
from vgnsl_plugin.systems.syntax.dependencies import best_tree, eisner
from vgnsl_plugin.systems.syntax.features import embedding_rows
from vgnsl_plugin.systems.syntax.network import Network
from vgnsl_plugin.systems.syntax.parser import LONGEST


def is_projective_tree(heads):
    def path(at):
        seen = [at]
        while heads[seen[-1]] not in seen:
            seen.append(heads[seen[-1]])
        return seen

    roots = [at for at, head in enumerate(heads) if head == at]
    paths = [path(at) for at in range(len(heads))]
    between = ((h, k) for at, h in enumerate(heads) for k in range(min(at, h), max(at, h)))
    rooted = len(roots) == 1 and all(own[-1] == roots[0] for own in paths)
    return rooted and all(head in paths[k] for head, k in between)


TREES = {n: [*filter(is_projective_tree, product(range(n), repeat=n))] for n in range(1, 6)}


@given(st.integers(1, 5), st.integers(0, 10**6))
def test_eisner_finds_the_best_projective_tree_with_one_root(length, seed):
    arcs = np.random.default_rng(seed).normal(size=(7, 7)).astype(np.float32)
    best = max(TREES[length], key=lambda heads: arcs[range(length), heads].sum())
    assert tuple(eisner(arcs, length)) == best


@pytest.mark.parametrize("length", TREES)
def test_each_tokens_best_head_is_kept_only_if_those_make_such_a_tree(length):
    rng = np.random.default_rng(0)
    for favourites in product(range(length), repeat=length):
        arcs = rng.random((length, length), np.float32)
        arcs[range(length), favourites] += 1
        best = max(TREES[length], key=lambda heads: arcs[range(length), heads].sum())
        assert tuple(best_tree(arcs, length)) == best


@pytest.fixture
def tools(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/phrases_en")


def test_the_kernels_compute_the_losses_of_the_network_that_was_trained(tools):
    import student as recipe
    import torch
    from training_set import Sentence

    torch.manual_seed(0)
    student = recipe.Student(torch.randn(5, 8), seen=4, relations=3, state=16).eval()
    for parameter in student.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    network = Network(["a", "dog", "snow"], student.to_arrays(), len(recipe.LABELS), recipe.TAGS, 3)
    words = ["A", "snow-covered", "dog", "naps"]
    tokens = ["A", "snow", "-", "covered", "dog", "naps"]
    rows = torch.from_numpy(embedding_rows(network.codes.encode(tokens)[:, None]))
    own_rows = rows.where(rows < recipe.HASHES + 4, recipe.HASHES)
    student.own.data[recipe.HASHES] = 0
    with torch.no_grad():
        states = student(rows, own_rows).transpose(0, 1)
        no_phrases = Sentence(tokens, 1, fenceposts=[0, 1, 4, 5, 6], chart=np.full(10, -1))
        span_loss = student.span_loss(states, [no_phrases])
        query, key, child, parent, distances, chunks, tags = student.tokens(states[0]).split(
            student.parts, dim=1
        )
        buckets = [[7 + min(max(j - i, -5), 5) for j in range(6)] for i in range(6)]
        arcs = query @ key.relu().T + distances.gather(1, torch.tensor(buckets))
        heads = eisner(arcs.numpy(), 6)
        relations = student.relation((child + parent[heads]).relu()).argmax(dim=1)

    logits = network.score_spans([words], np.array([4])).phrase_logits
    assert np.logaddexp(0, logits).sum() == pytest.approx(span_loss.item(), abs=0.01)
    found = network.predict(tokens, np.array([6]))
    np.testing.assert_allclose(found.chunk_logits, chunks, atol=5e-3)
    np.testing.assert_array_equal(found[:3], [tags.argmax(dim=1), heads, relations])


def test_learnt_lemma_rules_reproduce_their_words_and_reach_new_ones(tools):
    from lemma_rules import shortest_rules

    from vgnsl_plugin.systems.syntax.lexicon import apply_lemma_rules

    lemmas = {f"{noun}s": noun for noun in ["cat", "dog", "hat", "cup", "pen", "car", "tie"]}
    lemmas |= {f"{stem}ies": f"{stem}y" for stem in ["pon", "lad", "pupp", "cit"]}
    lemmas |= {"mice": "mouse", "sheep": "sheep"}
    rules = shortest_rules(lemmas)
    lemmas |= {"zebras": "zebra", "berries": "berry", "pumice": "pumice"}
    assert {word: apply_lemma_rules(word, rules) for word in lemmas} == lemmas


def test_a_sentence_of_any_length_gets_one_tree_which_is_the_same_in_any_batch():
    parser = load_parser("phrases_en")
    caption = ["a", "small", "dog", "runs", "on", "the", "beach", ","]
    sentences = [[], caption, ["."], caption * 40, [], ["cat"] * (LONGEST + 1), caption[:3], []]
    found = parser.analyse(sum(sentences, []), np.array([*map(len, sentences)]))
    start = 0
    for tokens in filter(None, sentences):
        own, alone = (
            slice(start, start + len(tokens)),
            parser.analyse(tokens, np.array([len(tokens)])),
        )
        assert is_projective_tree(alone.head.tolist())
        assert [parser.relations[r] for r in alone.relation].count("ROOT") == 1
        np.testing.assert_equal(
            [column[own] for column in found], [*alone._replace(head=alone.head + start)]
        )
        start += len(tokens)


def test_the_stored_sample_gives_the_analysis_that_it_gave_when_it_was_written():
    parser = load_parser(FIXTURES / "formats/parser-v1/syntax")
    tokens = ["A", "dog", "is", "juggling", "on", "the", "unheard-of", "grass", "."]
    found = parser.analyse(tokens, np.array([9]))
    expected = [[2] * 9, [0, 0, 0, 6, 6, 6, 0, 0, 0], [3, 1, 1, 1, 1, 1, 1, 1, 2]]
    assert [column.tolist() for column in found[:3]] == expected
    assert parser.lemma("Dogs", 1) == "dog"
    nouns = ["calm", "fence", "distance", "dog"]
    assert [parser.visibility(noun).name for noun in nouns] == ["NEVER", "ALWAYS"] * 2
