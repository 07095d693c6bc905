"""Many trees as one self-contained HTML page, written a piece at a time."""

from collections.abc import Iterable, Iterator
from html import escape

from vgnsl_plugin.trees.drawing import Picture
from vgnsl_plugin.trees.layout import visible
from vgnsl_plugin.trees.tree import Tree

_HEAD = """<!doctype html>
<html><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ margin: 0 auto; padding: 1.5rem; max-width: 75rem; background: #f3f5f8; color: #1c2430;
  font: 16px/1.4 Helvetica, Arial, sans-serif }}
h1 {{ font-size: 1.3rem; margin: 0; overflow-wrap: anywhere }}
p, a {{ color: #566273 }}
figure {{ margin: 1rem 0; background: #fff; border: 1px solid #d9dee6; border-radius: 8px;
  content-visibility: auto; contain-intrinsic-size: auto 20rem }}
figcaption {{ padding: .7rem 1rem; overflow-wrap: anywhere }}
figcaption a {{ margin-right: .5rem; text-decoration: none }}
figure div {{ overflow-x: auto }}
svg {{ display: block }}
</style></head><body>
<h1>{title}</h1>
<p>{legend} Point at a node to see its phrase.</p>"""


def to_page(pictures: Iterable[tuple[Tree, Picture]], title: str, legend: str) -> Iterator[str]:
    """The lines of a page with one numbered figure a tree."""
    yield _HEAD.format(title=escape(visible(title)), legend=escape(legend))
    for number, (tree, picture) in enumerate(pictures, 1):
        sentence = escape(visible(" ".join(tree.tokens)))
        drawing = f"<div>{picture.to_svg()}</div>" if tree.tokens else ""
        yield (
            f'<figure id="s{number}"><figcaption><a href="#s{number}">{number}</a> '
            f"<bdi>{sentence}</bdi></figcaption>{drawing}</figure>"
        )
    yield "</body></html>"
