"""Training the parser with REINFORCE (Williams 1992), as in sections 3.3 and 3.4."""

from allennlp.common import Registrable
from torch import Tensor, nn

from vgnsl_plugin.systems.vgnsl.matcher import Matching


class Reinforce(nn.Module, Registrable):
    """Rewards concrete constituents. A subclass overrides `reward` or `policy_loss`.

    `head_initial_weight` is λ in equation 3.
    """

    default_implementation = "concreteness"

    def __init__(self, head_initial_weight: float = 0.0) -> None:
        super().__init__()
        self.head_initial_weight = head_initial_weight

    def reward(self, matching: Matching) -> Tensor:
        """Equation 3, which is equation 2 if λ is 0. Shape: (batch, merges)."""
        return matching.concreteness / (self.head_initial_weight * matching.right_abstractness + 1)

    def policy_loss(self, log_probabilities: Tensor, rewards: Tensor) -> Tensor:
        """The policy gradient's surrogate loss, summed over the batch, without a baseline."""
        return -(log_probabilities * rewards).sum()


Reinforce.register("concreteness")(Reinforce)
