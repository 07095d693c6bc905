"""Systems that need no gradient: the trivial trees and PMI, and the base that they share."""

from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.components.fields import Caption
from vgnsl_plugin.components.models.base import TreeModel
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.pmi import PmiParser
from vgnsl_plugin.parsers.trivial import SHAPES, TrivialParser

_BUFFERS = {"description": storage.DESCRIPTION_FILE, "arrays": storage.ARRAYS_FILE}


class FittedModel(TreeModel):
    """A subclass supplies `fit`, which runs before the first epoch. Epochs change nothing.

    The weights are the parser's two stored files, whose size isn't known until then.
    """

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.unused = torch.nn.Parameter(torch.zeros(1))  # the trainer insists on a parameter
        for name in _BUFFERS:
            self.register_buffer(name, torch.zeros(0, dtype=torch.uint8))

    def fit(self, corpus: Corpus) -> Parser:
        raise NotImplementedError

    def prepare(self, corpus: Corpus) -> None:
        files = storage.to_files(self.fit(corpus))
        for name, file in _BUFFERS.items():
            content = np.frombuffer(files[file], np.uint8)
            setattr(self, name, torch.tensor(content, device=self.unused.device))

    def loss(
        self, word_ids: torch.Tensor, captions: list[Caption], images: Optional[torch.Tensor]
    ) -> torch.Tensor:
        return 0 * self.unused.sum()

    def build_parser(self) -> Parser:
        if not len(self.description):
            raise ConfigurationError("The trainer needs the 'caption_training' callback.")
        files = {file: getattr(self, n).cpu().numpy().tobytes() for n, file in _BUFFERS.items()}
        return storage.from_files(files, "the model's weights")

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        state, prefix = args[:2]
        for name in _BUFFERS:
            if prefix + name in state:
                setattr(self, name, getattr(self, name).new_empty(state[prefix + name].shape))
        super()._load_from_state_dict(*args, **kwargs)


@Model.register("trivial_trees")
class TrivialTrees(FittedModel):
    """`left`, `right`, `right_punct` or `random` trees; the last follow from `pytorch_seed`."""

    def __init__(self, vocab: Vocabulary, shape: str, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        if shape not in SHAPES:
            raise ConfigurationError(f"shape is one of {', '.join(SHAPES)}, not {shape!r}")
        self._shape = shape
        self._seed = torch.initial_seed()

    def fit(self, corpus: Corpus) -> Parser:
        return TrivialParser(self._shape, self._seed)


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
