"""A self-contained page of photos, each with its boxes, its caption and its scene graph."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from PIL import Image

from vgnsl_plugin.graphs import SceneGraph
from vgnsl_plugin.grounding.locating import Location
from vgnsl_plugin.grounding.picture import INK, MISSING, PAGE, boxed, colour_of
from vgnsl_plugin.trees.layout import visible

_STYLE = f"""
body {{ margin: 1.5rem; background: {PAGE}; color: {INK}; font: 18px/1.5 Helvetica, sans-serif }}
section {{ display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start; margin-bottom: 3rem }}
figure {{ flex: 0 1 36rem; margin: 0; overflow-wrap: anywhere; position: relative }}
img, svg {{ display: block; max-width: 100%; height: auto }}
section > div {{ flex: 1 1 24rem; min-width: 0 }}
small {{ display: block; color: {MISSING} }}
img {{ width: 100%; margin-bottom: .5rem }}
span i {{ position: absolute; inset: 0 0 auto; overflow: hidden; display: none }}
span b {{ position: absolute; box-shadow: 0 0 0 99rem #000a }}
span:hover i, span:focus i {{ display: block; pointer-events: none }}
"""


def to_page(title: str, sections: Iterable[str]) -> str:
    """The page, with the `title` above what `section` made of each photo."""
    return f"""<!doctype html>
<html><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title)}</title><style>{_STYLE}</style></head><body><p>{_text(title)}</p>
{"".join(sections)}</body></html>
"""


def section(
    photo: Image.Image, graph: SceneGraph, locations: Sequence[Location], name: str = ""
) -> str:
    """The photo called `name`, with the `locations` of the graph's text, which must not overlap."""
    caption, done = "", 0
    for own in locations:
        phrase = f"<s>{_text(own.text)}</s>"
        if own.box:  # pointing at the phrase shades all of the photo but its box
            left, top, right, bottom = own.box
            box = f'<b style="inset: {top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%}"></b>'
            shade = f'<i style="aspect-ratio: {photo.width}/{photo.height}">{box}</i>'
            phrase = _text(own.text) + shade
        caption += _text(graph.text[done : own.start])
        caption += f'<span tabindex="0" style="color: {colour_of(own)}">{phrase}</span>'
        done = own.end
    boxed(photo, locations).save(buffer := io.BytesIO(), "jpeg", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    scores = " · ".join(f"{own.text} {own.score:.2f}" for own in locations if own.score is not None)
    return f"""<section><figure><img alt="the photo" src="{source}">
<figcaption>{caption}{_text(graph.text[done:])}</figcaption><small>{_text(scores)}</small>
<small>{_text(name)}</small></figure><div>{graph.to_svg()}</div></section>"""


def _text(text: str) -> str:
    return escape(visible(text.replace("\n", " ").replace("\t", " ").replace("\r", " ")))
