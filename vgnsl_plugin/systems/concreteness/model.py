"""Concreteness parsing, with scores from each of the paper's three sources."""

import logging
import math
import re
from collections import defaultdict
from typing import Any, Optional

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from tqdm import tqdm

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.neighbours import nearest_images
from vgnsl_plugin.files import InputError, stream_lines
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.concreteness.parser import ConcretenessParser
from vgnsl_plugin.systems.concreteness.ratings import read_ratings
from vgnsl_plugin.systems.concreteness.turney import estimate_ratings
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.training.models.fitted import FittedModel
from vgnsl_plugin.training.settings import check_range

logger = logging.getLogger(__name__)

_WORD = re.compile(r"\w+(?:['-]\w+)*")


class _Concreteness(FittedModel):
    """`right_weight` is τ in the paper's Algorithm 2: 1, or 20 for the head-initial bias."""

    def __init__(self, vocab: Vocabulary, right_weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self._right_weight = right_weight

    def scores(self, corpus: Corpus) -> dict[str, float]:
        """Each word's concreteness, on any scale."""
        raise NotImplementedError

    def fit(self, corpus: Corpus) -> Parser:
        return ConcretenessParser(self.scores(corpus), self._right_weight)


@Model.register("brysbaert")
class Brysbaert(_Concreteness):
    """Scores are people's ratings, such as those of Brysbaert, Warriner and Kuperman (2014)."""

    _usual_coverage = 0.4  # the share of the word list that real ratings cover, at the least

    def __init__(
        self,
        vocab: Vocabulary,
        ratings: str,
        column: Optional[str] = None,
        encoding: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self._ratings, self._column, self._encoding = ratings, column, encoding

    def scores(self, corpus: Corpus) -> dict[str, float]:
        ratings = read_ratings(self._ratings, self._column, self._encoding)
        covered, total = sum(word in ratings for word in self.words.words), len(self.words.words)
        message = f"{self._ratings} rates {covered} of the {total} training words"
        if covered < self._usual_coverage * total:
            logger.warning(
                f"FEW WORDS ARE RATED, SO THE TREES WILL MEAN LITTLE: {message}. Set model.ratings "
                "to real ratings in the captions' language; the default file is synthetic and "
                "suits only the demo corpus."
            )
        else:
            logger.info(message)
        return ratings


@Model.register("turney")
class Turney(Brysbaert):
    """A few ratings, spread to similar words of `text` or else of the training captions."""

    _usual_coverage = 0.1

    def __init__(
        self,
        vocab: Vocabulary,
        ratings: str,
        column: Optional[str] = None,
        text: Optional[str] = None,
        window: int = 2,
        neighbours: int = 20,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, ratings, column, **kwargs)
        check_range(1, window=window, neighbours=neighbours)
        self._text, self._window, self._neighbours = text, window, neighbours

    def scores(self, corpus: Corpus) -> dict[str, float]:
        ratings = super().scores(corpus)
        source = self._text or corpus.source
        own = map(" ".join, corpus.captions)
        text = stream_lines(self._text, self._encoding) if self._text else own
        lines = (
            _WORD.findall(normalise(line)) for line in tqdm(text, source, unit="line", delay=2)
        )
        estimates = estimate_ratings(
            self.words.words, ratings, lines, self._window, self._neighbours
        )
        if not estimates and self._text:
            raise InputError(source, f"has no unrated word used like one in {self._ratings}")
        logger.info(f"{source} gave estimates for {len(estimates)} unrated words")
        return ratings | estimates


@Model.register("hessel")
class Hessel(_Concreteness):
    """A word is concrete if its images are each other's neighbours (Hessel et al. 2018)."""

    def __init__(self, vocab: Vocabulary, neighbours: int = 50, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        if neighbours < 2:
            raise ConfigurationError("neighbours must be at least 2: an image is its own nearest")
        self._neighbours = neighbours

    def scores(self, corpus: Corpus) -> dict[str, float]:
        if corpus.features is None:
            raise InputError(corpus.source, "has no image features, which Hessel's estimate needs")
        rows, image_of = np.unique(corpus.image_rows, return_inverse=True)
        if len(rows) <= self._neighbours:
            cause = f"has {len(rows)} images; set model.neighbours ({self._neighbours}) below that"
            raise InputError(corpus.source, cause)
        nearest = nearest_images(corpus.features.take(rows), self._neighbours)
        images_of = defaultdict(set)
        for tokens, image in zip(corpus.captions, image_of.tolist()):
            for token in tokens:
                images_of[self.words[token]].add(image)
        return {
            word: math.log(visual_concreteness(np.array(list(images)), nearest))
            for word in self.words.words
            if (images := images_of[self.words.id_of(word)])
        }


def visual_concreteness(images: np.ndarray, nearest: np.ndarray) -> float:
    """The share of a word's images' neighbours that have the word, over that of all images.

    `images` lists those whose captions have the word. `nearest` is (all images, neighbours).
    """
    has_word = np.zeros(len(nearest), bool)
    has_word[images] = True
    return float(has_word[nearest[images]].mean() / has_word.mean())
