from itertools import combinations, product

import numpy as np
import pytest

from vgnsl_plugin.evaluation.agreement import (
    agreement_of,
    choose_checkpoints,
    corpus_spans,
    pairwise_f1,
    self_f1,
    windowed_self_f1,
)
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.experiments.scoring import frequent_words, pearson
from vgnsl_plugin.parsers.trivial import TrivialParser

SENTENCES = [[f"w{i}" for i in range(length)] for length in (4, 0, 1, 9, 2, 30, 4, 7)]


def random_agreement(sizes, seed, levels=None):
    generator = np.random.default_rng(seed)
    draw = generator.uniform if levels is None else generator.integers
    return {
        (i, k): draw(0, levels or 100, (sizes[i], sizes[k])).astype(float)
        for i, k in combinations(range(len(sizes)), 2)
    }


def mean_f1(agreement, choice):
    return np.mean([f1[choice[i], choice[k]] for (i, k), f1 in agreement.items()])


def test_pairwise_f1_is_what_the_scorer_gives():
    parses = [TrivialParser("random", seed).parse(SENTENCES) for seed in range(4)]
    expected = [[score_trees(a, b)["f1"] for b in parses] for a in parses]
    np.testing.assert_allclose(pairwise_f1([corpus_spans(trees) for trees in parses]), expected)


def test_self_f1_by_hand():
    left, right = (
        corpus_spans(TrivialParser(shape).parse([list("abcd")])) for shape in ("left", "right")
    )
    # Left and right share only the root of their three spans.
    assert self_f1([left, right, left]) == pytest.approx((100 / 3 + 100 + 100 / 3) / 3)
    agreement = agreement_of([[left, right], [right], [left, left, right]])
    assert choose_checkpoints(agreement) == ([1, 0, 2], 100)


def test_sentences_without_spans_agree_on_nothing():
    assert self_f1([corpus_spans(TrivialParser("left").parse([["a"], []]))] * 2) == 0


@pytest.mark.parametrize("levels", [None, 3])  # few levels make many ties
@pytest.mark.parametrize(
    "sizes", [(3, 4), (1, 1, 1), (5, 2, 4), (4, 4, 4, 4, 4), (3, 2, 3, 1, 3, 2)]
)
def test_chosen_checkpoints_are_the_best_of_all_combinations(sizes, levels):
    for seed in range(8):
        agreement = random_agreement(sizes, seed, levels)
        choice, score = choose_checkpoints(agreement)
        best = max(mean_f1(agreement, other) for other in product(*map(range, sizes)))
        assert score == pytest.approx(best)
        assert mean_f1(agreement, choice) == pytest.approx(best)


def test_five_runs_of_thirty_epochs_against_enumeration():
    agreement = random_agreement([30] * 5, seed=0)
    best = 0
    for first in range(30):
        totals = np.zeros((1, 30, 30, 30, 30))
        for (i, k), f1 in agreement.items():
            block = f1[first : first + 1] if i == 0 else f1
            totals += np.expand_dims(block, [axis for axis in range(5) if axis not in (i, k)])
        best = max(best, totals.max() / 10)
    assert choose_checkpoints(agreement)[1] == pytest.approx(best)


def test_the_window_is_strict_and_each_pair_has_its_own_best():
    f1 = np.array([[10.0, 20, 90], [5, 15, 30], [80, 25, 12]])
    agreement = {(0, 1): f1, (0, 2): f1.T, (1, 2): 50 * np.eye(3)}
    assert windowed_self_f1(agreement, 1) == pytest.approx((15 + 15 + 50) / 3)
    assert windowed_self_f1(agreement, 2) == pytest.approx((30 + 30 + 50) / 3)
    assert windowed_self_f1(agreement, 3) == pytest.approx((90 + 90 + 50) / 3)


def test_pearson_leaves_out_what_either_lacks():
    assert pearson([1, 2, 3, None, 9], [1, 3, 2, 7, None]) == pytest.approx(0.5)
    assert pearson([1, 2], [4, 4]) is None
    assert pearson([1, None], [None, 4]) is None


def test_frequent_words_are_words():
    sentences = [["A", "cat", ".", "."], ["a", "dog", "."], ["a", "cat", "."]]
    assert frequent_words(sentences, 2) == ["a", "cat"]
