"""A trained VG-NSL model, which parses without torch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import Arrays, Parser, PhraseScore, Settings, check_shapes
from vgnsl_plugin.parsers.batches import check_tokenised, to_trees
from vgnsl_plugin.systems.vgnsl.greedy import parse_greedily
from vgnsl_plugin.systems.vgnsl.grounding import Grounding, mean_concreteness, unit
from vgnsl_plugin.text.words import WordList
from vgnsl_plugin.trees.tree import Tree

MARKERS = 2
"""The start and end markers take the two ids after the word list's."""


class VgnslParser(Parser):
    """Greedy easy-first parsing, and the grounding of words and phrases.

    `arrays` are the weights that `Vgnsl.build_parser` names. Any others are stored with them.
    """

    kind = "vgnsl"

    def __init__(
        self,
        words: WordList,
        arrays: Arrays,
        normalise_features: bool,
        margin: float,
        **options: Any,
    ) -> None:
        self.words, self.arrays, self._options = words, arrays, options
        self._dim = dim = arrays["embedding"].shape[1]
        check_shapes(arrays, embedding=(words.size + MARKERS, dim), concreteness=(words.size,))
        self.grounding = Grounding(arrays, normalise_features, margin)
        self.grounding.check(dim)
        self._load_scorer(**options)

    def _load_scorer(self) -> None:
        arrays, embedding = self.arrays, self.arrays["embedding"]
        shape = len(arrays["score_left"]), self._dim
        check_shapes(arrays, score_left=shape, score_right=shape)
        check_shapes(arrays, score_bias=shape[:1], score_output=shape[:1])
        projections = [embedding @ arrays[name].T for name in ("score_left", "score_right")]
        self._table = np.hstack([embedding, *projections])
        self._inverse_norms = 1 / np.maximum(np.linalg.norm(embedding, axis=1), 1e-6)

    def _decode(self, *arguments: Any) -> np.ndarray:
        scorer = self.arrays["score_bias"], self.arrays["score_output"]
        return parse_greedily(self._table, self._inverse_norms, scorer, *arguments)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        return self.parse_with_vectors(sentences)[0]

    def parse_with_vectors(
        self, sentences: Sequence[Sequence[str]], whole: str | None = None, phrases: bool = False
    ) -> tuple[list[Tree], np.ndarray, np.ndarray]:
        """The trees and, if asked for, the unit vectors of all sentences and of all spans.

        `whole` asks for the sentences' vectors: those of their "root", or the sums of their
        "constituents". `phrases` asks for the spans' vectors, in the trees' order.
        """
        check_tokenised(sentences)
        ids, offsets = self.words.encode(sentences)
        span_count = sum(max(len(tokens) - 1, 0) for tokens in sentences) if phrases else 0
        wholes = np.zeros((len(sentences) if whole else 0, self._dim), np.float32)
        phrase_vectors = np.empty((span_count, self._dim), np.float32)
        if not len(sentences):
            return [], wholes, phrase_vectors
        spans = self._decode(ids, offsets, wholes, whole == "constituents", phrase_vectors)
        return to_trees(sentences, spans), unit(wholes), phrase_vectors

    def constituent_vectors(self, sentences: Sequence[Sequence[str]]) -> tuple[list, np.ndarray]:
        """The trees, and the unit vectors of all their spans and then of all their words."""
        trees, _, phrases = self.parse_with_vectors(sentences, phrases=True)
        words = unit(self.arrays["embedding"][self.words.encode(sentences)[0]])
        return trees, np.vstack([phrases, words])

    def knows(self, token: str) -> bool:
        return self.words.knows(token)

    def concreteness(self, token: str) -> float | None:
        value = self.arrays["concreteness"].item(self.words[token])
        return None if math.isnan(value) else value

    def ground(self, tokens: Sequence[str], image: Sequence[float]) -> list[PhraseScore]:
        width = self.grounding.feature_width
        try:
            features = np.asarray(image, np.float32)
        except (TypeError, ValueError):
            raise InputError("the image", f"must be a list of {width} numbers") from None
        if features.shape != (width,) or not np.isfinite(features).all():
            cause = f"must be {width} finite features from the encoder used in training"
            raise InputError("the image", f"{cause}; got shape {features.shape}")
        (tree,), texts = self.constituent_vectors([tokens])
        vector = self.grounding.encode(features)
        similarity = texts @ vector
        rivals = texts @ self.arrays["negative_images"].T, self.arrays["negative_phrases"] @ vector
        concreteness = mean_concreteness(similarity, rivals, self.grounding.margin)
        spans = [*tree.spans, *((place, place + 1) for place in range(len(tokens)))]
        scores = map(PhraseScore, *zip(*spans), similarity.tolist(), concreteness.tolist())
        return sorted(scores, key=lambda score: (score.start, -score.end)) if spans else []

    def to_state(self) -> tuple[Settings, Arrays]:
        settings = {
            "words": self.words.words,
            "normalise_features": self.grounding.normalise_features,
            "margin": self.grounding.margin,
        }
        return settings | self._options, self.arrays

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "VgnslParser":
        options = dict(settings)
        return cls(WordList(options.pop("words")), arrays, **options)
