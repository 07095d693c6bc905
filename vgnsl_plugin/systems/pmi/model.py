"""The PMI baseline as an AllenNLP model."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.pmi.parser import PmiParser
from vgnsl_plugin.training.models.fitted import FittedModel


@Model.register("pmi")
class Pmi(FittedModel):
    """Splits where the training captions' neighbouring words have the least mutual information."""

    def __init__(self, vocab: Vocabulary, smoothing: float = 0.01, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        if smoothing <= 0:
            raise ConfigurationError(f"smoothing must be above 0, not {smoothing}")
        self._smoothing = smoothing

    def fit(self, corpus: Corpus) -> Parser:
        return PmiParser.fit(self.words.words, corpus.captions, self._smoothing)
