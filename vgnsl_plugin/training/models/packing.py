"""Batches without padding, for the recurrent language models."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

BOUNDARY = 0
"""The id that starts and ends a sentence. It is the padding id, which no word has."""


@dataclass
class Packed:
    """A time-major packed batch, as in `PackedSequence`, with a start marker before each sentence.

    Sentences are ranked longest first, so step `t` holds the first `sizes[t]` of them.
    """

    ids: Tensor  # Shape: (batch, steps); padded, longest sentence first
    order: Tensor  # Shape: (batch,), each rank's row in the original batch
    step: Tensor  # Shape: (inputs,); each input's column in `ids`
    rank: Tensor  # Shape: (inputs,); each input's row in `ids`
    sizes: list[int]  # the number of inputs at each step

    @classmethod
    def of(cls, ids: Tensor, lengths: Tensor) -> "Packed":
        """From word ids of shape (batch, tokens), padded with 0."""
        lengths, order = lengths.sort(descending=True, stable=True)
        longest = int(lengths[0])
        alive = torch.arange(longest + 1, device=ids.device)[:, None] <= lengths
        step, rank = alive.nonzero(as_tuple=True)
        marked = pad(ids[order, :longest], (1, 0), value=BOUNDARY)
        return cls(marked, order, step, rank, alive.sum(1).tolist())

    @property
    def inputs(self) -> Tensor:
        """The start markers and words, step by step. Shape: (inputs,)."""
        return self.pack(self.ids)

    @property
    def targets(self) -> Tensor:
        """The word after each input, or the end marker."""
        return self.pack(pad(self.ids[:, 1:], (0, 1), value=BOUNDARY))

    def pack(self, grid: Tensor) -> Tensor:
        """From (batch, steps, ...) to (inputs, ...)."""
        return grid.flatten(0, 1).index_select(0, self.rank * grid.shape[1] + self.step)

    def unpack(self, values: Tensor) -> Tensor:
        """From (inputs, ...) to (batch, steps, ...), padded with zeros."""
        grid = values.new_zeros(self.ids.numel(), *values.shape[1:])
        grid = grid.index_copy(0, self.rank * len(self.sizes) + self.step, values)
        return grid.view(*self.ids.shape, *values.shape[1:])

    def by_word(self, values: Tensor) -> Tensor:
        """From (inputs,) to (batch, tokens), in the original order, without start markers."""
        return self.unpack(values)[self.order.argsort(), 1:]
