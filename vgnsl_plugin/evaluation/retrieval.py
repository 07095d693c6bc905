"""Image-caption retrieval scores (Kiros et al. 2014)."""

import numpy as np

_QUERIES_AT_ONCE = 500


def retrieval_scores(
    captions: np.ndarray, images: np.ndarray, image_of: np.ndarray
) -> dict[str, float]:
    """R@1, 5 and 10 in percent and the median rank, both ways, by dot product.

    Shapes: `captions` (captions, dim), `images` (images, dim), and `image_of` (captions,), the row
    of each caption's image. An image's rank is that of its best caption.
    """
    own = np.arange(len(images))
    scores = {}
    for direction, ranks in (
        ("image_to_text", _ranks(images, own, captions, image_of)),
        ("text_to_image", _ranks(captions, image_of, images, own)),
    ):
        for k in (1, 5, 10):
            scores[f"{direction}_r{k}"] = float(100 * np.mean(ranks < k))
        scores[f"{direction}_median_rank"] = float(np.floor(np.median(ranks)) + 1)
    return scores


def _ranks(
    queries: np.ndarray, query_ids: np.ndarray, items: np.ndarray, item_ids: np.ndarray
) -> np.ndarray:
    """For each query, how many wrong items score at least as high as its best right one.

    Ties count against the query, so that a constant model can't look perfect.
    """
    ranks = []
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        part = slice(start, start + _QUERIES_AT_ONCE)
        similarity = queries[part] @ items.T
        right = query_ids[part, None] == item_ids
        best = similarity.max(axis=1, where=right, initial=-np.inf, keepdims=True)
        ranks.append(np.count_nonzero(~((similarity < best) | right), axis=1))
    return np.concatenate(ranks)
