"""Synthetic photos with shapes in known places."""

from PIL import Image, ImageDraw

SHAPES = {"red square": 4, "blue ball": 40, "green triangle": 3, "yellow stone": 6}  # corners
RADIUS = 0.15


def shapes_photo(size, centres):
    """`centres` maps shapes to (x, y), from 0 to 1. The shapes stretch with the photo."""
    photo = Image.new("RGB", (200, 200), "grey")
    for name, (x, y) in centres.items():
        circle = 200 * x, 200 * y, 200 * RADIUS
        ImageDraw.Draw(photo).regular_polygon(circle, SHAPES[name], fill=name.split()[0])
    return photo.resize(size)
