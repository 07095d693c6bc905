"""ON-LSTM as an AllenNLP model."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.onlstm.network import OnLstmNetwork
from vgnsl_plugin.systems.onlstm.parser import OnLstmParser
from vgnsl_plugin.training.models.language_model import LanguageModel
from vgnsl_plugin.training.settings import check_range


@Model.register("onlstm")
class OnLstm(LanguageModel):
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
        check_range(1, embedding_dim=embedding_dim, layers=layers, chunk_size=chunk_size)
        check_range(1, layers, parse_layer=parse_layer)
        check_range(0, 1.9, regularisation=regularisation)
        if embedding_dim % chunk_size:
            raise ConfigurationError(f"chunk_size must divide embedding_dim ({embedding_dim})")
        self.network = OnLstmNetwork(
            self.words.size, embedding_dim, layers, chunk_size, parse_layer, regularisation
        )

    def build_parser(self) -> Parser:
        return OnLstmParser(self.words.words, self.network.distances, **self._decoding)
