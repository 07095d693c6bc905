"""The neural parameterisation of a simple PCFG, and its likelihood."""

from typing import NamedTuple

import numpy as np
import torch
from allennlp.common import Registrable
from torch import Tensor, nn

from vgnsl_plugin.kernels.autograd import KnownGradients
from vgnsl_plugin.parsers.charts import cell, chart_offsets
from vgnsl_plugin.systems.grammar.inside import FLOOR, InsideOutside


class Tables(NamedTuple):
    """All that the inside pass needs of a grammar; see `InsideOutside`."""

    rules: Tensor  # Shape: (nonterminals, 2 * nonterminals)
    root: Tensor  # Shape: (nonterminals,)
    word_maps: Tensor  # Shape: (words, 2 * nonterminals); each row scaled to a maximum of 1
    word_log_scales: Tensor  # Shape: (words,); what that scaling took out


class _Residual(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim), nn.ReLU())

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.layers(inputs)


class Pcfg(nn.Module, Registrable):
    """A parameterisation of a simple PCFG: `forward` takes word ids (words,) and gives `Tables`.

    The constructor is offered `words`, the number of ids, `nonterminals`, `preterminals` and `dim`.
    """

    default_implementation = "simple"
    word_tables: tuple[str, ...] | None = None  # as for `TreeModel`


@Pcfg.register("simple")
class SimplePcfg(Pcfg):
    """Rule probabilities computed from symbol embeddings (Liu, Yang, Kim and Tu 2023)."""

    word_tables = ("to_words.3.weight", "to_words.3.bias")

    def __init__(self, words: int, nonterminals: int, preterminals: int, dim: int) -> None:
        super().__init__()
        self.nonterminals = nonterminals
        self.symbols = nn.Parameter(torch.empty(nonterminals + preterminals, dim))
        self.start = nn.Parameter(torch.empty(1, dim))
        self.as_parent, self.as_left, self.as_right = (nn.Linear(dim, dim) for _ in range(3))
        self.to_root = nn.Sequential(
            nn.Linear(dim, dim), _Residual(dim), nn.Linear(dim, nonterminals)
        )
        self.to_words = nn.Sequential(
            nn.Linear(dim, dim), _Residual(dim), _Residual(dim), nn.Linear(dim, words)
        )
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def forward(self, words: Tensor) -> Tables:
        """The tables, with a row for each of these word ids."""
        symbols, count = self.symbols, self.nonterminals
        parents = self.as_parent(symbols[:count]).relu() + symbols[:count]
        sides = [
            parents @ (side(symbols).relu() + symbols).T for side in (self.as_left, self.as_right)
        ]
        # Shape: (child symbols, 2 * nonterminals)
        children = torch.cat(sides).softmax(dim=1).T + FLOOR
        # Shape: (words, preterminals)
        emissions = self.to_words(symbols[count:]).log_softmax(dim=1)[:, words].T
        peaks = emissions.detach().amax(dim=1, keepdim=True)
        maps = (emissions - peaks).clamp(min=-30).exp() @ children[count:]
        sizes = maps.detach().amax(dim=1, keepdim=True)
        root = self.to_root(self.start)[0].softmax(dim=0) + FLOOR
        return Tables(children[:count], root, maps / sizes + FLOOR, (peaks + sizes.log())[:, 0])


def log_likelihood(
    tables: Tables, ids: np.ndarray, lengths: np.ndarray, bonuses: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """The sum over sentences of log Σ_trees p(tree) · exp(Σ_spans bonus), and the span marginals.

    `ids` are rows of the word tables, one sentence after another, each of two or more words.
    """
    inputs = [table.cpu().contiguous() for table in tables[:3]]
    rules, root, word_maps = (table.detach().numpy() for table in inputs)
    offsets, starts = chart_offsets(lengths), np.cumsum(lengths) - lengths
    learns = torch.is_grad_enabled()
    passes = InsideOutside(rules, root, word_maps)(ids, starts, lengths, offsets, bonuses, learns)
    total = passes.log_totals.sum() + tables.word_log_scales.cpu().numpy()[ids].sum()
    value = torch.tensor(float(total))
    if not learns:
        return value, passes.marginals
    insides, d_maps = torch.from_numpy(passes.insides), torch.from_numpy(passes.d_maps)
    ends = np.arange(1, len(ids) + 1) - np.repeat(starts, lengths)
    word_cells = np.repeat(offsets[:-1], lengths) + cell(ends - 1, ends)
    d_words = torch.zeros(word_maps.shape).index_add_(0, torch.from_numpy(ids), d_maps[word_cells])
    tops = passes.insides[offsets[1:] - lengths]
    d_root = torch.from_numpy((1 / (tops @ root)) @ tops)
    known = insides.T @ d_maps, d_root, d_words
    joined = KnownGradients.apply(value, lambda scale: [d * scale for d in known], *inputs)
    return joined, passes.marginals
