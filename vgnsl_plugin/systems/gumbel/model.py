"""The Gumbel tree-LSTM as the caption encoder of a visual-semantic embedding."""

from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch.nn.functional import normalize

from vgnsl_plugin.systems.gumbel.network import GumbelTreeLstm, ranking_loss
from vgnsl_plugin.systems.gumbel.parser import GumbelParser
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.models.image_projection import ImageProjection
from vgnsl_plugin.trees.tree import Tree


@Model.register("gumbel")
class Gumbel(TreeModel):
    """Trained for image-caption retrieval alone. gumbel.jsonnet explains the arguments."""

    uses_images = True
    selection_metric = "+image_to_text_r1"
    word_tables = ("encoder.embedding.weight",)
    parser: GumbelParser

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_dim: int = 512,
        margin: float = 0.2,
        temperature: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if temperature <= 0:
            raise ConfigurationError(f"temperature must be above 0, not {temperature}")
        self._margin = margin
        self.encoder = GumbelTreeLstm(self.words.size, embedding_dim, temperature)
        self.image_encoder = ImageProjection(self.feature_width, embedding_dim, True)

    def loss(self, batch: Batch) -> torch.Tensor:
        vectors, _ = self.encoder(batch.word_ids, (batch.word_ids != PADDING).sum(1))
        return ranking_loss(normalize(vectors), self.image_encoder(batch.images), self._margin)

    def evaluate(self, batch: Batch) -> list[Tree]:
        trees, vectors = self.parser.parse_with_vectors([c.tokens for c in batch.captions])
        if batch.images is not None:
            rows = [caption.image_row for caption in batch.captions]
            self.retrieval(normalize(vectors), self.image_encoder(batch.images), rows)
        return trees

    def build_parser(self) -> GumbelParser:
        return GumbelParser(self.words.words, self.encoder)
