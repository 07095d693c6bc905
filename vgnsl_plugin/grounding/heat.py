"""From a phrase's cosine with each region to a heat map and its hot spots."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage


def sharpened(cosines: np.ndarray, sharpness: float) -> np.ndarray:
    """A softmax of the standardised cosines, scaled so that its peak is 1."""
    return np.exp(sharpness * (cosines - cosines.max()) / max(cosines.std(), 1e-6))


def heat_map(cosines: np.ndarray, sharpness: float, blur: float) -> np.ndarray:
    """From a square grid of cosines to a smooth one of heat, from 0 to 1.

    The blur takes all beyond the edges to have the mean heat, so it favours no part of the photo.
    """
    heat = sharpened(cosines, sharpness)
    places = np.arange(len(heat)) / len(heat)
    weights = np.exp(-0.5 * ((places[:, None] - places) / blur) ** 2)
    heat = weights @ (heat - heat.mean()) @ weights
    return (heat - heat.min()) / max(np.ptp(heat), 1e-12)


def hot_spots(heat: np.ndarray, least: float) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """The box, hottest point and heat of each connected area whose cells have the `least` heat."""
    labels, _ = ndimage.label(heat >= min(least, heat.max()))
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        row, column = ndimage.maximum_position(heat, labels, label)
        box = np.array([columns.start, rows.start, columns.stop, rows.stop])
        yield box / len(heat), np.array([column + 0.5, row + 0.5]) / len(heat), heat[row, column]
