"""Visual concreteness (Hessel, Mimno and Lee 2018): how closely a word's images cluster."""

import numpy as np
from tqdm import tqdm

_BLOCK = 512


def nearest_images(features: np.ndarray, count: int) -> np.ndarray:
    """For each image the `count` nearest by cosine, exactly. It is its own nearest."""
    units = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
    nearest = np.empty((len(units), count), np.int64)
    for start in tqdm(range(0, len(units), _BLOCK), desc="image neighbours", delay=2):
        distances = -(units[start : start + _BLOCK] @ units.T)
        np.fill_diagonal(distances[:, start:], -np.inf)
        nearest[start : start + _BLOCK] = np.argpartition(distances, count - 1)[:, :count]
    return nearest


def visual_concreteness(images: np.ndarray, nearest: np.ndarray) -> float:
    """How many times more often than by chance a word's images have neighbours with the word.

    `images` are the distinct images whose captions have the word.
    """
    has_word = np.zeros(len(nearest), bool)
    has_word[images] = True
    return float(has_word[nearest[images]].mean() / has_word.mean())
