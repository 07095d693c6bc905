"""A photo with each phrase's labelled boxes, and the caption beneath."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vgnsl_plugin.grounding.locating import Location
from vgnsl_plugin.trees.layout import visible

# Bright enough to show on a photo and on the dark page.
COLOURS = ("#ffb000", "#35c4ff", "#ff5fa2", "#3ddc84", "#b79cff", "#ff7043", "#f4f159", "#5ee6d8")
PAGE, INK, MISSING = "#161b22", "#e6edf3", "#8b949e"
_SIDE, _NARROWEST, _MARGIN, _FONT, _LINE, _LABEL = 720, 400, 14, 20, 28, 22  # in pixels


def colour_of(place: Location) -> str:
    """The mentions of one thing have one colour, and what is not found is grey."""
    return COLOURS[place.entity % len(COLOURS)] if place.found else MISSING


def boxed(photo: Image.Image, locations: Sequence[Location]) -> Image.Image:
    """The photo at the size at which it is shown, with a box for each instance."""
    size = [max(1, round(side * _SIDE / max(photo.size))) for side in photo.size]
    photo = photo.resize((size[0], size[1]), Image.Resampling.LANCZOS)
    pen, font, labels = ImageDraw.Draw(photo), _font(15), list[tuple[float, float, float]]()
    things = {place.entity: place for place in reversed(locations)}.values()  # first mentions
    scale = np.subtract(size * 2, 1)
    for thing in things:
        for box in thing.boxes:
            pen.rectangle((scale * box).tolist(), outline=colour_of(thing), width=3)
    for thing in (own for own in things if own.found):  # one label serves all instances
        x, y, *_ = scale * thing.boxes[0]
        text = visible(" ".join(thing.text.split()))
        text = text if len(text) <= 30 else f"…{text[-29:]}"
        width = font.getlength(text) + 10
        x, y = max(0, min(x, photo.width - width)), max(0, y - _LABEL)
        while any(x < end and at < x + width and abs(y - top) < _LABEL for at, end, top in labels):
            y += _LABEL / 2  # so that no label hides another
        labels.append((x, x + width, y))
        pen.rectangle((x, y, x + width, y + _LABEL), colour_of(thing))
        pen.text((x + 5, y + _LABEL / 2), text, PAGE, font, anchor="lm")
    return photo


def draw(photo: Image.Image, caption: str, locations: Sequence[Location]) -> Image.Image:
    """The boxed photo above its caption, in which what is not found is struck through."""
    photo = boxed(photo, locations)
    width, font = max(photo.width, _NARROWEST), _font(_FONT)
    colours = {at: colour_of(own) for own in locations for at in range(own.start, own.end)}
    letters = _wrap(caption, font, width - 2 * _MARGIN)
    lines = letters[-1][2] + 1 if letters else 0
    picture = Image.new("RGB", (width, photo.height + lines * _LINE + 2 * _MARGIN), PAGE)
    picture.paste(photo, ((width - photo.width) // 2, 0))
    pen = ImageDraw.Draw(picture)
    for index, x, line in letters:
        x, y, letter = _MARGIN + x, photo.height + _MARGIN + line * _LINE, visible(caption[index])
        pen.text((x, y), letter, colours.get(index, INK), font)
        if colours.get(index) == MISSING:
            pen.line((x, y + 13, x + font.getlength(letter), y + 13), MISSING, 2)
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


def _font(size: int) -> ImageFont.FreeTypeFont:
    for name in ("DejaVuSans.ttf", "Arial.ttf"):  # Pillow's own font has few accented letters
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            pass
    return ImageFont.load_default(size)  # type: ignore[return-value]
