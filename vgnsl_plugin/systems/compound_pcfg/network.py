"""The compound PCFG's networks: a sentence's latent vector z, and the rules given z."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from vgnsl_plugin.systems.compound_pcfg.inside import Rules


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q || N(0, I)) of diagonal Gaussians, from (batch, latent) to (batch,)."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2


def initialise(module: nn.Module) -> None:
    """Draw every matrix from the Xavier-uniform distribution, as the authors do."""
    for parameter in module.parameters():
        if parameter.dim() > 1:
            nn.init.xavier_uniform_(parameter)


class Lstm(nn.LSTM):
    """Keeps full precision under CPU autocast, since torch has no bfloat16 LSTM on AVX2."""

    def forward(self, *inputs: Any) -> Any:  # type: ignore[override]
        with torch.autocast("cpu", enabled=False):
            return super().forward(*inputs)


class Residual(nn.Module):
    """Two ReLU layers of width `dim`, added to their input."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(dim, dim), nn.Linear(dim, dim)

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.second(self.first(inputs).relu()).relu()


class Symbols(nn.Module):
    """Symbol embeddings, and an affine map of each one's concatenation with z."""

    def __init__(self, count: int, dim: int, latent_dim: int, outputs: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.empty(count, dim))
        self.affine = nn.Linear(dim + latent_dim, outputs)

    def forward(self, z: Tensor) -> Tensor:
        """From (batch, latent) to (batch, symbols, outputs), without building the pairs."""
        by_symbol, by_z = self.affine.weight.split([self.embeddings.shape[1], z.shape[1]], 1)
        shared = functional.linear(self.embeddings, by_symbol, self.affine.bias)
        return shared + functional.linear(z, by_z)[:, None]


class CompoundPcfgNetwork(nn.Module):
    """The encoder q(z | sentence), `width` wide, and the rule networks over `size` word ids."""

    def __init__(
        self,
        size: int,
        width: int,
        nonterminals: int,
        preterminals: int,
        symbol_dim: int,
        latent_dim: int,
    ) -> None:
        super().__init__()
        self.sizes = {
            "width": width,
            "nonterminals": nonterminals,
            "preterminals": preterminals,
            "symbol_dim": symbol_dim,
            "latent_dim": latent_dim,
        }

        def scorer(count: int, outputs: int) -> nn.Module:
            symbols = Symbols(count, symbol_dim, latent_dim, symbol_dim)
            residuals = Residual(symbol_dim), Residual(symbol_dim)
            return nn.Sequential(symbols, *residuals, nn.Linear(symbol_dim, outputs))

        self.children_count = nonterminals + preterminals
        self.root = scorer(1, nonterminals)
        self.binary = Symbols(nonterminals, symbol_dim, latent_dim, self.children_count**2)
        self.emission = scorer(preterminals, size)
        self.embedding = nn.Embedding(size, width)
        self.encoder = Lstm(width, width, batch_first=True, bidirectional=True)
        self.gaussian = nn.Linear(2 * width, 2 * latent_dim)
        initialise(self)

    def posterior(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance of q(z | sentence), by a max-pooled BiLSTM: (batch, latent)."""
        packed = pack_padded_sequence(self.embedding(ids), lengths.cpu(), True, False)
        # An LSTM's outputs exceed -1, so that this padding never is the maximum.
        states, _ = pad_packed_sequence(self.encoder(packed)[0], True, padding_value=-1)
        mean, log_variance = self.gaussian(states.amax(1)).chunk(2, 1)
        return mean, log_variance

    def rules(self, ids: Tensor, z: Tensor) -> Rules:
        """Each sentence's grammar, from its ids (batch, tokens) and z (batch, latent)."""
        dtype = self.embedding.weight.dtype  # full precision, also under autocast
        binary = self.binary(z).softmax(2, dtype).unflatten(2, (self.children_count, -1))
        by_word = self.emission(z).log_softmax(2, dtype)  # Shape: (batch, preterminals, words)
        emission = by_word.gather(2, ids[:, None].expand(-1, by_word.shape[1], -1))
        return Rules(self.root(z)[:, 0].softmax(1, dtype), binary, emission.transpose(1, 2))
