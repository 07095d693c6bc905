"""The base of systems that are fitted without gradients."""

from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.models.base import TreeModel

_BUFFERS = {"description": storage.DESCRIPTION_FILE, "arrays": storage.ARRAYS_FILE}


class FittedModel(TreeModel):
    """A subclass supplies `fit`, which runs before the first epoch. Epochs change nothing.

    The model's weights are two buffers that hold the bytes of the fitted parser's stored files.
    """

    word_tables, _has_loss = (), False

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self.unused = torch.nn.Parameter(torch.zeros(1))  # the trainer insists on a parameter
        for name in _BUFFERS:
            self.register_buffer(name, torch.zeros(0, dtype=torch.uint8))

    def fit(self, corpus: Corpus) -> Parser:
        """The parser that the training corpus gives."""
        raise NotImplementedError

    def prepare(self, corpus: Corpus) -> None:
        files = storage.to_files(self.fit(corpus))
        for name, file in _BUFFERS.items():
            content = np.frombuffer(files[file], np.uint8)
            setattr(self, name, torch.tensor(content, device=self.unused.device))

    def loss(self, batch: Batch) -> torch.Tensor:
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
