"""The ordered-neurons LSTM language model (Shen, Tan, Sordoni and Courville 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vgnsl_plugin.training.models.packing import Packed


def cumax(logits: Tensor) -> Tensor:
    """The cumulative softmax over the last dimension, which rises from 0 to 1."""
    return logits.softmax(-1).cumsum(-1)


def ordered_update(
    cell: Tensor,
    candidate: Tensor,
    forget: Tensor,
    write: Tensor,
    master_forget: Tensor,
    master_write: Tensor,
) -> Tensor:
    """The next cell state (equations 11 to 14). Shape: (batch, levels, chunk_size).

    The master gates are (batch, levels, 1). The LSTM's own gates act only where those overlap.
    """
    overlap = master_forget * master_write
    keep = torch.addcmul(master_forget - overlap, forget, overlap)
    admit = torch.addcmul(master_write - overlap, write, overlap)
    return torch.addcmul(keep * cell, admit, candidate)


class OnLstmLayer(nn.Module):
    """One layer. Its neurons are ordered in levels of `chunk_size`, which share master gates."""

    def __init__(self, width: int, chunk_size: int, weight_dropout: float = 0.0) -> None:
        super().__init__()
        self.width = width
        self.levels = width // chunk_size
        self.weight_dropout = weight_dropout
        # Rows: master forget and write gates; forget, write and output gates; the candidate.
        self.from_input = nn.Linear(width, 2 * self.levels + 4 * width)
        self.from_hidden = nn.Linear(width, 2 * self.levels + 4 * width, bias=False)

    def forward(self, inputs: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor]:
        """From packed `inputs` (inputs, width) to hidden states (inputs, width) and distances.

        A distance is 1 minus the mean master forget gate. `sizes` is `Packed.sizes`.
        """
        width, levels = self.width, self.levels
        chunk_size = width // levels
        recurrent = functional.dropout(self.from_hidden.weight, self.weight_dropout, self.training)
        # DropConnect shrinks the weights at test time instead of enlarging them in training.
        recurrent = (recurrent * (1 - self.weight_dropout)).t()
        hidden = inputs.new_zeros(sizes[0], width)
        cell = inputs.new_zeros(sizes[0], levels, chunk_size)
        states, kept = [], []
        for projected in self.from_input(inputs).split(sizes):
            alive = len(projected)
            if alive < len(hidden):
                hidden, cell = hidden[:alive], cell[:alive]
            logits = torch.addmm(projected, hidden, recurrent)
            masters, gates, candidate = logits.split([2 * levels, 3 * width, width], 1)
            # Shape: (alive, levels, 1)
            master_forget, unwritten = cumax(masters.view(alive, 2, levels))[..., None].unbind(1)
            # Shape: (alive, levels, chunk_size)
            forget, write, output = gates.sigmoid().view(alive, 3, levels, chunk_size).unbind(1)
            candidate = candidate.tanh().view_as(cell)
            cell = ordered_update(cell, candidate, forget, write, master_forget, 1 - unwritten)
            hidden = (output * cell.tanh()).view(alive, width)
            states.append(hidden)
            kept.append(master_forget.detach())
        return torch.cat(states), 1 - torch.cat(kept).mean((1, 2))


class OnLstmDistances(nn.Module):
    """The part that parses: the embeddings, and the layers up to the one that gives distances."""

    def __init__(
        self, size: int, width: int, chunk_size: int, layers: int, weight_dropout: float
    ) -> None:
        super().__init__()
        self.sizes = {
            "width": width,
            "chunk_size": chunk_size,
            "layers": layers,
            "weight_dropout": weight_dropout,
        }
        self.embedding = nn.Embedding(size, width)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.layers = nn.ModuleList(
            OnLstmLayer(width, chunk_size, weight_dropout) for _ in range(layers)
        )

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Each word's distance from the word before it. Shape: (batch, tokens)."""
        batch = Packed.of(ids, lengths)
        states = self.embedding(batch.inputs)
        for layer in self.layers:
            states, distances = layer(states, batch.sizes)
        return batch.by_word(distances)


class OnLstmNetwork(nn.Module):
    """The language model, with tied embeddings and the regularisers of AWD-LSTM.

    `size` counts the word ids. `regularisation` scales every dropout rate and penalty; at 1 they
    are those of the authors' Penn Treebank run.
    """

    def __init__(
        self,
        size: int,
        width: int,
        layers: int,
        chunk_size: int,
        parse_layer: int,
        regularisation: float,
    ) -> None:
        super().__init__()
        weight_dropout = 0.45 * regularisation
        self.distances = OnLstmDistances(size, width, chunk_size, parse_layer, weight_dropout)
        self.upper_layers = nn.ModuleList(
            OnLstmLayer(width, chunk_size, weight_dropout) for _ in range(layers - parse_layer)
        )
        self.word_bias = nn.Parameter(torch.zeros(size))
        self.word_dropout = 0.1 * regularisation
        self.dropouts = [0.5 * regularisation, *[0.3 * regularisation] * (layers - 1)]
        self.output_dropout = 0.45 * regularisation
        self.activation_penalty = 2 * regularisation
        self.change_penalty = regularisation

    def forward(self, batch: Packed) -> tuple[Tensor, Tensor]:
        """Next-word logits (inputs, vocabulary), and the activation regularisation term."""
        embedding, inputs = self.distances.embedding, batch.inputs
        states = self._drop(embedding(inputs), self.word_dropout, inputs, (len(self.word_bias), 1))
        by_sentence = (batch.sizes[0], states.shape[1])
        for layer, rate in zip([*self.distances.layers, *self.upper_layers], self.dropouts):
            states, _ = layer(self._drop(states, rate, batch.rank, by_sentence), batch.sizes)
        outputs = self._drop(states, self.output_dropout, batch.rank, by_sentence)
        penalty = states.new_zeros(())
        if self.training and len(batch.sizes) > 1:
            before = batch.pack(batch.unpack(states).roll(1, 1))
            change = (states - before)[batch.sizes[0] :]
            penalty = self.activation_penalty * outputs.square().mean()
            penalty = penalty + self.change_penalty * change.square().mean()
        return functional.linear(outputs, embedding.weight, self.word_bias), penalty

    def _drop(self, values: Tensor, rate: float, groups: Tensor, shape: tuple[int, int]) -> Tensor:
        """Dropout with one mask for each group: a sentence, or a word of the vocabulary."""
        if not self.training or not rate:
            return values
        return values * functional.dropout(values.new_ones(shape), rate)[groups]
