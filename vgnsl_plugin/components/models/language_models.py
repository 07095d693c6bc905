"""PRPN and ON-LSTM: language models, whose checkpoint is chosen by perplexity."""

import math
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.components.fields import Caption
from vgnsl_plugin.components.metrics import from_all_processes
from vgnsl_plugin.components.models.base import TreeModel
from vgnsl_plugin.modules.onlstm import OnLstmNetwork
from vgnsl_plugin.modules.packing import Packed
from vgnsl_plugin.modules.prpn import PrpnNetwork
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.neural import OnLstmParser, PrpnParser
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.trees.tree import Tree


class _LanguageModel(TreeModel):
    """Predicts each word of a caption, and its end."""

    selection_metric = "-perplexity"
    network: Any

    def __init__(self, vocab: Vocabulary, right_biased: bool = False, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self._right_biased = right_biased
        self._sums = np.zeros(2)  # surprisal, predictions

    def loss(
        self, word_ids: torch.Tensor, captions: list[Caption], images: Optional[torch.Tensor]
    ) -> torch.Tensor:
        batch = Packed.of(word_ids, (word_ids != PADDING).sum(1))
        surprisal, penalty = self.network(batch)
        self._sums += (surprisal.item(), len(batch.step))
        return surprisal / len(batch.step) + penalty

    def evaluate(
        self, word_ids: torch.Tensor, captions: list[Caption], images: Optional[torch.Tensor]
    ) -> list[Tree]:
        self.loss(word_ids, captions, images)
        return super().evaluate(word_ids, captions, images)

    def own_metrics(self, reset: bool) -> dict[str, float]:
        sums = self._sums
        if reset:
            sums, self._sums = np.sum(from_all_processes(sums), axis=0), np.zeros(2)
        surprisal, predictions = sums.tolist()
        # Capped, so that a run that diverges reports it and doesn't overflow.
        return {"perplexity": math.exp(min(surprisal / predictions, 700))} if predictions else {}


@Model.register("prpn")
class Prpn(_LanguageModel):
    """The Parsing-Reading-Predict Network. training_configs/prpn.jsonnet explains the arguments."""

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int = 512,
        layers: int = 2,
        slots: int = 15,
        lookback: int = 5,
        resolution: float = 0.1,
        dropout: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        try:
            self.network = PrpnNetwork(
                self.words.size, embedding_dim, layers, slots, lookback, resolution, dropout
            )
        except ValueError as error:
            raise ConfigurationError(str(error)) from None

    def build_parser(self) -> Parser:
        return PrpnParser(self.words.words, self.network.distances, right_biased=self._right_biased)


@Model.register("onlstm")
class OnLstm(_LanguageModel):
    """The ordered-neurons LSTM. training_configs/onlstm.jsonnet explains the arguments."""

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int = 512,
        layers: int = 3,
        chunk_size: int = 16,
        parse_layer: int = 2,
        regularisation: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        try:
            self.network = OnLstmNetwork(
                self.words.size, embedding_dim, layers, chunk_size, parse_layer, regularisation
            )
        except ValueError as error:
            raise ConfigurationError(str(error)) from None

    def build_parser(self) -> Parser:
        distances = self.network.distances
        return OnLstmParser(self.words.words, distances, right_biased=self._right_biased)
