"""Trees drawn with box characters, for a terminal."""

from collections.abc import Sequence
from itertools import accumulate

from vgnsl_plugin.trees import layout
from vgnsl_plugin.trees.tree import Tree


def to_text(
    tree: Tree, *, concreteness: Sequence[float | None] | None = None, against: Tree | None = None
) -> str:
    """The tree with its labels or confidences; a star marks each phrase that `against` lacks.

    >>> print(to_text(Tree.from_spans(["the", "cat", "naps"], [(0, 2)])))
       ┌──┴───┐
     ┌─┴─┐    │
    the cat naps
    """
    words = [layout.visible(token) for token in tree.tokens]
    notes = ["" if value is None else f"{value:.2f}" for value in concreteness or ()]
    marks = layout.differing(tree, against)
    captions = [text + "*" * mark for text, mark in zip(layout.captions(tree), marks)]
    least = max([1, *map(len, captions), *map(len, notes)])
    widths = [max(layout.columns(word), least) for word in words]
    edges = [0, *accumulate(width + 1 for width in widths)]
    nodes = layout.place(tree, [edge + width // 2 for edge, width in zip(edges, widths)])

    step = 2 if any(captions) else 1  # rows a level; row 0 is just above the words
    rows = [[" "] * edges[-1] for _ in range(step * nodes[0].level if nodes else 0)]
    for node, caption in zip(nodes, captions):
        x, row = int(node.x), step * (node.level - 1)
        xs = [int(child.x) for child in node.children]
        if len(xs) > 1:
            rows[row][xs[0] : xs[-1] + 1] = "┌" + "─" * (xs[-1] - xs[0] - 1) + "┐"
        for child_x in xs[1:-1]:
            rows[row][child_x] = "┬"
        rows[row][x] = "│" if len(xs) == 1 else "┼" if x in xs else "┴"
        for child, child_x in zip(node.children, xs):
            for below in range(step * child.level, row):
                rows[below][child_x] = "│"
        if step == 2:
            text = caption or "│"
            left = x - len(text) // 2
            rows[row + 1][left : left + len(text)] = text

    lines = ["".join(row) for row in reversed(rows)]
    lines += [" ".join(map(_centre, texts, widths)) for texts in (words, notes) if any(texts)]
    return "\n".join(line.rstrip() for line in lines)


def _centre(text: str, width: int) -> str:
    columns = layout.columns(text)
    left = width // 2 - columns // 2
    return " " * left + text + " " * (width - columns - left)
