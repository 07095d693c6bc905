"""The grammar without images: its text bonuses, its partners, and the warning of a collapse."""
# ruff: noqa: B023  (each closure is called within its own turn of the loop)

import math
import shutil
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import metrics_of, train
from tests.support.grammar import CAPTIONS, DEMO, by_span, evidence_of, f1, spans_of
from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.corpora import text_vectors
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.systems.consensus import ConsensusParser
from vgnsl_plugin.systems.grammar import boundaries
from vgnsl_plugin.systems.grammar.lexicon import SHAPES, Lexicon
from vgnsl_plugin.systems.grammar.overlap import text_pairs
from vgnsl_plugin.training.trainer.collapse import collapse_metrics

SENTENCES = st.lists(
    st.lists(st.sampled_from("aabc,"), min_size=1, max_size=7).map(lambda words: [*words, "d"]),
    min_size=2,
    max_size=8,
)


def ratios(pairs):
    """From (word, value): each word's mean over the overall mean, with three prior counts."""
    mean, sums, counts = np.mean([value for _, value in pairs]), Counter(), Counter()
    for word, value in pairs:
        sums[word] += value / mean
        counts[word] += 1
    return {word: (sums[word] + 3) / (counts[word] + 3) for word in counts}


def gaps_of(sentences):
    """For each sentence, the strength of the gap after each word."""
    bigrams = [pair for words in sentences for pair in pairwise(["", *words, ""])]
    closes = ratios([(left, right in ("", ",")) for left, right in bigrams])
    follows = ratios([(right, min(closes[left], 2.5)) for left, right in bigrams])
    return [
        [
            min(math.log(closes[left] + 0.02), 0) / 2
            + (math.log(follows[right] + 0.02) if right else 0)
            for left, right in pairwise([*words, ""])
        ]
        for words in sentences
    ]


@given(SENTENCES)
def test_each_bonus_is_its_definition(sentences):
    evidence, gaps = evidence_of(sentences), gaps_of(sentences)
    bigrams = [pair for words in sentences for pair in pairwise(["", *words, ""])]
    opens = ratios([(right, left == "") for left, right in bigrams])
    for index, (words, after) in enumerate(zip(sentences, gaps)):
        ends = [gap > -0.31 for gap in after[:-1]] + [True]
        expected = {
            boundaries.Boundary(1).values: lambda i, j: after[j - 1],
            boundaries.Chunk(1, -0.31).values: lambda i, j: ends[j - 1] > any(ends[i : j - 1]),
            boundaries.Standalone(1).values: lambda i, j: j == len(words) and opens[words[i]] > 1,
            boundaries.Punctuation(1).values: (
                lambda i, j: -("," in words[i + 1 : j] and i > 0 and words[i - 1] != ",")
            ),
        }
        for values, definition in expected.items():
            found = by_span(values(evidence), evidence, index)
            for span in spans_of(len(words)):
                assert found.get(span, 0) == pytest.approx(float(definition(*span)), abs=1e-5)


def random_captions(count, words=60):
    generator = np.random.default_rng(0)
    sizes = generator.integers(3, 9, count)
    return [[f"w{n}" for n in generator.choice(words, size, replace=False)] for size in sizes]


def test_similar_captions_are_those_of_the_highest_tfidf_cosine():
    captions = random_captions(80)
    has = np.array([[f"w{n}" in caption for n in range(60)] for caption in captions])
    vectors = has * (np.log(81 / (1 + has.sum(axis=0))) + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T - 2 * np.eye(80)
    rows, columns = text_vectors.similar_captions(captions, 3).T
    assert rows.tolist() == np.repeat(np.arange(80), 3).tolist()
    best = -np.sort(-cosines, axis=1)[:, :3]
    assert cosines[rows, columns] == pytest.approx(best.ravel(), abs=1e-5)


def test_clusters_keep_near_copies_together_and_exact_copies_are_no_partners(monkeypatch):
    monkeypatch.setattr(text_vectors, "_CLUSTER_SIZE", 100)
    captions = random_captions(200, words=300)
    captions += [[*caption, "more"] for caption in captions] + [captions[0][::-1], []]
    nearest = dict(text_vectors.similar_captions(captions, 1).tolist())
    assert sum(nearest[index] == index + 200 for index in range(200)) > 170
    assert nearest[400] == nearest[0] != 400


def test_similar_captions_only_fill_up_those_of_the_same_image():
    captions = [["a", "dog"], ["a", "cat"], ["one", "dog", "runs"], ["one", "dog", "sits"]]
    pairs = text_pairs(np.array([0, 0, 1, 2]), 1, captions)
    assert sorted(pairs.tolist()) == [[0, 1], [1, 0], [2, 3], [3, 2]]


@pytest.fixture
def plain(tmp_path):
    return {"train_data_path": shutil.copy(DEMO / "train_caps.txt", tmp_path / "captions.txt")}


def test_a_plain_file_of_captions_is_enough(plain, tmp_path):
    done = train(tmp_path / "run", plain | {"model.drafts.count": 1}, config="grammar_text")
    # The demo's few templates make every caption like every other, so partners tell little here.
    assert f1(tmp_path / "run") > f1("random") + 5
    assert "COLLAPSED" not in done.output and "warning" not in metrics_of(tmp_path / "run")
    assert metrics_of(tmp_path / "run")["trivial_agreement"] < 80


def test_seven_thousand_real_captions_give_a_good_grammar(real_data, tmp_path):
    lines = (real_data / "flickr8k/train_caps.txt").read_text().splitlines(keepends=True)
    (tmp_path / "captions.txt").write_text("".join(lines[::5]))
    train(tmp_path / "run", {"train_data_path": tmp_path / "captions.txt"}, config="grammar_text")
    gold = read_trees(real_data / "coco/dev_trees.txt")
    trees = load_parser(tmp_path / "run").parse([tree.tokens for tree in gold])
    assert score_trees(gold, trees)["f1"] > 68


def test_a_collapse_is_announced_with_its_cause(plain, tmp_path):
    settings = {"model.guide.archive": "right", "model.drafts.count": 0, "trainer.num_epochs": 1}
    done = train(tmp_path / "run", plain | settings, config="grammar")
    warning = metrics_of(tmp_path / "run")["warning"]
    assert "COLLAPSED" in warning and "grammar_text.jsonnet" in warning and warning in done.output


@pytest.mark.parametrize("shape", ["left", "right_punct", "random"])
def test_only_a_trivial_shape_counts_as_a_collapse(shape):
    captions = [["a", "dog", "."]] * 500 + [[*caption, "."] for caption in random_captions(50)]
    corpus = Corpus("captions", captions, np.arange(len(captions)))
    metrics = collapse_metrics(ConsensusParser([load_parser(shape)]), corpus, "The cause.")
    assert (f"parser {shape}. The cause." in metrics.get("warning", "")) == (shape != "random")
    assert (metrics["trivial_agreement"] < 50) == (shape == "random")
    assert collapse_metrics(load_parser(shape), corpus, "") == {}


def test_unknown_words_fall_into_shapes_only_where_the_lexicon_has_them():
    tokens = ["Dog", "Reading", "reading", "B52", "1,000", "zebra"]
    assert [Lexicon(["dog"], [*SHAPES, "ing"])[token] for token in tokens] == [2, 4, 5, 3, 3, 1]
    assert [Lexicon(["dog"], ["ing"])[token] for token in tokens] == [2, 3, 3, 1, 1, 1]


def test_the_prose_config_follows_its_guide(plain, tmp_path):
    train(tmp_path / "run", plain, config="grammar_prose")
    models = "grammar_en", tmp_path / "run", "right_punct"
    guide, ours, trivial = (load_parser(model).parse(CAPTIONS) for model in models)
    assert score_trees(guide, ours)["f1"] > score_trees(guide, trivial)["f1"] + 5
