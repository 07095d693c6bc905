"""Draw the README's picture: one caption's tree, scene graph and boxes, as the package gives them.

    python tools/overview.py docs/overview.jpg

It needs the `photos` extra, and chromium to draw the SVG. The photo is by Rachel Michetti (CC0).
"""

import base64
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from vgnsl_plugin import load_parser
from vgnsl_plugin.graphs import drawing, scene_graphs
from vgnsl_plugin.grounding import locate, picture
from vgnsl_plugin.installation import DEMO
from vgnsl_plugin.trees.drawing import Picture, stack, svg_text
from vgnsl_plugin.trees.drawing import picture as tree_picture

CAPTION = "A red cup sits on a saucer with a metal spoon"
_SCALE = 1.5  # pixels for each unit of the SVG


def heading(text: str) -> Picture:
    return Picture(svg_text(12, 24, text, 'text-anchor="start" fill="#566273"'), 0, 30)


def overview() -> Picture:
    """The tree above the scene graph, and the photo to their right."""
    (tree,), (graph,) = load_parser("phrases_en").parse([CAPTION.split()]), scene_graphs([CAPTION])
    text = stack(
        [heading("phrases"), tree_picture(tree, None, None)]
        + [heading("scene graph"), drawing.picture(graph)]
    )
    photo = Image.open(DEMO / "coffee.jpg").crop((50, 0, 510, 400))
    picture.boxed(photo, locate(photo, CAPTION)).save(buffer := io.BytesIO(), "png")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    width = text.height * photo.width / photo.height
    image = f'<image x="{text.width}" width="{width}" height="{text.height}" href="{source}"/>'
    return Picture(text.body + image, text.width + width, text.height)


def main(output: str) -> None:
    whole = overview()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.svg").write_text(whole.to_svg(), "utf-8")
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        options += [f"--force-device-scale-factor={_SCALE}", "--screenshot=out.png"]
        options += [f"--window-size={whole.width + 50:.0f},{whole.height + 200:.0f}"]
        subprocess.run(["chromium", *options, "in.svg"], cwd=folder, check=True)
        shot = Image.open(Path(folder, "out.png")).convert("RGB")
    shot.crop((0, 0, int(whole.width * _SCALE), int(whole.height * _SCALE))).save(
        output, quality=88
    )


if __name__ == "__main__":
    main(sys.argv[1])
