"""Batches without padding, for the recurrent language models."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

BOUNDARY = 0
"""The id that starts and ends a sentence. It is the padding id, which no word has."""


def running_text(ids: Tensor, lengths: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Join every `count` sentences into one, with `BOUNDARY` between them.

    Takes and returns padded ids (batch, tokens) and their lengths (batch,).
    """
    with_ends = torch.arange(ids.shape[1] + 1, device=ids.device) <= lengths[:, None]
    sizes = torch.stack([group.sum() for group in (lengths + 1).split(count)])
    text = pad(ids, (0, 1), value=BOUNDARY)[with_ends]
    return pad_sequence(list(text.split(sizes.tolist())), batch_first=True), sizes - 1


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
