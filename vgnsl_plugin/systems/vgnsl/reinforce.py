"""Training the parser with REINFORCE (Williams 1992), as in sections 3.3 and 3.4."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from allennlp.common import Registrable
from torch import Tensor, nn


@dataclass
class Merges:
    """What a reward sees of a batch. Each tensor is (batch, merges), in the order of merging.

    n words and two markers need n + 1 merges. The rest is padding, whose rewards have no effect.
    """

    concreteness: Tensor  # of the parent, by equation 1
    left_abstractness: Tensor  # of the left child
    right_abstractness: Tensor
    positions: Tensor  # the left child's index in the shrinking sequence
    tokens: list[Sequence[str]]  # each caption's, as written
    head_direction: str  # "initial" or "final"

    @cached_property
    def spans(self) -> Tensor:
        """(batch, merges, 3) of start, split and end, which index `tokens`.

        The left child is `start:split` and the right one `split:end`. A marker covers no token,
        and the padding is 0.
        """
        lengths = self.positions.new_tensor([len(tokens) for tokens in self.tokens])[:, None]
        places = torch.arange(self.positions.size(1) + 2).to(lengths)
        # Constituent i covers edges[i]:edges[i + 1].
        edges, spans = (places - 1).clamp(min=0).minimum(lengths), []
        for step, left in enumerate(self.positions.split(1, dim=1)):
            spans.append(edges.gather(1, left + places[:3]) * (step <= lengths))
            edges = torch.where(places <= left, edges, edges.roll(-1, dims=1))
        return torch.stack(spans, dim=1)


class Reinforce(nn.Module, Registrable):
    """Rewards concrete constituents. A subclass overrides `reward` or `policy_loss`.

    `head_initial_weight` is λ in equation 3, for either head direction.
    """

    default_implementation = "concreteness"

    def __init__(self, head_initial_weight: float = 0.0) -> None:
        super().__init__()
        self.head_initial_weight = head_initial_weight

    def reward(self, merges: Merges) -> Tensor:
        """Equation 3, which is equation 2 if λ is 0. Shape: (batch, merges).

        An abstract word such as "on" should join the phrase that follows it, so the reward falls
        if it is the right child. Where heads are final, the same holds for the left child.
        """
        is_initial = merges.head_direction == "initial"
        abstractness = merges.right_abstractness if is_initial else merges.left_abstractness
        return merges.concreteness / (self.head_initial_weight * abstractness + 1)

    def policy_loss(self, log_probabilities: Tensor, rewards: Tensor) -> Tensor:
        """The policy gradient's surrogate loss, summed over the batch, without a baseline."""
        return -(log_probabilities * rewards).sum()


Reinforce.register("concreteness")(Reinforce)
