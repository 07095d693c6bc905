"""PRPN as an AllenNLP model."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.prpn.network import PrpnNetwork
from vgnsl_plugin.systems.prpn.parser import PrpnParser
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.models.language_model import LanguageModel
from vgnsl_plugin.training.settings import check_range


@Model.register("prpn")
class Prpn(LanguageModel):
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
        joined_captions: int = 1,
        guided_steps: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, joined_captions, **kwargs)
        check_range(1, embedding_dim=embedding_dim, layers=layers, slots=slots)
        check_range(0, lookback=lookback, guided_steps=guided_steps)
        check_range(1e-9, resolution=resolution)
        check_range(0, 0.99, dropout=dropout)
        if embedding_dim % 2:
            raise ConfigurationError(f"embedding_dim must be even, not {embedding_dim}")
        self.network = PrpnNetwork(
            self.words.size, embedding_dim, layers, slots, lookback, resolution, dropout
        )
        self._guided_steps = guided_steps
        self.guided_config = None if guided_steps else "prpn_guided"

    def loss(self, batch: Batch) -> Tensor:
        """The language model's loss, and the guide's in the first `guided_steps` of training."""
        self.network.is_guided = self.in_first(self._guided_steps)
        return super().loss(batch)

    def build_parser(self) -> Parser:
        return PrpnParser(self.words.words, self.network.distances, **self._decoding)
