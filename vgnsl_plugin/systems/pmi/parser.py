"""The PMI baseline: split where neighbouring words are least associated."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.text.words import WordList
from vgnsl_plugin.trees.decoding import from_distances
from vgnsl_plugin.trees.tree import Tree


class PmiParser(Parser):
    """Algorithm 1 of the paper, with the negative PMI of neighbouring words as their distance.

    `counts` has `word_counts` by id, the sorted `pairs` seen, as `left * ids + right`, and their
    `pair_counts`. `smoothing` is added to each count, so that unseen pairs can be ranked.
    """

    kind = "pmi"

    def __init__(self, words: Sequence[str], counts: Arrays, smoothing: float) -> None:
        if not smoothing > 0:
            raise ValueError(f"smoothing must be above 0, not {smoothing}")
        self.words = WordList(words)
        self.counts = counts
        self.smoothing = smoothing
        pairs = (len(counts["pairs"]),)
        check_shapes(counts, word_counts=(self.words.size,), pairs=pairs, pair_counts=pairs)

    @classmethod
    def fit(
        cls, words: Sequence[str], sentences: Sequence[Sequence[str]], smoothing: float
    ) -> "PmiParser":
        """Count the words and neighbouring pairs of `sentences`; all unknown words are one."""
        word_list = WordList(words)
        ids, offsets = word_list.encode(sentences)
        sentence_of = np.repeat(np.arange(len(sentences)), np.diff(offsets))
        neighbours = (ids[:-1] * word_list.size + ids[1:])[sentence_of[:-1] == sentence_of[1:]]
        pairs, pair_counts = np.unique(neighbours, return_counts=True)
        word_counts = np.bincount(ids, minlength=word_list.size)
        counts = {"word_counts": word_counts, "pairs": pairs, "pair_counts": pair_counts}
        return cls(words, counts, smoothing)

    def pmi(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """log p(left, right) / (p(left) p(right)), for two arrays of word ids."""
        words, pairs, counts = (self.counts[key] for key in ("word_counts", "pairs", "pair_counts"))
        wanted = left * len(words) + right
        places = np.searchsorted(pairs, wanted)
        together = np.append(counts, 0)[places] * (np.append(pairs, -1)[places] == wanted)
        apart = (words[left] + self.smoothing) * (words[right] + self.smoothing)
        scale = max(float(words.sum()), 1) ** 2 / max(float(counts.sum()), 1)
        return np.log((together + self.smoothing) / apart * scale)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        check_tokenised(sentences)
        ids, offsets = self.words.encode(sentences)
        distances = (-self.pmi(ids[:-1], ids[1:])).tolist()
        return [
            Tree(tokens, from_distances(distances[start : max(end - 1, start)]))
            for tokens, (start, end) in zip(sentences, pairwise(offsets.tolist()))
        ]

    def knows(self, token: str) -> bool:
        return self.words.knows(token)

    def to_state(self) -> tuple[Settings, Arrays]:
        return {"words": self.words.words, "smoothing": self.smoothing}, self.counts

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "PmiParser":
        return cls(settings["words"], arrays, settings["smoothing"])
