"""The PMI baseline: split where neighbouring words are least associated."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vgnsl_plugin.modules.pmi import count_pairs, pmi
from vgnsl_plugin.parsers.base import Arrays, Parser, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised
from vgnsl_plugin.text.words import WordList
from vgnsl_plugin.trees.decoding import from_distances
from vgnsl_plugin.trees.tree import Tree


class PmiParser(Parser):
    """Algorithm 1 of the paper, with negative PMI as the distance."""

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
        word_list = WordList(words)
        ids, offsets = word_list.encode(sentences)
        pairs, pair_counts = count_pairs(ids, offsets, word_list.size)
        word_counts = np.bincount(ids, minlength=word_list.size)
        counts = {"word_counts": word_counts, "pairs": pairs, "pair_counts": pair_counts}
        return cls(words, counts, smoothing)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        check_tokenised(sentences)
        ids, offsets = self.words.encode(sentences)
        distances = (-pmi(ids, smoothing=self.smoothing, **self.counts)).tolist()
        return [
            Tree(tokens, from_distances(distances[start : max(end - 1, start)]))
            for tokens, (start, end) in zip(sentences, pairwise(offsets.tolist()))
        ]

    def knows(self, token: str) -> bool:
        return self.words.knows(token)

    def _state(self) -> tuple[Settings, Arrays]:
        return {"words": self.words.words, "smoothing": self.smoothing}, self.counts

    @classmethod
    def _from_state(cls, settings: Settings, arrays: Arrays) -> "PmiParser":
        return cls(settings["words"], arrays, settings["smoothing"])
