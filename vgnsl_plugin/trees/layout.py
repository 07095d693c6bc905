"""Where the nodes of a drawn tree go. Words stand on one line, with the phrases above them."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from vgnsl_plugin.trees.tree import Tree


@dataclass(slots=True)
class Node:
    """A word, at level 0, or a phrase, one level above its highest child."""

    x: float = 0
    level: int = 0
    children: list["Node"] = field(default_factory=list)


def drawn_spans(tree: Tree) -> list[tuple[int, int]]:
    """The tree's spans and, in a labelled parse, its one-word phrases."""
    return [(start, end) for _, start, end in tree.nodes()]


def place(tree: Tree, centres: Sequence[float]) -> list[Node]:
    """The node of each drawn span, given where each word's centre is."""
    spans = drawn_spans(tree)
    nodes = [Node() for _ in spans]
    path = [Node()]
    for event, index in tree.walk(spans):
        if event == "token":
            path[-1].children.append(Node(centres[index]))
        elif event == "open":
            path[-1].children.append(nodes[index])
            path.append(nodes[index])
        else:
            node = path.pop()
            node.x = (node.children[0].x + node.children[-1].x) / 2
            node.level = 1 + max(child.level for child in node.children)
    return nodes


def captions(tree: Tree) -> list[str]:
    """What is written on each span: its labels, else its confidence, else nothing."""
    if tree.labels:
        names: dict[tuple[int, int], list[str]] = {}
        for label, start, end in tree.labels:
            names.setdefault((start, end), []).append(visible(label))
        return ["+".join(names.get(span, ())) for span in drawn_spans(tree)]
    if tree.confidences:
        return [f"{confidence:.2f}" for confidence in tree.confidences]
    return [""] * len(tree.spans)


def differing(tree: Tree, other: Tree | None) -> list[bool]:
    """For each drawn span, whether the other tree lacks it. One-word phrases never differ."""
    if other is not None and len(other.tokens) != len(tree.tokens):
        raise ValueError(f"one tree has {len(tree.tokens)} tokens, the other {len(other.tokens)}")
    theirs = set((other or tree).spans)
    return [end - start > 1 and (start, end) not in theirs for start, end in drawn_spans(tree)]


def visible(text: str) -> str:
    """The text without what XML forbids or a terminal would obey."""
    return "".join(
        "\ufffd" if unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" else c
        for c in text
    )


def columns(text: str) -> int:
    """The width of the text in a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
        if unicodedata.category(c) not in ("Mn", "Me", "Cf")
    )
