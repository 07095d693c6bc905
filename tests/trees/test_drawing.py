from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgnsl_plugin import Tree, load_parser
from vgnsl_plugin.trees import layout
from vgnsl_plugin.trees.drawing import picture, to_svg
from vgnsl_plugin.trees.page import to_page
from vgnsl_plugin.trees.text_art import to_text

WORDS = ["the", "cat", "naps"]
PREDICTED = Tree(WORDS, [(0, 3), (1, 3)], [1.0, 0.25])
GOLD = Tree(WORDS, [(0, 3), (0, 2)], labels=[("S", 0, 3), ("NP", 0, 2), ("VP", 2, 3)])


def find(svg, kind):
    return [node for node in ElementTree.fromstring(svg).iter() if node.get("class") == kind]


def test_text_art_shows_confidence_concreteness_and_differences():
    art = to_text(PREDICTED, concreteness=[0.1, 0.9, None], against=GOLD)
    assert art.split("\n") == [
        "    1.00",
        "  ┌───┴────┐",
        "  │      0.25*",
        "  │     ┌──┴──┐",
        " the   cat  naps",
        "0.10  0.90",
    ]


def test_text_art_of_flat_phrases_and_wide_characters():
    assert to_text(Tree(["猫", "a", "b"], [(0, 3)])).split("\n") == [" ┌─┼─┐", "猫 a b"]


def test_phrases_are_shaded_by_confidence_and_words_by_concreteness():
    svg = to_svg(PREDICTED, concreteness=[0.1, 0.9, None])
    assert [node[1].get("fill") for node in find(svg, "phrase")] == ["#7db4f0", "#deecfb"]
    assert svg.count('fill="#6ecd96"') == 1 and ">0.90<" in svg


def test_differing_phrases_are_marked_in_both_trees():
    svg = to_svg(PREDICTED, gold=GOLD)
    assert [node[0].text for node in find(svg, "phrase differs")] == ["the cat", "cat naps"]
    assert ">NP<" in svg and "gold: 1 of 2 phrases missed" in svg
    with pytest.raises(ValueError, match="1 tokens, the other 3"):
        to_svg(PREDICTED, gold=Tree(["a"], []))


@given(st.lists(st.text(min_size=1) | st.just("</text><b a='1'>&amp;"), max_size=8))
def test_any_tokens_stay_text(tokens):
    (tree,) = load_parser("random").parse([tokens])
    tree.labels = [("<i>", start, end) for start, end in tree.spans]
    svg = to_svg(tree)
    assert [node.text for node in find(svg, "word")] == list(map(layout.visible, tokens))
    tags = {node.tag.split("}")[1] for node in ElementTree.fromstring(svg).iter()}
    assert tags <= {"svg", "rect", "path", "g", "title", "text"}
    page = "\n".join(to_page([(tree, picture(tree, None, None))], "<b a>", ""))
    assert "<b a" not in page and "<i>" not in page
    assert "\x1b" not in to_text(tree)


def test_a_deep_tree_is_drawn():
    (tree,) = load_parser("left").parse([["a"] * 1100])
    assert len(find(tree._repr_svg_(), "phrase")) == 1099
    assert to_text(tree).count("┴") == 1099
