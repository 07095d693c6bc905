"""Each span bonus against a literal reading of its definition."""

import math
from collections import Counter

import numpy as np
import pytest
from allennlp.common.checks import ConfigurationError
from hypothesis import given
from hypothesis import strategies as st

from tests.support.grammar import by_span, evidence_of, spans_of
from vgnsl_plugin.parsers.charts import indicator_charts
from vgnsl_plugin.parsers.trivial import TrivialParser
from vgnsl_plugin.systems.grammar import bonuses, revisions
from vgnsl_plugin.systems.grammar.overlap import partner_pairs

CAPTIONS = st.lists(
    st.lists(st.sampled_from("abcA"), min_size=2, max_size=8), min_size=2, max_size=8
)


@given(CAPTIONS)
def test_overlap_counts_the_maximal_shared_sequences(captions):
    rows = [index % 2 for index in range(len(captions))]
    evidence = evidence_of([[*caption, "."] for caption in captions], rows)
    charts = bonuses.Overlap(1).values(evidence)
    texts = ["".join(caption).lower() for caption in captions]
    for index, text in enumerate(texts):
        expected = Counter(
            (i, j)
            for place, other in enumerate(texts)
            if place != index and rows[place] == rows[index]
            for i, j in spans_of(len(text))
            if text[i:j] in other
            and not (i > 0 and text[i - 1 : j] in other)
            and not (j < len(text) and text[i : j + 1] in other)
        )
        assert by_span(charts, evidence, index) == expected


def test_a_caption_with_too_few_partners_borrows_from_the_nearest_images():
    angles = np.radians([0, 10, 25, 180, 190, 205])
    features = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)
    rows = np.array([0, 1, 2, 3, 4, 5, 5, 5])
    pairs = partner_pairs(rows, 2, lambda wanted: features[wanted])
    images = [sorted(rows[pairs[pairs[:, 0] == caption, 1]]) for caption in range(len(rows))]
    assert images == [[1, 2], [0, 2], [0, 1], [4, 5], [3, 5], [5, 5], [5, 5], [5, 5]]
    assert set(partner_pairs(rows, 2, None).ravel()) == {5, 6, 7}


def test_edges_and_the_guide_are_weighted_and_summed_before_the_full_stop():
    evidence = evidence_of([["a", "b", "c", "d", "."]])
    evidence.guide = TrivialParser("right")  # whose spans all end after the full stop
    parts = {"l": bonuses.LeftEdge(1), "r": bonuses.RightEdge(10), "g": bonuses.Guided(100)}
    total = by_span(bonuses.total_bonus(parts, evidence), evidence, 0)
    assert total == {(0, 2): 1, (0, 3): 1, (0, 4): 111, (1, 4): 110, (2, 4): 110}


@pytest.mark.parametrize("bonus", [bonuses.Guided, revisions.Opening, revisions.Deletion])
def test_a_bonus_without_its_evidence_is_refused_unless_it_is_off(bonus):
    evidence = evidence_of([["a", "b"]])
    assert not bonuses.total_bonus({"off": bonus(0)}, evidence).any()
    with pytest.raises(ConfigurationError, match=r"model\."):
        bonuses.total_bonus({"on": bonus(1)}, evidence)


def test_opening_extends_the_subject_up_to_the_word_that_usually_follows_one():
    captions = [["a", "man", "is", "here"]] * 20 + [["a", "man", "in", "a", "hat", "is", "here"]]
    captions += [["it", "is", "in", "a", "hat"]] * 3 + [["a", "man", "with", "a", "is", "here"]]
    trees = [[(0, 4), (0, 2), (2, 4)]] * 20 + [[(0, 7), (0, 2), (2, 7), (3, 7), (3, 5), (5, 7)]]
    trees += [[(0, 5), (1, 5), (2, 5), (3, 5)]] * 3 + [[(0, 6), (1, 6), (2, 6), (3, 6), (4, 6)]]
    evidence = evidence_of(captions)
    evidence.drafts = indicator_charts(trees, evidence.table.lengths)
    charts = revisions.Opening(1).values(evidence)
    assert by_span(charts, evidence, 20) == {(0, 5): 1}
    assert by_span(charts, evidence, 24) == {}  # no phrase ends in "a"


@given(CAPTIONS, st.integers(0, 99))
def test_deletion_compares_smoothed_bigram_probabilities(captions, seed):
    evidence = evidence_of(captions)
    evidence.drafts = np.random.default_rng(seed).choice([0, 0.5], len(evidence.table.zeros()))
    charts = revisions.Deletion(1, limit=0.5).values(evidence)
    texts = ["#" + "".join(caption).lower() + "#" for caption in captions]
    bigrams = [text[i : i + 2] for text in texts for i in range(len(text) - 1)]

    def probability(word, previous):
        prior = sum(b[1] == word for b in bigrams) / len(bigrams)
        return (bigrams.count(previous + word) + 5 * prior) / (
            sum(b[0] == previous for b in bigrams) + 5
        )

    for index, text in enumerate(texts):
        found, proposed = (by_span(c, evidence, index) for c in (charts, evidence.drafts))
        for i, j in spans_of(len(text) - 2):
            expected = 0
            if (i, j) in proposed and i > 0 and j < len(text) - 2:
                ratio = probability(text[j + 1], text[i]) / probability(text[j + 1], text[j])
                expected = min(max(math.log(ratio), -0.5), 0.5)
            assert found.get((i, j), 0) == pytest.approx(expected, abs=1e-6)


def test_symmetry_finds_the_word_whose_neighbours_swap():
    colours = ["red", "white", "black", "green"]
    captions = [["a", x, "and", y, "bus"] for x in colours for y in colours]
    captions += [["a", "bus", "and", "red"], ["dog", "on", "mat"], ["mat", "on", "dog"], ["a", "b"]]
    evidence = evidence_of(captions)
    charts = revisions.Symmetry(1).values(evidence)
    for index, caption in enumerate(captions):
        swaps = len(caption) == 5 and caption[1] != caption[3]
        assert by_span(charts, evidence, index) == ({(1, 4): 1} if swaps else {})
