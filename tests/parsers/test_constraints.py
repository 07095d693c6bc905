"""Paired punctuation and forced spans, in binary and in flat trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.parsers.charts import cell
from vgnsl_plugin.parsers.constraints import find_constraints
from vgnsl_plugin.systems.consensus import ConsensusParser
from vgnsl_plugin.text.punctuation import pairs

SAMPLES = FIXTURES / "formats/parser-v1"
WORDS = st.sampled_from([*["a", "dog", "on", "the", "grass", "5", "%"], *"()[]\"'.,!"])


@pytest.fixture(scope="module", params=["grammar_en", "consensus", "linear", "phrases_en"])
def parser(request):
    if request.param == "consensus":
        return ConsensusParser([load_parser("grammar_en"), load_parser("left")])
    return load_parser(SAMPLES / "phrases" if request.param == "linear" else request.param)


@pytest.mark.parametrize(
    ("text", "paired"),
    [
        ("a woman ( right )", ["( right )"]),
        ("-LRB- a [ b ] -RRB- .", ["[ b ]", "-LRB- a [ b ] -RRB-"]),
        ("1 ) a ( b [ c ) d ]", ["( b [ c )"]),
        ('" a " and " b " or "', ['" a "', '" b "']),
        ("„ a “ “ b ” « c » » d « `` e ''", ["„ a “", "“ b ”", "« c »", "» d «", "`` e ''"]),
        ('a 12 " pizza and a 9 " pie', []),
        ('a sign : " route 66 "', ['" route 66 "']),
        ("the boys ' toys and the girls ' hats", []),
        ("it says ' no dogs ' .", ["' no dogs '"]),
        ("the boys ' sign says ' go away ' twice", ["' go away '"]),
        ("2.5 % of the % sign", ["2.5 %"]),
    ],
)
def test_what_pairs(text, paired):
    tokens = text.split()
    assert [" ".join(tokens[start:end]) for start, end in pairs(tokens)] == paired


@pytest.mark.parametrize("name", ["grammar_en", "grammar_de", "grammar_fr", "phrases_en"])
def test_a_final_bracket_stays_with_its_partner(name):
    for tree in load_parser(name).parse(
        [["a", "woman", "(", "right", ")"], ["a", "woman", "(", "right", ")", "."]]
    ):
        assert tree.confidences[tree.spans.index((2, 5))] > 0.9


def nested(spans):
    return not any(i < k < j < m for i, j in spans for k, m in spans)


@st.composite
def cases(draw):
    """Sentences, some too long for one chart, with nested spans to force."""
    size = draw(st.sampled_from([0, 1, 2, 5, 9, 14, 48, 49, 120]))

    tokens = draw(st.lists(WORDS, min_size=size, max_size=size))
    if size > 48:  # a long stretch without punctuation
        start = draw(st.integers(0, size - 48))
        tokens[start : start + 47] = ["dog"] * 47
    forced = []
    for i, j in draw(st.lists(st.tuples(*[st.integers(0, size)] * 2), max_size=3)):
        if i != j and nested([*forced, (min(i, j), max(i, j))]):
            forced.append((min(i, j), max(i, j)))
    return tokens, forced


@given(cases())
def test_any_tree_is_well_formed_and_keeps_its_constraints(parser, case):
    tokens, forced = case
    (tree,) = parser.parse_constrained([tokens], [forced])
    spans = [node[1:] for node in tree.nodes()]
    assert nested(spans)
    assert spans == sorted(set(spans), key=lambda span: (span[0], -span[1]))
    assert tree.spans == [(i, j) for i, j in spans if j - i > 1]
    assert len(tokens) < 2 or spans[0] == (0, len(tokens))
    assert all(0 <= confidence <= 1 for confidence in tree.confidences)
    kept = [
        (i, j) for i, j in pairs(tokens) if all((a <= i < b) == (a < j <= b) for a, b in forced)
    ]
    if tree.labels is None:
        assert len(spans) == max(len(tokens) - 1, 0)
        assert {(i, j) for i, j in forced + kept if j - i > 1} <= set(spans)
    else:
        assert set(forced) <= set(spans)
        assert all((a <= i < b) == (a < j <= b) for i, j in kept for a, b in spans)


def binary_trees(start, end):
    if end - start == 1:
        yield []
    for middle in range(start + 1, end):
        for left in binary_trees(start, middle):
            for right in binary_trees(middle, end):
                yield [(start, middle, end), *left, *right]


@pytest.mark.parametrize("forced", [[(1, 3)], [(3, 6)], [(0, 4), (2, 4)], [(1, 3), (3, 6)]])
def test_a_grammars_marginals_are_those_of_the_trees_with_the_forced_spans(forced):
    grammar, tokens = load_parser("grammar_en"), ["a", "dog", "on", "the", "green", "grass"]
    tables = grammar.inside_outside
    size, expected, total = len(tables.root), np.zeros(cell(0, 7)), 0
    for splits in binary_trees(0, 6):
        if set(forced) <= {(start, end) for start, _, end in splits}:
            maps = {(i, i + 1): tables.word_maps[grammar.lexicon[t]] for i, t in enumerate(tokens)}
            for start, middle, end in reversed(splits):
                inside = maps[start, middle][:size].astype(float) * maps[middle, end][size:]
                maps[start, end] = inside @ tables.rules
            total += inside @ tables.root
            expected[[cell(start, end) for start, _, end in splits]] += inside @ tables.root
    constraints = find_constraints([tokens], [forced])
    found = grammar.conditional_probabilities([tokens], np.array([6]), constraints)
    np.testing.assert_allclose(found, expected / total, atol=1e-4)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[(0, 2), (1, 3)]], r"spans\[0\]: \(0, 2\) and \(1, 3\) cross"),
        ([[(1, 4)]], "not a span of 3 tokens"),
        ([[(-1, 2)]], "not a span of 3 tokens"),
        ([(0, 2)], r"must be a list of \(start, end\)"),
        ([[], []], "2 lists were given for 1 sentences"),
    ],
)
def test_bad_spans_are_refused(parser, spans, message):
    with pytest.raises(InputError, match=message):
        parser.parse_constrained([["a", "dog", "runs"]], spans)


def test_a_model_without_a_chart_refuses_spans():
    with pytest.raises(InputError, match="can't be given spans"):
        load_parser("right").parse_constrained([["a", "dog"]], [[(0, 2)]])
