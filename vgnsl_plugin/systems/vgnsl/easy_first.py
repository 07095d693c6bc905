"""The easy-first parser of section 3.1, in plain batched torch.

tree_kernels.py and greedy.py hold compiled copies, which step aside if you change this code.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from allennlp.common import Registrable
from torch import Tensor, nn

from vgnsl_plugin.training.models.image_projection import unit

OfPairs = Callable[[Tensor, Tensor], Tensor]  # a function of left and right neighbours


def combine(left: Tensor, right: Tensor) -> Tensor:
    """The paper's combine: a parent's vector is the normalised sum of its children's, (..., dim).

    Words are not normalised before the sum, but phrases are, so a word usually counts for more.
    """
    return unit(left + right)


class Derivation(NamedTuple):
    """A batch's merges, in order. A caption of n tokens has n - 1, and then padding."""

    positions: Tensor  # Shape: (batch, merges); the left child's index in the shrinking sequence
    log_probabilities: Tensor  # Shape: (batch, merges)
    parents: Tensor  # Shape: (batch, merges, dim); unit vectors, as are the next two
    lefts: Tensor
    rights: Tensor


def derive(
    words: Tensor, lengths: Tensor, draws: Tensor | None, score: OfPairs, join: OfPairs
) -> Derivation:
    """The loop of `EasyFirstParser.forward`: `score` all pairs, choose one, and `join` it."""
    rows = torch.arange(len(words), device=words.device)
    constituents, steps = words, []
    for step in range(words.size(1) - 1):
        # Shape: (batch, pairs)
        scores = score(constituents[:, :-1], constituents[:, 1:])
        places = torch.arange(scores.size(1), device=words.device)
        last = (lengths - step - 2).clamp(min=0)
        scores = scores.masked_fill(places > last[:, None], -torch.inf)
        log_probabilities = scores.log_softmax(dim=1)
        if draws is None:
            chosen = scores.argmax(dim=1)
        else:
            passed = log_probabilities.exp().cumsum(dim=1) <= draws[:, step, None]
            chosen = torch.minimum(passed.sum(dim=1), last)

        left, right = constituents[rows, chosen], constituents[rows, chosen + 1]
        parent = join(left, right)
        steps.append((chosen, log_probabilities[rows, chosen], parent, unit(left), unit(right)))
        offset = (places - chosen[:, None]).unsqueeze(-1)
        rest = torch.where(offset < 0, constituents[:, :-1], constituents[:, 1:])
        constituents = torch.where(offset == 0, parent[:, None], rest)
    return Derivation(*(torch.stack(column, dim=1) for column in zip(*steps)))


class EasyFirstParser(nn.Module, Registrable):
    """Merges one pair of adjacent constituents at a time. A subclass supplies `score`.

    The constructor's keyword arguments are stored with the weights, so they must be JSON values.
    """

    default_implementation = "mlp"
    arguments: dict[str, Any]

    def __new__(cls, *_: Any, **arguments: Any) -> "EasyFirstParser":
        parser = super().__new__(cls)
        parser.arguments = arguments
        return parser

    def score(self, left: Tensor, right: Tensor) -> Tensor:
        """The logit of merging each pair of unit vectors. Shapes: (..., dim) twice, to (...)."""
        raise NotImplementedError

    def forward(self, words: Tensor, lengths: Tensor, draws: Tensor | None = None) -> Derivation:
        """Build a tree over the first `lengths[i]` vectors of each `words[i]`, (tokens, dim).

        `draws`, uniform in [0, 1) and (batch, merges), sample the merges; None decodes greedily.
        No value is read back from the device, so a GPU never waits for the host.
        """
        return derive(words, lengths, draws, lambda a, b: self.score(unit(a), unit(b)), combine)


@EasyFirstParser.register("mlp")
class MlpParser(EasyFirstParser):
    """The paper's score: `num_layers` ReLU layers of `hidden_dim` units over the joined pair."""

    def __init__(self, embedding_dim: int, hidden_dim: int, num_layers: int = 1) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * embedding_dim, hidden_dim)
        self.deeper = nn.ModuleList(nn.Linear(hidden_dim, hidden_dim) for _ in range(1, num_layers))
        self.output = nn.Linear(hidden_dim, 1, bias=False)

    def score(self, left: Tensor, right: Tensor) -> Tensor:
        units = torch.cat([left, right], dim=-1)
        for layer in (self.hidden, *self.deeper):
            units = layer(units).relu()
        return self.output(units).squeeze(-1)
