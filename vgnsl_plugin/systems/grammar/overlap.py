"""Word sequences that a caption shares with others."""

from collections.abc import Callable

import numpy as np

from vgnsl_plugin.corpora.neighbours import nearest_images
from vgnsl_plugin.corpora.text_vectors import similar_captions
from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.parsers.charts import cell
from vgnsl_plugin.systems.grammar.spans import ranges


def partner_pairs(
    image_rows: np.ndarray, partners: int, features: Callable[[np.ndarray], np.ndarray] | None
) -> np.ndarray:
    """(caption, partner) rows: the other captions of its image, then those of similar images.

    A caption with fewer than `partners` of the first kind gets one from each of its image's
    nearest neighbours until it has enough, provided that there are `features` to compare.
    """
    rows, image_of, sizes = np.unique(image_rows, return_inverse=True, return_counts=True)
    by_image, firsts = np.argsort(image_of, kind="stable"), np.cumsum(sizes) - sizes
    captions = np.repeat(np.arange(len(image_of)), sizes[image_of])
    pairs = np.stack([captions, by_image[ranges(firsts[image_of], sizes[image_of])]], axis=1)
    parts = [pairs[pairs[:, 0] != pairs[:, 1]]]

    lacking = np.minimum(partners + 1 - sizes, len(rows) - 1)
    if features is not None and lacking.max() > 0:
        vectors = features(rows)
        vectors -= vectors.mean(axis=0)
        for count in np.unique(lacking[lacking > 0]).tolist():
            needy = np.flatnonzero(lacking[image_of] == count)
            images, repeats = np.unique(image_of[needy], return_inverse=True)
            nearest = nearest_images(vectors, count + 1, images)[repeats]
            others = nearest[nearest != image_of[needy, None]]
            captions = np.repeat(needy, count)
            chosen = by_image[firsts[others] + captions % sizes[others]]
            parts.append(np.stack([captions, chosen], axis=1))
    return np.concatenate(parts)


def text_pairs(image_rows: np.ndarray, partners: int, captions: list[list[str]]) -> np.ndarray:
    """As `partner_pairs`, but a caption with too few partners gets the most similar captions."""
    known = partner_pairs(image_rows, partners, None)
    lacking = partners - np.bincount(known[:, 0], minlength=len(captions))
    if lacking.max() <= 0:
        return known
    similar = similar_captions(captions, int(lacking.max()))
    similar = similar[image_rows[similar[:, 0]] != image_rows[similar[:, 1]]]
    rank = np.arange(len(similar)) - np.searchsorted(similar[:, 0], similar[:, 0])
    return np.concatenate([known, similar[rank < lacking[similar[:, 0]]]])


@kernel
def count_overlaps(
    ids: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    pairs: np.ndarray,
    bases: np.ndarray,
    charts: np.ndarray,
) -> None:
    """For each (caption, other) of `pairs`, add 1 to the caption's maximal shared spans.

    Such a span has two or more words and occurs in the other caption, while neither its extension
    by a word to the left nor that to the right does.
    """
    for pair in range(len(pairs)):
        caption, other = pairs[pair, 0], pairs[pair, 1]
        ours = ids[starts[caption] : starts[caption] + lengths[caption]]
        theirs = ids[starts[other] : starts[other] + lengths[other]]
        reached = 0
        for start in range(len(ours)):
            longest = 0
            for place in range(len(theirs)):
                size, room = 0, min(len(ours) - start, len(theirs) - place)
                while size < room and ours[start + size] == theirs[place + size]:
                    size += 1
                longest = max(longest, size)
            if longest > 1 and start + longest > reached:
                charts[bases[caption] + cell(start, start + longest)] += 1
            reached = max(reached, start + longest)
