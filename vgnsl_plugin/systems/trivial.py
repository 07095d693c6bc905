"""The trivial trees as an AllenNLP model."""

from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.trivial import SHAPES, TrivialParser
from vgnsl_plugin.training.models.fitted import FittedModel


@Model.register("trivial_trees")
class TrivialTrees(FittedModel):
    """Trees of the `shape` left, right, right_punct or random, which `pytorch_seed` seeds."""

    def __init__(self, vocab: Vocabulary, shape: str, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        if shape not in SHAPES:
            raise ConfigurationError(f"shape is one of {', '.join(SHAPES)}, not {shape!r}")
        self._shape = shape
        self._seed = torch.initial_seed()

    def fit(self, corpus: Corpus) -> Parser:
        return TrivialParser(self._shape, self._seed)
