"""TF-IDF vectors of captions: stand-ins for image features, and the search for similar captions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cluster import BisectingKMeans
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from tqdm import tqdm

from vgnsl_plugin.text.words import normalise

_WIDTH = 2048
_CLUSTER_SIZE = 10_000


@dataclass
class TextFeatures:
    """`Features` over a sparse matrix, with one row a caption."""

    vectors: Any
    width: int = _WIDTH

    def __len__(self) -> int:
        return self.vectors.shape[0]

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Those rows, dense: (len(rows), width)."""
        return self.vectors[rows].toarray().astype(np.float32, copy=False)


def text_features(captions: Sequence[Sequence[str]]) -> TextFeatures:
    """Words are hashed to a fixed width, so that two corpora agree on the columns."""
    hashing = HashingVectorizer(analyzer=_words, n_features=_WIDTH, norm=None, dtype=np.float32)
    return TextFeatures(TfidfTransformer().fit_transform(hashing.transform(captions)))


def similar_captions(captions: Sequence[Sequence[str]], count: int) -> np.ndarray:
    """Rows of (caption, neighbour): for each caption, up to `count` others of the highest cosine.

    Captions with the same words count as one. Neighbours are sought within k-means clusters of
    a fixed mean size, so time and memory grow in proportion to the corpus.
    """
    bags = np.array([hash(frozenset(_words(tokens))) for tokens in captions])
    _, firsts, bag_of = np.unique(bags, return_index=True, return_inverse=True)
    distinct = np.sort(firsts)  # hashes differ between processes, so their order must not count
    vectorizer = TfidfVectorizer(analyzer=_words, dtype=np.float32)
    vectors = vectorizer.fit_transform(captions[index] for index in distinct)
    size = -(-len(distinct) // _CLUSTER_SIZE)
    clustering = BisectingKMeans(
        size, random_state=0, max_iter=10, bisecting_strategy="largest_cluster"
    )
    clusters = clustering.fit(vectors).labels_
    nearest = np.full((len(captions), count), -1)
    for cluster in tqdm(range(size), "similar captions", unit="cluster", delay=2):
        members = np.flatnonzero(clusters == cluster)
        if found := min(count, len(members) - 1):
            with config_context(working_memory=64):
                search = NearestNeighbors(n_neighbors=found, metric="cosine").fit(vectors[members])
                neighbours = search.kneighbors(return_distance=False)
            nearest[distinct[members], :found] = distinct[members][neighbours]
    nearest = nearest[firsts[bag_of]]
    return np.stack([np.nonzero(nearest >= 0)[0], nearest[nearest >= 0]], axis=1)


def _words(tokens: Sequence[str]) -> list[str]:
    return list(map(normalise, tokens))
