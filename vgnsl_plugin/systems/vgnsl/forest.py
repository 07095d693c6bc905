"""One batch's trees: the arrays that `tree_kernels` and `matching_kernels` work on."""

from collections.abc import Callable

import numpy as np

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.systems.vgnsl import tree_kernels
from vgnsl_plugin.training.threads import thread_count


class Forest:
    """Each thread takes a run of captions, and has gradients of its own.

    `tokens` index the `size` distinct words, caption after caption. The caller fills those words'
    rows of `table`, `inverse` and `cosines`. Then it calls the methods in their order.
    `layer` is the scorer's hidden bias and output weights. `scratch(name, *shape)` gives memory.
    """

    def __init__(
        self,
        size: int,
        dim: int,
        layer: tuple[np.ndarray, np.ndarray],
        tokens: np.ndarray,
        lengths: np.ndarray,
        scratch: Callable[..., np.ndarray],
    ) -> None:
        self._threads, batch, longest = thread_count(), len(lengths), int(lengths.max())
        self._size, self._hidden, self._lengths = size, len(layer[0]), lengths
        self._merges = len(tokens) - batch
        rows, width = size + self._threads * longest, dim + 2 * self._hidden + batch
        self.table, self.inverse = scratch("table", rows, width), scratch("inverse", rows)
        self.cosines = scratch("cosines", size + self._merges, batch)
        self._d_cosines = scratch("d_cosines", self._threads, *self.cosines.shape)
        self._d_tables = scratch("d_tables", self._threads, rows, width)
        self._children = np.empty((self._merges, 2), np.int64)
        policy = tree_kernels.empty_policy(self._merges, batch)
        layout = dim, size, longest
        self._arguments = self.table, self.inverse, layout, *layer, tokens, lengths, policy

    def sample(self, draws: np.ndarray) -> None:
        """Build the trees, and complete `cosines`."""
        self._choices = np.empty(self._merges, np.int64), np.empty(self._merges, np.float32)
        results = self.cosines, self._children, *self._choices
        tree_kernels.sample_trees(*self._arguments, draws, *results)

    def match(self, objective: Callable, margin: float) -> None:
        """Score them against the images, by one of `matching_kernels`."""
        by_merge = np.zeros((self._threads, 2, self._merges), np.float32)
        self._matching = np.empty(self._threads), by_merge
        trees = self.cosines, self._children, self._lengths
        objective(*trees, np.float32(margin), self._d_cosines, *self._matching)

    def reward(self, head_initial_weight: float, most_merges: int) -> list[np.ndarray]:
        """Reward each merge, and return the fields of a `Step`."""
        batch = self._lengths, most_merges, np.float32(head_initial_weight)
        self._rewards, losses, *by_caption = _reward(*batch, *self._choices, *self._matching)
        return [*(np.array(loss, np.float32) for loss in losses), *by_caption]

    def backpropagate(self) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """What `word_kernels.collect_gradients` reads, and each thread's gradients of `layer`."""
        d_inverses = np.zeros(self._d_tables.shape[:2], np.float32)
        used = np.zeros((self._threads, self._size), bool)
        d_layers = np.empty((self._threads, 2, self._hidden), np.float32)
        by_thread = self._d_cosines, self._d_tables, d_inverses, used
        tree_kernels.backpropagate(*self._arguments, self._rewards, *by_thread, d_layers)
        return (self.table, self.inverse, *by_thread), d_layers


@kernel
def _reward(
    lengths: np.ndarray,
    most_merges: int,
    head_initial_weight: np.float32,
    positions: np.ndarray,
    log_probabilities: np.ndarray,
    matching_losses: np.ndarray,
    by_merge: np.ndarray,
) -> tuple:
    """Equation 3 by merge; the total, matching and policy loss; and `Step`'s three matrices."""
    shape, rewards = (len(lengths), most_merges), np.empty_like(log_probabilities)
    padded = np.zeros(shape, np.int64), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    merge, policy = 0, 0.0
    for caption in range(len(lengths)):
        for step in range(lengths[caption] - 1):
            concrete = abstract = np.float32(0)
            for layer in by_merge:
                concrete, abstract = concrete + layer[0, merge], abstract + layer[1, merge]
            rewards[merge] = concrete / (head_initial_weight * abstract + 1)
            policy -= log_probabilities[merge] * rewards[merge]
            padded[0][caption, step] = positions[merge]
            padded[1][caption, step] = log_probabilities[merge]
            padded[2][caption, step] = rewards[merge]
            merge += 1
    matching, policy = matching_losses.sum() / len(lengths), policy / len(lengths)
    return rewards, (matching + policy, matching, policy), *padded
