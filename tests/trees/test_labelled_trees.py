"""A labelled parse in everything that shows a tree."""

from xml.etree import ElementTree

from vgnsl_plugin import Tree
from vgnsl_plugin.trees.drawing import to_svg
from vgnsl_plugin.trees.notation import to_hierplane, to_json
from vgnsl_plugin.trees.text_art import to_text
from vgnsl_plugin.trees.tree_files import parse_trees

LABELS = [("S", 0, 3), ("NP", 0, 1), ("VP", 1, 3), ("NP", 2, 3)]
PARSE = Tree(
    ["cats", "chase", "mice"], [(0, 3), (1, 3)], [0.9, 0.7], LABELS, None, [0.9, 0.8, 0.7, 0.6]
)


def test_brackets_carry_the_labels_and_read_back():
    assert str(PARSE) == "(S (NP (XX cats)) (VP (XX chase) (NP (XX mice))))"
    ((_, read),) = parse_trees([str(PARSE)], "t")
    assert (read.spans, read.labels) == (PARSE.spans, LABELS)
    assert str(Tree(["cats"], [], [], [("NP", 0, 1)], None, [0.5])) == "(NP (XX cats))"
    assert str(Tree([], [], [], [], None, [])) == ""


def test_a_treebank_tree_prints_as_in_the_first_release():
    ((_, read),) = parse_trees(["(S (NP (NNS cats)) (VP (VBP nap)))"], "t")
    assert str(read) == "(X (NNS cats) (VBP nap))"
    assert "phrases" not in to_json(read)


def test_json_and_hierplane():
    assert to_json(PARSE)["phrases"][3] == {"label": "NP", "start": 2, "end": 3, "confidence": 0.6}
    viewed = to_hierplane(PARSE)
    assert viewed["root"]["nodeType"] == "S"
    assert [child["nodeType"] for child in viewed["root"]["children"]] == ["NP", "VP"]
    assert set(viewed["nodeTypeToStyle"]) == {"S", "NP", "VP", "XX"}


def test_pictures_show_one_word_phrases():
    assert to_text(PARSE).splitlines() == [
        "      S",
        "  ┌───┴───┐",
        "  │      VP",
        "  │    ┌──┴──┐",
        " NP    │    NP",
        "  │    │     │",
        "cats chase mice",
    ]
    svg = ElementTree.fromstring(to_svg(PARSE, gold=Tree.from_spans(PARSE.tokens, [])))
    groups = [group for group in svg.iter() if "phrase" in group.get("class", "")][1:]
    assert [list(group.itertext()) for group in groups][1:3] == [
        ["cats (0.80)", "NP"],
        ["chase mice (0.70)", "VP"],
    ]
    assert ["differs" in group.get("class") for group in groups] == [False, False, True, False]
