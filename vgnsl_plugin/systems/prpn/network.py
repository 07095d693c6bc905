"""The Parsing-Reading-Predict Network (Shen, Lin, Huang and Courville 2018).

A convolution gives each word a syntactic distance. Attention over earlier states is cut off at
the last word of a larger distance, both when reading a word and when predicting the next.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from vgnsl_plugin.training.models.packing import BOUNDARY, Packed


def memory_gates(queries: Tensor, distances: Tensor, slots: int, resolution: float) -> Tensor:
    """Attention gates: 1 back to the nearest word whose distance exceeds the query, then 0.

    `queries` and `distances` are (batch, steps); the result is (batch, steps, slots). Slot `k` at
    step `t` holds the state before step `t - k`. Its gate is the product of the soft comparisons
    of the query with the distances from that step to `t`.
    """
    earlier = functional.pad(distances, (slots - 1, 0), value=math.inf).unfold(1, slots, 1).flip(2)
    return ((queries[..., None] - earlier) / resolution + 1).clamp(0, 1).cumprod(2)


def gated_softmax(logits: Tensor, gates: Tensor) -> Tensor:
    """A softmax over the last axis, times `gates` and renormalised; zero if all gates are shut."""
    weights = (logits - logits.detach().amax(-1, keepdim=True)).exp() * gates
    return weights / (weights.sum(-1, keepdim=True) + 1e-8)


def boundary_loss(logits: Tensor, ids: Tensor) -> Tensor:
    """Our guide: draws the distance of a caption's boundary to 0.9, and that of a word to 0.4.

    `logits` are distances before the sigmoid, and `ids` their words. Both are (inputs,).
    """
    targets = torch.where(ids == BOUNDARY, 0.9, 0.4)
    return functional.binary_cross_entropy_with_logits(logits.float(), targets)


class Dropout(nn.Dropout):
    """`nn.Dropout` with its mask from uniform samples, which is faster on a CPU."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        return input * torch.rand_like(input).ge_(self.p).div_(1 - self.p)


class PrpnDistances(nn.Module):
    """The parsing network, with the embeddings: all that is needed to parse."""

    def __init__(self, size: int, width: int, lookback: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.sizes = {"width": width, "lookback": lookback}
        self.lookback = lookback
        self.embedding = nn.Embedding(size, width)
        nn.init.uniform_(self.embedding.weight, -0.01, 0.01)
        self.dropout = Dropout(dropout)
        self.convolution = nn.Linear((lookback + 1) * width, width)
        self.norm = nn.BatchNorm1d(width)
        # Half of the features give this word's distance, and half a guess at the next word's.
        self.current = nn.Linear(width // 2, 1)
        self.upcoming = nn.Linear(width // 2, 1)

    def logits(self, embedded: Tensor, batch: Packed) -> tuple[Tensor, Tensor]:
        """This word's and the next word's distance before the sigmoid. Shape: (inputs,)."""
        # Row numbers from 1, so that 0, a row of zeros, stands for what precedes a sentence.
        rows = batch.unpack(torch.arange(1, len(embedded) + 1, device=embedded.device))
        windows = functional.pad(rows, (self.lookback, 0)).unfold(1, self.lookback + 1, 1)
        table = functional.pad(self.dropout(embedded), (0, 0, 1, 0))
        contexts = table.index_select(0, batch.pack(windows).flatten()).view(len(embedded), -1)
        first, second = self.dropout(self.norm(self.convolution(contexts)).relu()).chunk(2, 1)
        return self.current(first)[:, 0], self.upcoming(second)[:, 0]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Each word's distance from the word before it, as a logit. Shape: (batch, tokens)."""
        batch = Packed.of(ids, lengths)
        return batch.by_word(self.logits(self.embedding(batch.inputs), batch)[0])


class ReadingLayer(nn.Module):
    """A layer-normalised LSTM whose previous state is a gated attention over its memory."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.dropout = Dropout(dropout)
        self.key_from_input = nn.Linear(width, width)
        self.key_from_hidden = nn.Linear(width, width, bias=False)
        # Rows: the write, forget and output gates; the candidate.
        self.from_input = nn.Sequential(nn.Linear(width, 4 * width), nn.LayerNorm(4 * width, 1e-10))
        self.from_hidden = nn.Sequential(
            nn.Linear(width, 4 * width), nn.LayerNorm(4 * width, 1e-10)
        )
        self.cell_norm = nn.LayerNorm(width, 1e-10)

    def forward(self, inputs: Tensor, gates: Tensor, sizes: list[int]) -> Tensor:
        """Hidden states, from inputs (inputs, width) and gates (inputs, slots)."""
        width, slots = self.width, gates.shape[1]
        keys = self.key_from_input(self.dropout(inputs)).split(sizes)
        projections = self.from_input(self.dropout(inputs)).split(sizes)
        # Shape: (alive, filled slots, width), the latest first
        hiddens = cells = inputs.new_zeros(sizes[0], 1, width)
        hidden = hiddens[:, 0]
        states = []
        for key, projected, gate in zip(keys, projections, gates.split(sizes)):
            alive = len(key)
            if alive < len(hidden):
                hidden, hiddens, cells = hidden[:alive], hiddens[:alive], cells[:alive]
            key = self.dropout(key + self.key_from_hidden(self.dropout(hidden)))
            logits = (hiddens * key[:, None]).sum(2) / math.sqrt(width)
            attention = gated_softmax(logits, gate[:, : logits.shape[1]])[..., None]
            hidden, cell = (attention * hiddens).sum(1), (attention * cells).sum(1)
            valves, candidate = (projected + self.from_hidden(hidden)).split([3 * width, width], 1)
            write, forget, output = valves.sigmoid().chunk(3, 1)
            cell = torch.addcmul(forget * cell, write, candidate.tanh())
            hidden = output * self.cell_norm(cell).tanh()
            states.append(hidden)
            if hiddens.shape[1] == slots:
                hiddens, cells = hiddens[:, :-1], cells[:, :-1]
            hiddens = torch.cat([hidden[:, None], hiddens], 1)
            cells = torch.cat([cell[:, None], cells], 1)
        return torch.cat(states)


class PrpnNetwork(nn.Module):
    """The language model in its unsupervised-parsing form: hard gates and tied embeddings."""

    def __init__(
        self,
        size: int,
        width: int,
        layers: int,
        slots: int,
        lookback: int,
        resolution: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.is_guided = False
        self.slots = slots
        self.resolution = resolution
        self.distances = PrpnDistances(size, width, lookback, dropout)
        self.readers = nn.ModuleList(ReadingLayer(width, dropout) for _ in range(layers))
        self.key = nn.Sequential(Dropout(dropout), nn.Linear(width, width), Dropout(dropout))
        self.output = nn.Sequential(
            Dropout(dropout),
            nn.Linear(2 * width, width),
            nn.BatchNorm1d(width),
            nn.Tanh(),
            Dropout(dropout),
        )
        self.word_bias = nn.Parameter(torch.zeros(size))

    def forward(self, batch: Packed) -> tuple[Tensor, Tensor]:
        """Next-word logits (inputs, vocabulary), and the `boundary_loss` if `is_guided`, or 0."""
        embedding = self.distances.embedding
        states = embedding(batch.inputs)
        logits = self.distances.logits(states, batch)
        penalty = states.new_zeros(())
        if self.is_guided:
            penalty = boundary_loss(logits[0], batch.inputs) + boundary_loss(
                logits[1], batch.targets
            )
        current, upcoming = (batch.unpack(own.sigmoid()) for own in logits)
        gates = batch.pack(memory_gates(current, current, self.slots, self.resolution))
        for reader in self.readers:
            states = reader(states, gates, batch.sizes)
        gates = memory_gates(upcoming, current, self.slots, self.resolution)
        outputs = self.output(torch.cat([states, self._recall(states, gates, batch)], 1))
        return functional.linear(outputs, embedding.weight, self.word_bias), penalty

    def _recall(self, states: Tensor, gates: Tensor, batch: Packed) -> Tensor:
        """The predict network's summary of earlier states, for all steps at once."""
        keys = batch.unpack(self.key(states))
        memory = functional.pad(batch.unpack(states)[:, :-1], (0, 0, 1, 0))  # before each step
        steps = torch.arange(memory.shape[1], device=states.device)
        slots = torch.arange(self.slots, device=states.device)
        # The step in each slot. Slots before the start point at step 0, and their gates are shut.
        held = (steps[:, None] - slots).clamp(min=0).expand_as(gates)
        # Shape: (batch, steps, steps)
        logits = keys @ memory.transpose(1, 2) / math.sqrt(states.shape[1])
        weights = gated_softmax(logits.gather(2, held), gates)
        return batch.pack(weights.new_zeros(logits.shape).scatter_add(2, held, weights) @ memory)
