"""VC-PCFG as an AllenNLP model. Images only train it, so its parser is the compound PCFG's."""

from typing import Any, Optional

from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from vgnsl_plugin.systems.compound_pcfg.inside import span_marginals
from vgnsl_plugin.systems.compound_pcfg.model import CompoundPcfg
from vgnsl_plugin.systems.vc_pcfg.matching import SpanEncoder, expected_matching_loss
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.models.image_projection import ImageProjection
from vgnsl_plugin.training.settings import check_range

_MAX_DIVERGENCE = 20  # the released code's cap on a caption's KL term


@Model.register("vc_pcfg")
class VcPcfg(CompoundPcfg):
    """Adds an expected matching loss to the ELBO. vc_pcfg.jsonnet explains the arguments."""

    uses_images = True
    guided_config = "vc_pcfg_guided"
    word_tables = (*CompoundPcfg.word_tables, "span_encoder.embedding.weight")

    def __init__(
        self,
        vocab: Vocabulary,
        matching_dim: Optional[int] = None,
        matching_weight: float = 0.01,
        margin: float = 0.2,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if matching_dim is None:
            matching_dim = self.network.sizes["width"]
        check_range(1, matching_dim=matching_dim)
        check_range(0, matching_weight=matching_weight, margin=margin)
        self._matching_weight, self._margin = matching_weight, margin
        nonterminals = self.network.sizes["nonterminals"]
        self.span_encoder = SpanEncoder(self.words.size, matching_dim, nonterminals)
        self.image_encoder = ImageProjection(self.feature_width, matching_dim)

    def validation_loss(self, batch: Batch) -> Tensor:
        """Without images this is the negative ELBO alone, so that perplexity is still reported."""
        return self.loss(batch)

    def caption_losses(self, ids: Tensor, lengths: Tensor, images: Optional[Tensor]) -> Tensor:
        if images is None:
            return super().caption_losses(ids, lengths, images)
        rules, divergence = self.sample_rules(ids, lengths)
        likelihood, marginals = span_marginals(rules, lengths, self.guidance(ids))
        self.count(divergence - likelihood, lengths)
        # Only short spans are matched: half as many as the average caption has.
        count = max(int((lengths * (lengths - 1)).sum()) // (4 * len(lengths)), 1)
        matching = expected_matching_loss(
            self.span_encoder(ids, count),
            marginals[:, :count],
            self.image_encoder(images),
            self._margin,
        )
        return divergence.clamp(max=_MAX_DIVERGENCE) - likelihood + self._matching_weight * matching
