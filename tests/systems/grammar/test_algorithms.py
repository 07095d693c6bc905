"""The inside pass, CKY and the chart parsers against enumeration of every tree."""

import math
import random
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vgnsl_plugin import load_parser
from vgnsl_plugin.parsers.charts import MAX_LENGTH, best_trees, chart_offsets, indicator_charts
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.systems.consensus import ConsensusParser
from vgnsl_plugin.systems.grammar.inside import FLOOR, MAX_BONUS, MAX_BONUS_SUM
from vgnsl_plugin.systems.grammar.lexicon import Lexicon, common_endings
from vgnsl_plugin.systems.grammar.parser import GrammarParser
from vgnsl_plugin.systems.grammar.pcfg import SimplePcfg, Tables, log_likelihood

WORDS = ["a", "cat", "dog", "sees", ","]


@cache
def all_trees(start, end):
    """Each binary tree as its pre-order spans."""
    if end - start == 1:
        return [()]
    return [
        ((start, end), *left, *right)
        for middle in range(start + 1, end)
        for left in all_trees(start, middle)
        for right in all_trees(middle, end)
    ]


def cell(start, end):
    return sum(range(end)) + start


def tree_probability(tables, ids, spans):
    """Through the full table of binary rules, in float64, without any scaling."""
    size = len(tables.root)
    rules, root, word_maps, log_scales = (table.double() for table in tables)
    binary = torch.einsum("ba,ca->abc", rules[:, :size], rules[:, size:])

    def inside(start, end):
        parts = [m for m in range(start + 1, end) if is_node(start, m) and is_node(m, end)]
        (middle,) = parts
        if middle - start > 1 and end - middle > 1:
            return torch.einsum("abc,b,c->a", binary, inside(start, middle), inside(middle, end))
        return as_child(start, middle)[:size] * as_child(middle, end)[size:]

    def is_node(start, end):
        return end - start == 1 or (start, end) in spans

    def as_child(start, end):
        if end - start == 1:
            return word_maps[ids[start]] * log_scales[ids[start]].exp()
        return inside(start, end) @ rules

    return root @ inside(0, len(ids))


def enumerate_weights(tables, ids, bonuses):
    trees = all_trees(0, len(ids))
    weights = [
        tree_probability(tables, ids, spans) * math.exp(sum(bonuses[cell(*s)] for s in spans))
        for spans in trees
    ]
    return trees, torch.stack(weights)


def marginals_of(trees, weights):
    chart = np.zeros(cell(0, trees[0][0][1] + 1))
    for spans, share in zip(trees, (weights / weights.sum()).tolist()):
        chart[[cell(*span) for span in spans]] += share
    return chart


def random_grammar(seed, size=5):
    torch.manual_seed(seed)
    with torch.no_grad():
        tables = SimplePcfg(len(WORDS) + 2, size, 4, 6)(torch.arange(len(WORDS) + 2))
    names = ("log_rules", "log_root", "log_word_maps")
    arrays = {name: table.log().numpy() for name, table in zip(names, tables)}
    arrays["concreteness"] = np.array([np.nan, np.nan, 0, 2, 3, 1, np.nan], np.float32) + seed
    return GrammarParser(Lexicon(WORDS, []), arrays), tables


@pytest.mark.parametrize("size", [1, 3, 11])
def test_likelihood_marginals_and_gradients_equal_enumeration(size):
    torch.manual_seed(size)
    generator = np.random.default_rng(size)
    pcfg, lengths = SimplePcfg(7, size, 4, 6), np.array([2, 6, 3, 5])
    ids, offsets = generator.integers(7, size=lengths.sum()), chart_offsets(lengths)
    bonuses = generator.normal(0, 2, offsets[-1]).astype(np.float32)
    total, marginals = log_likelihood(pcfg(torch.arange(7)), ids, lengths, bonuses)
    gradients = torch.autograd.grad(total, list(pcfg.parameters()))

    tables, expected, charts = pcfg(torch.arange(7)), 0, []
    for sentence, base in zip(np.split(ids, np.cumsum(lengths)[:-1]), offsets):
        trees, weights = enumerate_weights(tables, sentence, bonuses[base:])
        expected = expected + weights.sum().log()
        charts.append(marginals_of(trees, weights))
    assert total.item() == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(marginals, np.concatenate(charts), atol=1e-5)
    for ours, theirs in zip(gradients, torch.autograd.grad(expected, list(pcfg.parameters()))):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_rules_and_words_are_distributions():
    torch.manual_seed(0)
    tables = SimplePcfg(9, 4, 3, 6)(torch.arange(9))
    words = tables.word_maps * tables.word_log_scales.exp()[:, None]
    # On either side of a nonterminal stands another one, or a word.
    np.testing.assert_allclose((tables.rules.sum(0) + words.sum(0)).detach(), 1, atol=1e-4)
    assert tables.root.sum().item() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("probability", "bonus"), [(FLOOR, 0.0), (1.0, 6.0)])
def test_the_longest_sentence_neither_underflows_nor_overflows(probability, bonus):
    n = MAX_LENGTH
    maps = torch.full((1, 2), probability)
    tables = Tables(maps, torch.ones(1), maps, torch.zeros(1))
    bonuses = np.full(n * (n + 1) // 2, bonus, np.float32)
    total, marginals = log_likelihood(tables, np.zeros(n, np.int64), np.array([n]), bonuses)
    trees = math.comb(2 * n - 2, n - 1) // n
    expected = math.log(trees) + (n - 1) * (2 * math.log(probability) + bonus)
    assert total.item() == pytest.approx(expected, rel=1e-5)
    assert marginals.sum() == pytest.approx(n - 1, rel=1e-4)


@pytest.mark.parametrize("shape", ["left", "right", "random"])
@pytest.mark.parametrize(("n", "bonus"), [(13, MAX_BONUS), (25, 25), (MAX_LENGTH, 12.7)])
def test_the_largest_bonuses_that_are_allowed_pick_out_their_tree(shape, n, bonus):
    assert (n - 1) * bonus <= MAX_BONUS_SUM
    lengths, maps = np.array([n]), torch.ones(1, 2)
    chart = indicator_charts([load_parser(shape).parse([["a"] * n])[0].spans], lengths)
    tables = Tables(maps, torch.ones(1), maps, torch.zeros(1))
    total, marginals = log_likelihood(tables, np.zeros(n, np.int64), lengths, chart * bonus)
    assert total.item() == pytest.approx((n - 1) * bonus, rel=1e-5)
    np.testing.assert_allclose(marginals, chart, atol=1e-3)


def test_cky_finds_the_best_tree():
    lengths = np.array([0, 7, 1, 2, 5, 8, 3])
    offsets = chart_offsets(lengths)
    charts = np.random.default_rng(0).normal(size=offsets[-1]).astype(np.float32)
    expected = []
    for length, base in zip(lengths[lengths > 0], offsets[:-1][lengths > 0]):
        chart = charts[base:]
        expected += max(all_trees(0, length), key=lambda t, c=chart: sum(c[cell(*s)] for s in t))
    assert list(map(tuple, best_trees(charts, lengths)[0].tolist())) == expected


@pytest.mark.parametrize("seed", range(4))
def test_a_grammar_gives_the_tree_of_the_largest_marginals_and_reports_them(seed):
    parser, tables = random_grammar(seed)
    body = [*random.Random(seed).choices(WORDS, k=5), "Unseen"]
    trees, weights = enumerate_weights(tables, parser.lexicon.encode([body])[0], np.zeros(99))
    chart = marginals_of(trees, weights)
    best = max(trees, key=lambda spans: sum(chart[cell(*span)] for span in spans))
    (tree,) = parser.parse([[*body, "!", '"']])
    assert tree.spans == [(0, 8), (0, 7), *best]
    assert tree.confidences == pytest.approx([1, 1, *(chart[cell(*s)] for s in best)], abs=2e-4)


def assert_binary(tree):
    nodes = {*tree.spans, *((i, i + 1) for i in range(len(tree.tokens)))}
    assert len(tree.spans) == len(tree.confidences) == max(len(tree.tokens) - 1, 0)
    assert tree.spans == sorted(tree.spans, key=lambda span: (span[0], -span[1]))
    assert len(tree.tokens) < 2 or tree.spans[0] == (0, len(tree.tokens))
    for start, end in tree.spans:
        assert any((start, m) in nodes and (m, end) in nodes for m in range(start + 1, end))
    assert all(0 <= value <= 1 for value in tree.confidences)


GRAMMAR = random_grammar(0)[0]
RUNS = st.lists(st.tuples(st.sampled_from([*WORDS, "."]), st.integers(0, 60)), max_size=5)


@given(st.lists(RUNS, max_size=4))
def test_any_length_gets_a_binary_tree_whatever_the_batch(runs):
    sentences = [[word for word, count in run for _ in range(count)] for run in runs]
    for parser in (GRAMMAR, ConsensusParser([GRAMMAR, load_parser("left")])):
        trees = parser.parse(sentences)
        assert trees == [parser.parse([tokens])[0] for tokens in sentences]
        for tree in trees:
            assert_binary(tree)


def test_a_long_sentence_is_cut_after_punctuation_and_says_so():
    first, second = ["a", "cat"] * 15 + [","], ["sees", "a", "dog"] * 10
    (whole,), (piece,) = GRAMMAR.parse([[*first, *second, "."]]), GRAMMAR.parse([second])
    confidence = dict(zip(whole.spans, whole.confidences))
    assert [confidence[span] for span in [(0, 62), (0, 61), (0, 31), (31, 61)]] == [1, 1, 0, 0]
    assert [confidence[i + 31, j + 31] for i, j in piece.spans[1:]] == piece.confidences[1:]


def test_a_consensus_follows_the_majority_and_reports_its_share():
    members = [load_parser(name) for name in ("left", "right", "left")]
    (tree,) = ConsensusParser(members).parse([list("abcd")])
    assert tree.spans == [(0, 4), (0, 3), (0, 2)]
    assert tree.confidences == pytest.approx([1, 2 / 3, 2 / 3], abs=1e-4)


def test_a_consensus_of_mixed_kinds_is_stored_whole(tmp_path):
    members = [random_grammar(1)[0], load_parser("right"), random_grammar(2)[0]]
    consensus = ConsensusParser([ConsensusParser(members), load_parser("left")])
    save_parser(consensus, tmp_path)
    stored, sentences = load_parser(tmp_path), [WORDS, WORDS[::-1] * 2]
    assert stored.parse(sentences) == consensus.parse(sentences)
    assert (stored.concreteness("Cat"), stored.concreteness("unseen")) == (3.5, None)


def test_a_consensus_refuses_two_languages():
    german, french = random_grammar(1)[0], random_grammar(2)[0]
    german.language, french.language = "de", "fr"
    with pytest.raises(ValueError, match="one language"):
        ConsensusParser([german, french])


def test_unknown_words_fall_into_classes_by_their_longest_common_ending():
    stems = [a + b + "x" for a in "abcd" for b in "efg"]
    rare = [stem + "ing" for stem in stems] + [f"xx{letter}g" for letter in "abcdefghij"]
    endings = common_endings(rare, 5)
    assert endings == ["ing", "g"]
    lexicon = Lexicon(["running"], endings)
    tokens = ["Running", "JUMPING", "frog", "ring", "cat"]
    assert [lexicon[token] for token in tokens] == [2, 3, 4, 4, 1]
