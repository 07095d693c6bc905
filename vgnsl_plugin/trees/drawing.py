"""Trees as SVG. The pictures use no script, style sheet or font file, so they show anywhere."""

from collections.abc import Sequence
from html import escape
from itertools import accumulate
from typing import NamedTuple

from vgnsl_plugin.trees import layout
from vgnsl_plugin.trees.tree import Tree

_FONT = 15
_SMALL_FONT = 11
_LEVEL = 30
_MARGIN = 16
_INK, _LINE, _MUTED, _DIFFERS = "#1c2430", "#7b8797", "#566273", "#c2410c"
# Pale to strong, all light enough to read dark text on.
_CONFIDENCE_SCALE = ((255, 255, 255), (125, 180, 240))
_CONCRETENESS_SCALE = ((255, 255, 255), (110, 205, 150))


class Picture(NamedTuple):
    """SVG elements, and the room that they take."""

    body: str
    width: float
    height: float

    def to_svg(self) -> str:
        """The whole SVG document."""
        width, height = round(self.width), round(self.height)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" '
            f'font-size="{_FONT}" text-anchor="middle" fill="{_INK}">'
            f'<rect width="100%" height="100%" rx="6" fill="#fff"/>{self.body}</svg>'
        )


def to_svg(
    tree: Tree, *, concreteness: Sequence[float | None] | None = None, gold: Tree | None = None
) -> str:
    """The tree as an SVG document, with phrases shaded by confidence if it has any.

    Args:
        tree: the tree to draw.
        concreteness: a value or None for each token, which shades the words.
        gold: a second tree to draw above it. The phrases that only one tree has are marked.

    Returns:
        The text of the document.

    >>> to_svg(Tree.from_spans(["a", "cat"], []))
    '<svg ...>cat<...'
    """
    return picture(tree, concreteness, gold).to_svg()


def picture(tree: Tree, concreteness: Sequence[float | None] | None, gold: Tree | None) -> Picture:
    """What `to_svg` draws, as a part that can be stacked with others."""
    if gold is None:
        return _draw(tree, concreteness, None)
    missed, extra = (sum(layout.differing(a, b)) for a, b in ((gold, tree), (tree, gold)))
    return stack(
        [
            _heading(f"gold: {missed} of {len(gold.spans)} phrases missed"),
            _draw(gold, None, tree),
            _heading(f"predicted: {extra} of {len(tree.spans)} phrases not in gold"),
            _draw(tree, concreteness, gold),
        ]
    )


def stack(pictures: Sequence[Picture]) -> Picture:
    """The pictures one below another."""
    tops = [0, *accumulate(part.height for part in pictures)]
    body = "".join(
        f'<g transform="translate(0 {top:.0f})">{part.body}</g>'
        for part, top in zip(pictures, tops)
    )
    return Picture(body, max((part.width for part in pictures), default=0), tops[-1])


def _heading(text: str) -> Picture:
    style = f'text-anchor="start" font-size="13" fill="{_MUTED}"'
    return Picture(svg_text(_MARGIN, 24, text, style), text_width(text, 13) + 2 * _MARGIN, 26)


def _draw(tree: Tree, concreteness: Sequence[float | None] | None, other: Tree | None) -> Picture:
    words = [layout.visible(token) for token in tree.tokens]
    widths = [max(text_width(word, _FONT) + 14, 36) for word in words]
    edges = list(accumulate(widths, initial=float(_MARGIN)))
    centres = [edge + width / 2 for edge, width in zip(edges, widths)]
    nodes = layout.place(tree, centres)
    floor = _MARGIN + 8 + _LEVEL * nodes[0].level if nodes else _MARGIN  # the top of the words

    lines, knots = [], []
    spans = layout.drawn_spans(tree)
    shades = tree.label_confidences or tree.confidences or [0.0] * len(nodes)
    for node, (start, end), caption, differs, shade in zip(
        nodes, spans, layout.captions(tree), layout.differing(tree, other), shades
    ):
        y = floor - _LEVEL * node.level
        # Down one level at a slant and then straight, so that no two lines cross.
        route = "".join(
            f"M{node.x:.1f} {y}L{child.x:.1f} {y + _LEVEL}V{floor - _LEVEL * child.level}"
            for child in node.children
        )
        stroke = (
            f'stroke="{_DIFFERS if differs else _LINE}" stroke-width="{1.8 if differs else 1.2}"'
        )
        dashes = ' stroke-dasharray="5 3"' if differs else ""
        lines.append(f'<path d="{route}" fill="none" {stroke}{dashes}/>')
        if caption:
            paint = f'fill="{_blend(_CONFIDENCE_SCALE, shade)}" {stroke}'
            knot = svg_box(node.x, y - 9, text_width(caption, _SMALL_FONT) + 10, 18, paint)
            knot += svg_text(node.x, y + 4, caption, f'font-size="{_SMALL_FONT}"')
        else:
            fill = _DIFFERS if differs else _LINE
            knot = f'<circle cx="{node.x:.1f}" cy="{y}" r="4" fill="{fill}"/>'
        shown = words[start:end] if end - start <= 30 else [words[start], "…", words[end - 1]]
        kind = "phrase differs" if differs else "phrase"
        title = " ".join(shown) + (f" ({shade:.2f})" if tree.label_confidences else "")
        knots.append(f'<g class="{kind}"><title>{escape(title)}</title>{knot}</g>')

    # Scales differ between models, so the shades run from the sentence's least to its most.
    known = [value for value in concreteness or () if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    for x, width, value in zip(centres, widths, concreteness or ()):
        if value is not None:
            fill = _blend(_CONCRETENESS_SCALE, (value - low) / (high - low) if high > low else 0)
            knots.append(svg_box(x, floor + 2, width - 4, 22, f'fill="{fill}"'))
            style = f'font-size="{_SMALL_FONT}" fill="{_MUTED}"'
            knots.append(svg_text(x, floor + 38, f"{value:.2f}", style))
    texts = [svg_text(x, floor + 18, word, 'class="word"') for x, word in zip(centres, words)]
    height = floor + (38 if known else 20) + _MARGIN
    return Picture("".join(lines + knots + texts), edges[-1] + _MARGIN, height)


def svg_text(x: float, y: float, text: str, attributes: str) -> str:
    """An element that shows the `text`, escaped, with its baseline at `y`."""
    return f'<text x="{x:.1f}" y="{y}" {attributes}>{escape(text)}</text>'


def svg_box(centre: float, top: float, width: float, height: float, paint: str) -> str:
    """A rounded rectangle. `paint` holds the attributes for its fill and stroke."""
    place = f'x="{centre - width / 2:.1f}" y="{top}" width="{width:.1f}" height="{height}"'
    return f'<rect {place} rx="6" {paint}/>'


def _blend(scale: tuple[Sequence[int], Sequence[int]], amount: float) -> str:
    return "#" + "".join(f"{round(a + (b - a) * amount):02x}" for a, b in zip(*scale))


def text_width(text: str, font_size: float) -> float:
    """A generous estimate, since the viewer chooses the font."""

    def ems(character: str) -> float:
        if character in "fijlrtI.,:;!'| ":
            return 0.33
        if character in "mwMW@%":
            return 0.92
        return (0.73 if character.isupper() else 0.58) * layout.columns(character)

    return font_size * sum(map(ems, text))
