"""The base of recurrent language models, whose checkpoint is chosen by perplexity."""

from typing import Any

import torch
from allennlp.data import Vocabulary
from torch.nn.functional import cross_entropy

from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.metrics import Perplexity
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.models.packing import Packed, running_text
from vgnsl_plugin.training.settings import check_range


class LanguageModel(TreeModel):
    """Predicts each word of a caption, and its end.

    Training reads `joined_captions` captions at a time as one running text, and validation reads
    each alone. The other two arguments go to `DistanceParser`.

    A subclass sets `network`, which maps a `Packed` batch to next-word logits and a penalty.
    """

    selection_metric = "-perplexity"
    word_tables = ("network.distances.embedding.weight", "network.word_bias")
    network: Any

    def __init__(
        self,
        vocab: Vocabulary,
        joined_captions: int = 1,
        right_biased: bool = False,
        punctuation_on_top: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        check_range(1, joined_captions=joined_captions)
        self._joined_captions = joined_captions
        self._decoding = {"right_biased": right_biased, "punctuation_on_top": punctuation_on_top}
        self._perplexity = Perplexity()

    def loss(self, batch: Batch) -> torch.Tensor:
        count = self._joined_captions if self.training else 1
        packed = Packed.of(*running_text(batch.word_ids, (batch.word_ids != PADDING).sum(1), count))
        logits, penalty = self.network(packed)
        surprisal = cross_entropy(logits.float(), packed.targets, reduction="sum")
        self._perplexity(surprisal.item(), len(packed.step))
        return surprisal / len(packed.step) + penalty

    def own_metrics(self, reset: bool) -> dict[str, float]:
        return self._perplexity.get_metric(reset)
