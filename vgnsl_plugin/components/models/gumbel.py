"""The Gumbel tree-LSTM as the caption encoder of a visual-semantic embedding."""

from typing import Any, Optional

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch.nn.functional import normalize

from vgnsl_plugin.components.fields import Caption
from vgnsl_plugin.components.models.base import TreeModel
from vgnsl_plugin.errors import InputError
from vgnsl_plugin.modules.gumbel import GumbelTreeLstm, ranking_loss
from vgnsl_plugin.modules.vgnsl.inputs import ImageEncoder
from vgnsl_plugin.parsers.neural import GumbelParser
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.trees.tree import Tree


@Model.register("gumbel")
class Gumbel(TreeModel):
    """Trained for image-caption retrieval alone; its trees are a by-product."""

    uses_images = True
    selection_metric = "+image_to_text_r1"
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
        self.image_encoder = ImageEncoder(self.feature_width, embedding_dim, True)

    def loss(
        self, word_ids: torch.Tensor, captions: list[Caption], images: Optional[torch.Tensor]
    ) -> torch.Tensor:
        vectors, _ = self.encoder(word_ids, (word_ids != PADDING).sum(1))
        return ranking_loss(normalize(vectors), self.image_encoder(images), self._margin)

    def evaluate(
        self, word_ids: torch.Tensor, captions: list[Caption], images: Optional[torch.Tensor]
    ) -> list[Tree]:
        trees, vectors = self.parser.parse_with_vectors([caption.tokens for caption in captions])
        if images is not None:
            if images.size(1) != self.feature_width:
                cause = f"are {images.size(1)} wide; the model was trained on {self.feature_width}"
                raise InputError("the image features", cause)
            rows = [caption.image_row for caption in captions]
            self.retrieval(normalize(vectors), self.image_encoder(images), rows)
        return trees

    def build_parser(self) -> GumbelParser:
        return GumbelParser(self.words.words, self.encoder)
