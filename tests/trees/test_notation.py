"""Written trees, as NLTK and our own reader take them."""

import json

import nltk
from hypothesis import given
from hypothesis import strategies as st

from tests.support.nltk_trees import spans_of
from vgnsl_plugin import Tree, load_parser
from vgnsl_plugin.trees.escaping import escape
from vgnsl_plugin.trees.notation import to_hierplane, to_paper_brackets
from vgnsl_plugin.trees.tree_files import parse_trees

WORDS = st.sampled_from(["a", "犬", "(", ")", ":-)", "f(x)", "[1]", "{}", "\\", "a\\", '"', "X"])


@st.composite
def trees(draw, words=WORDS):
    """Not only binary ones."""
    (binary,) = load_parser("random").parse([draw(st.lists(words, min_size=1, max_size=8))])
    return Tree.from_spans(binary.tokens, [s for s in binary.spans if draw(st.booleans())])


def test_the_two_forms():
    tree = Tree.from_spans(["a", "(cat)", "naps"], [(0, 2)])
    assert str(tree) == "(X (X (XX a) (XX -LRB-cat-RRB-)) (XX naps))"
    assert to_paper_brackets(tree) == "( ( a -LRB-cat-RRB- ) naps )"
    assert str(Tree([], [])) == to_paper_brackets(Tree([], [])) == ""


@given(trees(WORDS | st.text()))
def test_nltk_reads_the_same_leaves_and_spans(tree):
    read = nltk.Tree.fromstring(str(tree))
    assert read.pos() == [(escape(token), "XX") for token in tree.tokens]
    assert spans_of(read) == set(tree.spans)


@given(st.lists(trees(), min_size=1, max_size=3), st.sampled_from([str, to_paper_brackets]))
def test_our_reader_gets_back_what_was_written(written, write):
    read = [tree for _, tree in parse_trees(list(map(write, written)), "t")]
    assert [(t.tokens, t.spans) for t in read] == [(t.tokens, t.spans) for t in written]


@given(trees())
def test_hierplane_has_the_same_structure(tree):
    def as_nltk(node):
        children = list(map(as_nltk, node.get("children", []))) or [escape(node["word"])]
        converted = nltk.Tree(node["nodeType"], children)
        assert converted.leaves() == list(map(escape, node["word"].split(" ")))
        return converted

    assert as_nltk(to_hierplane(tree)["root"]) == nltk.Tree.fromstring(str(tree))


def test_a_deep_tree_can_be_written_as_json():
    (tree,) = load_parser("left").parse([["a"] * 1500])
    assert json.dumps(to_hierplane(tree)).count('"word": "a"') == 1500
