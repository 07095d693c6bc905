"""The compound PCFG as an AllenNLP model."""

from typing import Any, Optional

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from torch import Tensor

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.charts import MAX_LENGTH
from vgnsl_plugin.systems.compound_pcfg.guide import Guide
from vgnsl_plugin.systems.compound_pcfg.inside import Rules, log_likelihood
from vgnsl_plugin.systems.compound_pcfg.network import CompoundPcfgNetwork, kl_divergence
from vgnsl_plugin.systems.compound_pcfg.parser import CompoundPcfgParser
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.data.fields import Batch
from vgnsl_plugin.training.metrics import Perplexity
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.settings import check_range


@Model.register("compound_pcfg")
class CompoundPcfg(TreeModel):
    """Maximises the evidence lower bound. compound_pcfg.jsonnet explains the arguments."""

    selection_metric = "-perplexity"
    guided_config: Optional[str] = "compound_pcfg_guided"
    word_tables: tuple[str, ...] = (
        "network.embedding.weight",
        "network.emission.3.weight",
        "network.emission.3.bias",
    )

    def __init__(
        self,
        vocab: Vocabulary,
        nonterminals: int = 30,
        preterminals: int = 60,
        symbol_dim: int = 256,
        latent_dim: int = 64,
        embedding_dim: int = 512,
        guided_steps: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        sizes = {
            "nonterminals": nonterminals,
            "preterminals": preterminals,
            "symbol_dim": symbol_dim,
            "latent_dim": latent_dim,
        }
        check_range(1, embedding_dim=embedding_dim, **sizes)
        check_range(0, guided_steps=guided_steps)
        self.network = CompoundPcfgNetwork(self.words.size, embedding_dim, **sizes)
        self._perplexity = Perplexity()
        self._guided_steps = guided_steps
        if guided_steps:
            self.guided_config = None

    def prepare(self, corpus: Corpus) -> None:
        self._guide = Guide(self.words, corpus.captions)

    def guidance(self, ids: Tensor) -> Optional[Tensor]:
        """The guide's bonus for each phrase during the first `guided_steps` of the first epoch."""
        return self._guide.bonus(ids) if self.in_first(self._guided_steps) else None

    def loss(self, batch: Batch) -> Tensor:
        """The mean of `caption_losses`, over captions without their final punctuation."""
        ids = batch.word_ids
        lengths = ids.new_tensor([body_length(caption.tokens) for caption in batch.captions])
        kept = lengths > 1  # the grammar derives no shorter sentence
        if not self.training:  # time is cubic in the length, and only training has `max_length`
            kept &= lengths <= MAX_LENGTH
        if not kept.any():
            return 0 * torch.stack([weight.sum() for weight in self.parameters()]).sum()
        lengths = lengths[kept]
        longest = int(lengths.max())
        beyond = torch.arange(longest, device=ids.device) >= lengths[:, None]
        ids = ids[kept, :longest].masked_fill(beyond, PADDING)
        images = None if batch.images is None else batch.images[kept]
        return self.caption_losses(ids, lengths, images).mean()

    def caption_losses(self, ids: Tensor, lengths: Tensor, images: Optional[Tensor]) -> Tensor:
        """The negative ELBO, -log p(caption | z) + KL, from one sample of z. Shape: (batch,)."""
        rules, divergence = self.sample_rules(ids, lengths)
        losses = divergence - log_likelihood(rules, lengths, self.guidance(ids))
        self.count(losses, lengths)
        return losses

    def sample_rules(self, ids: Tensor, lengths: Tensor) -> tuple[Rules, Tensor]:
        """The grammars at a reparameterised sample of z, and the KL term (batch,)."""
        mean, log_variance = self.network.posterior(ids, lengths)
        z = mean + self.noise(mean) * (log_variance / 2).exp()
        return self.network.rules(ids, z), kl_divergence(mean, log_variance)

    def noise(self, like: Tensor) -> Tensor:
        """Standard normal noise, seeded in validation so that the perplexity is reproducible."""
        generator = None if self.training else torch.Generator().manual_seed(0)
        return torch.randn(like.shape, generator=generator).to(like)

    def count(self, negative_elbo: Tensor, lengths: Tensor) -> None:
        """Add to the upper bound on perplexity. A caption's end counts as a word."""
        self._perplexity(negative_elbo.sum().item(), int(lengths.sum()) + len(lengths))

    def own_metrics(self, reset: bool) -> dict[str, float]:
        return self._perplexity.get_metric(reset)

    def build_parser(self) -> Parser:
        return CompoundPcfgParser(self.words.words, self.network)
