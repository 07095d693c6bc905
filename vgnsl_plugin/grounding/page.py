"""One self-contained page: the tree beside the photo, where a phrase lights its region."""

import base64
import io
from collections.abc import Sequence
from html import escape
from itertools import pairwise

import numpy as np
from PIL import Image

from vgnsl_plugin.grounding.locating import Location
from vgnsl_plugin.grounding.picture import INK, PAGE, coloured, fitted
from vgnsl_plugin.trees.drawing import to_svg
from vgnsl_plugin.trees.layout import visible
from vgnsl_plugin.trees.tree import Tree

_STYLE = f"""
body {{ margin: 1.5rem; background: {PAGE}; color: {INK}; font: 20px/1.5 Helvetica, sans-serif }}
main {{ display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start }}
figure {{ flex: 0 1 32rem; margin: 0; overflow-wrap: anywhere }}
#photo {{ position: relative; overflow: hidden }}
#photo img {{ display: block; width: 100% }}
#photo div, #photo div * {{ position: absolute; box-sizing: border-box }}
#photo div, #photo div img {{ inset: 0; height: 100% }}
#photo div {{ visibility: hidden }}
#photo div.lit, #photo:not(:has(.lit)) .object i {{ visibility: visible }}
#photo b {{ border: 2px solid }}
#photo i {{ margin: -8px; padding: 6px; border: 2px solid {PAGE}; border-radius: 50%;
  background: currentColor }}
#tree {{ flex: 1 1 24rem; overflow-x: auto }}
#tree circle {{ r: 7px }}
#tree .lit, #tree .lit circle {{ fill: #c2410c }}
[tabindex] {{ cursor: pointer; outline: none }}
span.lit {{ text-decoration: underline }}
"""
# The layers over the photo are in the order of the elements that light them.
_SCRIPT = """
const layers = document.querySelectorAll("#photo div");
const parts = ["g.phrase", "text.word"].flatMap(kind => [...document.querySelectorAll(kind)]);
parts.forEach((part, index) => part.dataset.layer = index);
for (const part of document.querySelectorAll("[data-layer]")) {
  const pair = [part, layers[part.dataset.layer]];
  const light = on => () => pair.forEach(element => element.classList.toggle("lit", on));
  part.tabIndex = 0;
  part.onmouseenter = part.onfocus = light(true);
  part.onmouseleave = part.onblur = light(false);
}
"""


def to_page(
    photo: Image.Image,
    caption: str,
    objects: Sequence[Location],
    tree: Tree,
    nodes: Sequence[Location],
) -> str:
    """`objects` are coloured in the caption. `nodes` are the tree's phrases, then its words."""
    phrases = coloured(objects)
    layers = [_layer(found, INK, "node") for found in nodes]
    layers += [_layer(found, colour, "object") for found, colour in phrases]
    cuts = sorted({0, len(caption), *(at for f, _ in phrases for at in (f.start, f.end))})
    text = ""
    for start, end in pairwise(cuts):
        piece = escape(visible(caption[start:end].replace("\n", " ")))
        for layer, (found, colour) in enumerate(phrases, len(nodes)):
            if found.start <= start < found.end:
                piece = f'<span data-layer="{layer}" style="color: {colour}">{piece}</span>'
        text += piece
    return f"""<!doctype html>
<html><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(visible(caption[:80]))}</title><style>{_STYLE}</style></head><body><main>
<figure><section id="photo"><img alt="the photo" src="{_data_url(fitted(photo), "jpeg")}">
{"".join(layers)}</section><figcaption>{text}</figcaption></figure>
<section id="tree">{to_svg(tree)}
<p><small>Point at a phrase, a word or a node of the tree to light its region.</small></p></section>
</main><script>{_SCRIPT}</script></body></html>
"""


def _layer(found: Location, colour: str, kind: str) -> str:
    """A shade over all but the phrase's region, with its box and its point."""
    if found.point is None or found.box is None or found.heat is None:
        return "<div></div>"
    shade = Image.new("LA", found.heat.shape[::-1])
    shade.putalpha(Image.fromarray(np.uint8(200 * (1 - found.heat))))
    (x, y), (left, top, right, bottom) = found.point, found.box
    return (
        f'<div class="{kind}" style="color: {colour}"><img alt="" src="{_data_url(shade, "png")}">'
        f'<b style="inset: {top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%}"></b>'
        f'<i style="left: {x:.1%}; top: {y:.1%}"></i></div>'
    )


def _data_url(image: Image.Image, kind: str) -> str:
    image.save(buffer := io.BytesIO(), kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
