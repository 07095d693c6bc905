"""A scene graph as SVG, from left to right: objects, relations and attributes are all boxes."""

from collections import defaultdict
from typing import Any

from vgnsl_plugin.trees.drawing import Picture, svg_box, svg_text, text_width
from vgnsl_plugin.trees.layout import visible

_ROW, _GAP = 32, 36
_OBJECT, _RELATION, _ATTRIBUTE = "#cfe3fb", "#fde9c4", "#dcf2e1"


def picture(graph: Any) -> Picture:
    """The drawing of a `SceneGraph`, with its size. What is negated has a dashed outline."""
    from fast_sugiyama import from_edges

    boxes, edges = _boxes_and_edges(graph)
    parts = from_edges(edges, vertex_spacing=_ROW, dummy_vertices=True, dummy_size=1.0)
    lone: list = [([(n, (0, 0))], 0, 0, []) for n in set(range(len(boxes))).difference(*edges)]
    body, top, right = [], 8.0, 0.0
    for points, _, _, links in sorted([*parts, *lone], key=lambda part: min(part[0])):
        # The layout runs downwards, and adds nodes without a box where an edge crosses a layer.
        half = {n: text_width(boxes[n][0], 15) / 2 + 9 for n, _ in points if n < len(boxes)}
        first, place, left = min(xy[0] for _, xy in points), dict[int, tuple](), 12.0
        for layer in sorted({layer for _, (_, layer) in points}, reverse=True):
            rows = {n: top + 16 + across - first for n, (across, own) in points if own == layer}
            widest = max(half.get(n, 0) for n in rows)
            place |= {n: (left, left + 2 * widest, y) for n, y in rows.items()}
            left += 2 * widest + _GAP
        for source, target in links:
            (x0, x1, y1), (x2, _, y2) = place[source], place[target]
            route = f"M{x0:.0f} {y1}H{x1:.0f}C{x2 - 12:.0f} {y1} {x1 + 12:.0f} {y2} {x2:.0f} {y2}"
            body.append(f'<path d="{route}" fill="none" stroke="#7b8797"/>')
        for node in sorted(half):
            (text, colour, negated), (x, _, y) = boxes[node], place[node]
            paint = f'fill="{colour}"' + negated * ' stroke="#c2410c" stroke-dasharray="4 3"'
            body.append(svg_box(x + half[node], y - 12, 2 * half[node], 24, paint))
            body.append(svg_text(x + half[node], y + 5, visible(text), ""))
        top, right = max(y for *_, y in place.values()) + 24, max(right, left - _GAP)
    return Picture("".join(body), right + 12, top)


def _boxes_and_edges(graph: Any) -> tuple[list[tuple[str, str, bool]], list[tuple[int, int]]]:
    """A box is a text, a colour and whether it is negated. No path of the edges is a cycle."""
    boxes, edges = [("no " * e.negated + e.word, _OBJECT, e.negated) for e in graph.objects], []
    for fact in graph.attributes:
        edges.append((fact.subject.number, len(boxes)))
        denied = fact.negated > fact.subject.negated
        boxes.append(("not " * denied + fact.value, _ATTRIBUTE, fact.negated))
    after = defaultdict[int, set[int]](set)  # the entities that must stand to the right of each
    for fact in graph.relations:
        left, right, text = fact.subject.number, fact.object.number, f"{fact.predicate} →"
        text = "not " * (fact.negated > (fact.subject.negated or fact.object.negated)) + text
        if left in after[right]:
            left, right, text = right, left, f"← {text[:-2]}"
        for own in [after[left], *(own for own in after.values() if left in own)]:
            own |= {right, *after[right]}
        edges += [(left, len(boxes)), (len(boxes), right)]
        boxes.append((text, _RELATION, fact.negated))
    return boxes, edges
