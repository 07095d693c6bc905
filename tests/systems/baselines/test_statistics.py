"""PMI and the three concreteness estimates, against values worked by hand or by brute force."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from tests.conftest import FIXTURES
from tools.demo_ratings import write_demo_ratings
from vgnsl_plugin.corpora.neighbours import nearest_images
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.files import InputError
from vgnsl_plugin.systems.concreteness import turney
from vgnsl_plugin.systems.concreteness.model import visual_concreteness
from vgnsl_plugin.systems.concreteness.parser import (
    ConcretenessParser,
    concreteness_merges,
    rescale,
)
from vgnsl_plugin.systems.concreteness.ratings import read_ratings
from vgnsl_plugin.systems.pmi.parser import PmiParser


def test_pmi_by_hand():
    # 6 words and 3 pairs; "b a" occurs only across sentences, which doesn't count.
    parser = PmiParser.fit(["a", "b", "c"], [["a", "b"], [], ["A", "b"], ["a", "c"]], 1e-9)
    ids, _ = parser.words.encode([["a", "b", "a", "c"]])
    a_b, b_a, a_c = parser.pmi(ids[:-1], ids[1:])
    assert a_b == pytest.approx(math.log((2 / 3) / (3 / 6 * 2 / 6)))
    assert a_c == pytest.approx(math.log((1 / 3) / (3 / 6 * 1 / 6)))
    assert b_a == pytest.approx(math.log((1e-9 / 3) / (2 / 6 * 3 / 6)))
    assert parser.parse([["a", "b", "a", "c"]])[0].spans == [(0, 4), (0, 2), (2, 4)]


def test_pmi_trees_follow_algorithm_1():
    draw = random.Random(0)
    sentences = [draw.choices("abcdefgh", k=draw.randrange(9)) for _ in range(60)]
    words = Counter(word for sentence in sentences[:30] for word in sentence)
    pairs = Counter(pair for sentence in sentences[:30] for pair in zip(sentence, sentence[1:]))

    def split(sentence, start, end):
        if end - start < 2:
            return []

        def association(gap):
            left, right = sentence[gap - 1 : gap + 1]
            return (pairs[left, right] + 0.5) / ((words[left] + 0.5) * (words[right] + 0.5))

        gap = min(range(start + 1, end), key=association)
        return [(start, end), *split(sentence, start, gap), *split(sentence, gap, end)]

    trees = PmiParser.fit(list("abcdefgh"), sentences[:30], 0.5).parse(sentences)
    assert [tree.spans for tree in trees] == [split(s, 0, len(s)) for s in sentences]


def test_rescaling_subtracts_the_midpoint():
    assert rescale([2, 5, None, 3.5, 4.25]) == [-1, 1, -1, 0, 0.5]
    assert rescale([3, None, 3]) == [0, -1, 0]
    assert rescale([None]) == [-1]


def test_algorithm_2_by_hand():
    scores = [-1, 1, -0.5, -1, 0.8]
    # Sums 0, .5, -1.5, -.2; then [-1, .25, -1, .8]; then [-1, .25, -.1].
    assert concreteness_merges(scores, 1) == [1, 2, 1, 0]
    # The best right child is 1; then .8 in [0, -.5, -1, .8]; then -.1 in [0, -.5, -.1].
    assert concreteness_merges(scores, 20) == [0, 2, 1, 0]
    assert concreteness_merges([0, 0, 0, 0], 1) == [0, 0, 0]
    # A phrase has the mean of its two children, .5, and not that of its three words, .67.
    assert concreteness_merges([1, 1, 0, -0.6, 0.55], 1) == [0, 0, 1, 0]


def test_the_head_initial_weight_keeps_a_preposition_from_the_noun_before_it():
    scores = {"a": 1.0, "cat": 5.0, "on": 2.0, "grass": 4.6}
    tokens = ["A", "cat", "on", "a", "grass"]
    assert (1, 3) in ConcretenessParser(scores).parse([tokens])[0].spans
    parser = ConcretenessParser(scores, 20)
    assert parser.parse([tokens])[0].spans == [(0, 5), (0, 2), (2, 5), (3, 5)]
    assert (parser.concreteness("CAT"), parser.concreteness("cats")) == (5.0, None)


def test_hessel_by_hand():
    features = np.array([[1, 0], [9, 1], [0, 1], [1, 9], [-1, 0], [-9, -1]], np.float32)
    nearest = nearest_images(features, 2)
    assert np.sort(nearest).tolist() == [[0, 1], [0, 1], [2, 3], [2, 3], [4, 5], [4, 5]]
    # Mutual neighbours over k |V| / n.
    assert visual_concreteness(np.array([0, 1]), nearest) == pytest.approx(2 / (2 * 2 / 6))
    assert visual_concreteness(np.array([0, 2]), nearest) == pytest.approx(1 / (2 * 2 / 6))
    assert visual_concreteness(np.arange(6), nearest) == 1


def test_nearest_images_across_blocks(monkeypatch):
    monkeypatch.setattr("vgnsl_plugin.corpora.neighbours._BLOCK", 7)
    features = np.random.default_rng(0).normal(size=(30, 4))
    for own, found in zip(features, nearest_images(features, 5)):
        cosines = [own @ other / np.linalg.norm(other) for other in features]
        assert set(found) == set(np.argsort(cosines)[-5:])


def test_turney_by_hand():
    ratings = {"dog": 6.0, "idea": 2.0}
    lines = [["dog", "barks"], ["fox", "barks"], ["idea", "fails"], ["plan", "fails"], ["alone"]]
    estimates = turney.estimate_ratings(["fox", "absent"], ratings, lines, 1, 20)
    assert estimates == pytest.approx({"fox": 6.0, "plan": 2.0})
    assert turney.estimate_ratings(["fox"], ratings, [], 1, 20) == {}


def test_turney_against_dense_counting(monkeypatch):
    monkeypatch.setattr(turney, "_LINES_AT_ONCE", 3)
    monkeypatch.setattr(turney, "_BLOCK", 2)
    draw, words = random.Random(1), "abcdefghijkl"
    lines = [[], [], [], *(draw.choices(words, k=draw.randrange(7)) for _ in range(40))]
    ratings = {word: draw.uniform(1, 7) for word in words[:7]}
    counts = np.zeros((12, 12))
    for line in lines:
        for i, word in enumerate(line):
            for j, other in enumerate(line):
                counts[words.index(word), words.index(other)] += 0 < abs(i - j) <= 2
    vectors = np.log(np.maximum(counts * counts.sum() / np.outer(counts.sum(1), counts.sum(0)), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = {}
    for word, vector in zip(words[7:], vectors[7:]):
        best = sorted(zip(vectors[:7] @ vector, ratings.values()))[-3:]
        expected[word] = sum(cosine * rating for cosine, rating in best) / sum(c for c, _ in best)
    assert turney.estimate_ratings(words, ratings, iter(lines), 2, 3) == pytest.approx(expected)


def mrc_entry(word, concreteness):
    return f"{'1' * 28}{concreteness:03}{'2' * 12} NN S   {word}|x|x|0\n"


@pytest.mark.parametrize(
    "text",
    [
        "Word\tBigram\tConc.M\nCat\t0\t4.5\nnull\t0\t2\n",
        "\ufeffWORD,FAM,CONC\r\ncat,1,4\r\ncat,1,5\r\nodd,1,\r\nrare,1,0\r\nnull,1,2\r\n\r\n",
        'rating; word\n"4,5";"cat"\n2,0; null\nNA;odd\n',
        mrc_entry("CAT", 450) + mrc_entry("ODD", 0) + mrc_entry("NULL", 200),
    ],
)
def test_rating_layouts(tmp_path, text):
    (tmp_path / "ratings").write_bytes(text.encode())
    assert read_ratings(tmp_path / "ratings") == {"cat": 4.5, "null": 2}


def test_a_named_rating_column(tmp_path):
    (tmp_path / "ratings").write_text("word,conc,Mean\ncat,1,0\n")
    assert read_ratings(tmp_path / "ratings", "MEAN") == {"cat": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("cat\t4.5\n", "no header"),
        ("word,conc\n", "no ratings"),
        ("word,conc\ncat,4\ndog,high\n", "line 3: the rating 'high'"),
        ("word,conc\ncat,inf\n", "line 2: the rating 'inf'"),
        ("word,conc\ncat\n", "line 2: has 1 columns, but the header has 2"),
        ("word,conc\ncat,4,5\n", "line 2: has 3 columns"),
        ('word,conc\n"cat,4\ndog,5\n', "line 3: unexpected end"),
        ("Our norms\nword,conc\ncat,4\n", "line 1: is no header"),
        ("word,conc\n" + "cat,4\n" * 6 + "Summe,24\n", "line 8: 'Summe' looks like the column's"),
        (mrc_entry("CAT", 450) + "0303", "line 2: is not an entry"),
    ],
)
def test_bad_ratings(tmp_path, text, message):
    (tmp_path / "ratings").write_text(text)
    with pytest.raises(InputError, match=message):
        read_ratings(tmp_path / "ratings")


def test_the_demo_files_are_those_that_the_generator_writes(tmp_path):
    for name in ("dev_trees.txt", "train_caps.txt"):
        (tmp_path / name).write_bytes((FIXTURES / "demo" / name).read_bytes())
    write_demo_ratings(tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.glob("synthetic_*")}
    assert len(written) == 3
    assert written == {name: (FIXTURES / "demo" / name).read_bytes() for name in written}


def test_the_published_ratings(real_data):
    assert len(read_ratings(real_data / "concreteness/mrc.csv")) == 4295
    ratings = read_ratings(real_data / "concreteness/brysbaert.tsv")
    assert len(ratings) == 39954
    gold = read_corpus(real_data / "coco/dev_trees.txt").trees
    # The paper's figures, which are for MSCOCO's test captions and not these.
    for weight, published in ((1, 34.1), (20, 47.9)):
        trees = ConcretenessParser(ratings, weight).parse([tree.tokens for tree in gold])
        assert score_trees(gold, trees)["f1"] == pytest.approx(published, abs=4)
