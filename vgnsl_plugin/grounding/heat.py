"""From a phrase's cosine with each region to a heat map, a point and a box."""

import numpy as np

_SHARPNESS = 1.0  # for each standard deviation of the cosines
_BLUR = 0.06  # the Gaussian's deviation, as a share of the photo's side
_BOX_HEAT = 0.28  # the least heat of a cell in the box


def sharpened(cosines: np.ndarray) -> np.ndarray:
    """A softmax of the standardised cosines, scaled so that its peak is 1."""
    return np.exp(_SHARPNESS * (cosines - cosines.max()) / max(cosines.std(), 1e-6))


def heat_map(cosines: np.ndarray) -> np.ndarray:
    """From a square grid of cosines to a smooth one of heat, from 0 to 1.

    The blur takes all beyond the edges to have the mean heat, so it favours no part of the photo.
    """
    heat = sharpened(cosines)
    places = np.arange(len(heat)) / len(heat)
    blur = np.exp(-0.5 * ((places[:, None] - places) / _BLUR) ** 2)
    heat = blur @ (heat - heat.mean()) @ blur
    return (heat - heat.min()) / max(np.ptp(heat), 1e-12)


def point_and_box(heat: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The hottest cell's centre, and the bounds of the hot cells that are connected to it."""
    side = len(heat)
    row, column = divmod(int(heat.argmax()), side)
    inside, count = np.zeros(heat.shape, bool), 0
    inside[row, column] = True
    touches = np.abs(np.arange(side)[:, None] - np.arange(side)) <= 1
    while count < (count := inside.sum()):
        inside |= (touches @ inside | inside @ touches) & (heat >= _BOX_HEAT)
    rows, columns = np.nonzero(inside)
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return ((column + 0.5) / side, (row + 0.5) / side), tuple(int(edge) / side for edge in box)
