"""A photo with each phrase's region in its colour, and the caption beneath."""

import re
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vgnsl_plugin.grounding.locating import Location
from vgnsl_plugin.trees.layout import visible

# Bright enough to show on a photo and on the dark page.
COLOURS = ("#ffb000", "#35c4ff", "#ff5fa2", "#3ddc84", "#b79cff", "#ff7043", "#f4f159", "#5ee6d8")
PAGE, INK = "#161b22", "#e6edf3"
_SIDE, _NARROWEST, _MARGIN, _FONT, _LINE = 720, 400, 14, 20, 28  # in pixels


def fitted(photo: Image.Image) -> Image.Image:
    """The whole photo at the size at which it is shown."""
    size = [max(1, round(side * _SIDE / max(photo.size))) for side in photo.size]
    return photo.resize((size[0], size[1]), Image.Resampling.LANCZOS)


def coloured(locations: Sequence[Location]) -> list[tuple[Location, str]]:
    """Those phrases that have a place, each with its colour."""
    return list(zip((found for found in locations if found.point), cycle(COLOURS)))


def draw(photo: Image.Image, caption: str, locations: Sequence[Location]) -> Image.Image:
    """The picture: each phrase's heat as a tint, its box, and its point as a dot."""
    photo, phrases = fitted(photo), coloured(locations)
    for found, colour in phrases:
        tint = Image.fromarray(np.uint8(150 * np.asarray(found.heat) ** 2))
        photo.paste(colour, mask=tint.resize(photo.size, Image.Resampling.BICUBIC))
    pen = ImageDraw.Draw(photo)
    for found, colour in phrases:
        box = np.array(found.box) * (np.tile(photo.size, 2) - 1)
        pen.rectangle(box.tolist(), outline=colour, width=2)
    for found, colour in phrases:
        x, y = np.array(found.point) * photo.size
        pen.ellipse((x - 8, y - 8, x + 8, y + 8), colour, PAGE, 2)

    width, font = max(photo.width, _NARROWEST), _font()
    colours = [INK] * len(caption)
    for found, colour in sorted(phrases, key=lambda pair: pair[0].start - pair[0].end):
        colours[found.start : found.end] = [colour] * (found.end - found.start)
    letters = _wrap(caption, font, width - 2 * _MARGIN)
    lines = letters[-1][2] + 1 if letters else 0
    picture = Image.new("RGB", (width, photo.height + lines * _LINE + 2 * _MARGIN), PAGE)
    picture.paste(photo, ((width - photo.width) // 2, 0))
    pen = ImageDraw.Draw(picture)
    for index, x, line in letters:
        place = _MARGIN + x, photo.height + _MARGIN + line * _LINE
        pen.text(place, visible(caption[index]), colours[index], font)
    return picture


def _wrap(caption: str, font: ImageFont.FreeTypeFont, width: int) -> list[tuple[int, float, int]]:
    """The index, x and line of each character that is not a space."""
    letters: list[tuple[int, float, int]] = []
    x, line = 0.0, 0
    for word in re.finditer(r"\S{1,24}", caption):  # a longer word may break
        x += font.getlength(" ") if caption[word.start() - 1].isspace() and letters else 0
        if x and x + font.getlength(word[0]) > width:
            x, line = 0.0, line + 1
        for index in range(*word.span()):
            letters.append((index, x, line))
            x += font.getlength(visible(caption[index]))
    return letters


def _font() -> ImageFont.FreeTypeFont:
    for name in ("DejaVuSans.ttf", "Arial.ttf"):  # Pillow's own font has few accented letters
        try:
            return ImageFont.truetype(name, _FONT)
        except OSError:
            pass
    return ImageFont.load_default(_FONT)  # type: ignore[return-value]
