"""ON-LSTM as an AllenNLP model."""

from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.systems.onlstm.network import OnLstmNetwork
from vgnsl_plugin.systems.onlstm.parser import OnLstmParser
from vgnsl_plugin.training.models.language_model import LanguageModel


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
        try:
            self.network = OnLstmNetwork(
                self.words.size, embedding_dim, layers, chunk_size, parse_layer, regularisation
            )
        except ValueError as error:
            raise ConfigurationError(str(error)) from None

    def build_parser(self) -> Parser:
        return OnLstmParser(self.words.words, self.network.distances, **self._decoding)
