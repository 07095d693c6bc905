"""The span model of Stern, Andreas and Klein (2017) in torch, as teacher and as student."""

import inspect
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from vgnsl_plugin.parsers.base import Arrays
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell, chart_offsets
from vgnsl_plugin.parsers.spans.flat_trees import Scores, span_places
from vgnsl_plugin.systems.grammar.parser import GrammarParser
from vgnsl_plugin.systems.labeller.examples import Targets
from vgnsl_plugin.systems.labeller.features import chart_features
from vgnsl_plugin.systems.labeller.recurrent import SimpleLexicon


class Recipe(NamedTuple):
    """The sizes of a `SpanNetwork`, and how it is trained."""

    embedding_dim: int
    state_dim: int
    layers: int
    span_dim: int
    dropout: float
    epochs: int
    batch_tokens: int
    learning_rate: float


class Words(NamedTuple):
    """A lexicon, and for each of its ids what is known before training."""

    lexicon: SimpleLexicon
    classes: Tensor  # Shape: (ids,); the id that the word would have if it were unknown
    roles: Tensor  # Shape: (ids, roles); the grammar's `word_roles`, or zeros
    forgetting: Tensor  # Shape: (ids,); how often training reads the word as unknown


class SpanNetwork(nn.Module):
    """A BiLSTM, and a hidden layer for each span. A batch's sentences are of one length.

    With `grammars`, their chart features are further inputs to words and spans.
    """

    def __init__(
        self, words: Words, labels: int, recipe: Recipe, grammars: Sequence[GrammarParser] = ()
    ) -> None:
        super().__init__()
        self.words, self.recipe, self.grammars = words, recipe, grammars
        size, state, hidden = recipe.embedding_dim, recipe.state_dim, recipe.span_dim
        self.embeddings = nn.Parameter(torch.zeros(len(words.classes), size))
        self.from_roles = nn.Linear(words.roles.shape[1], size)
        nn.init.normal_(self.from_roles.weight, std=0.5)
        between = recipe.dropout if recipe.layers > 1 else 0
        self.lstm = nn.LSTM(size, state, recipe.layers, dropout=between, bidirectional=True)
        self.fenceposts = nn.Linear(2 * state, 2 * hidden, bias=False)
        self.widths = nn.Parameter(torch.zeros(MAX_LENGTH, hidden))
        self.phrase, self.label = nn.Linear(hidden, 1), nn.Linear(hidden, labels)
        if grammars:
            of_spans, of_words = self.features([["a"]])
            self.from_spans = nn.Linear(of_spans.shape[2], hidden)
            self.from_words = nn.Linear(of_words.shape[2], size)

    def features(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """Shapes: (sentences, cells, ·) and (sentences, length, ·); none without grammars."""
        if not self.grammars:
            return []
        lengths = np.full(len(sentences), len(sentences[0]))
        features = chart_features(self.grammars, sentences, lengths)
        return [torch.from_numpy(f).view(len(sentences), -1, f.shape[1]) for f in features]

    def encode(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        return torch.from_numpy(self.words.lexicon.encode(sentences)[0]).view(len(sentences), -1)

    def embed(self, ids: Tensor) -> Tensor:
        """A word's own vector, that of its ending, and its roles in the grammar."""
        own = functional.embedding(torch.stack([ids, self.words.classes[ids]]), self.embeddings)
        return own.sum(dim=0) + self.from_roles(self.words.roles[ids])

    def forward(self, ids: Tensor, *features: Tensor) -> Tensor:
        """From ids (sentences, length) to the span layer (cells, sentences, `span_dim`)."""
        count, length = ids.shape
        inputs = self.embed(ids.T)
        if features:
            inputs = inputs + self.from_words(features[1]).transpose(0, 1)
        states = self._dropout(self.lstm(self._dropout(inputs))[0])
        forwards, backwards = states.chunk(2, dim=2)
        edge = torch.zeros(1, count, self.recipe.state_dim)
        posts = torch.cat([torch.cat([edge, forwards]), torch.cat([backwards, edge])], dim=2)
        posts = torch.cat(self.fenceposts(posts).chunk(2, dim=2))
        picker, widths = _span_layout(length)
        hidden = (picker @ posts.flatten(1)).view(len(picker), count, -1)
        hidden += self.widths[widths][:, None]
        if features:
            hidden += self.from_spans(features[0]).transpose(0, 1)
        return hidden.relu_()

    def _dropout(self, inputs: Tensor) -> Tensor:
        return functional.dropout(inputs, self.recipe.dropout, self.training)

    def loss(self, ids: Tensor, targets: Tensor, *features: Tensor) -> Tensor:
        """Summed over spans: whether each is a phrase, and each phrase's label."""
        forgotten = torch.rand(ids.shape) < self.words.forgetting[ids]
        hidden = self(torch.where(forgotten, self.words.classes[ids], ids), *features).flatten(0, 1)
        targets = targets.T.flatten().long()
        return phrase_loss(self.phrase, self.label, hidden, targets)

    @torch.no_grad()
    def score(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        """As a `Scorer`; fastest if the sentences are sorted by length."""
        offsets = chart_offsets(lengths)
        layer = torch.empty(offsets[-1], self.recipe.span_dim)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            batch = [sentences[row] for row in rows.tolist()]
            cells = offsets[rows] + np.arange(cell(0, length + 1))[:, None]
            layer[torch.from_numpy(cells)] = self(self.encode(batch), *self.features(batch))
        return Scores(
            self.phrase(layer)[:, 0].numpy(),
            lambda places: self.label(layer[places[:, 0].copy()]).detach().numpy(),
        )

    @torch.no_grad()
    def to_arrays(self) -> Arrays:
        """Those of a `RecurrentScorer`, for one layer without grammars."""

        def both(name: str) -> Tensor:
            return torch.stack([getattr(self.lstm, f"{name}_l0{end}") for end in ("", "_reverse")])

        tensors = {
            "embeddings": self.embed(torch.arange(len(self.embeddings))),
            "input": both("weight_ih").transpose(1, 2),
            "recurrent": both("weight_hh").transpose(1, 2),
            "bias": both("bias_ih") + both("bias_hh"),
            "fenceposts": self.fenceposts.weight.T,
            "widths": self.widths,
            "output": torch.cat([self.phrase.weight, self.label.weight]).T,
            "output_bias": torch.cat([self.phrase.bias, self.label.bias]),
        }
        return {name: tensor.detach().numpy().copy() for name, tensor in tensors.items()}


def phrase_loss(phrase: nn.Module, label: nn.Module, hidden: Tensor, targets: Tensor) -> Tensor:
    """The summed loss of the output layers `phrase` and `label` on the span layer `hidden`.

    `hidden` is (spans, ·). `targets` (spans,) has each span's label, or -1 if it is no phrase.
    """
    phrases = (targets >= 0).nonzero()[:, 0]
    return functional.binary_cross_entropy_with_logits(
        phrase(hidden)[:, 0], (targets >= 0).float(), reduction="sum"
    ) + functional.cross_entropy(
        label(hidden.index_select(0, phrases)), targets[phrases], reduction="sum"
    )


@cache
def _span_layout(length: int) -> tuple[Tensor, Tensor]:
    """A matrix that adds each span's start and end, faster than indexing; and widths less 1."""
    left, right = torch.from_numpy(span_places(np.array([length]))).T
    eye = torch.eye(length + 1)
    return torch.cat([eye[left], eye[right]], dim=1), right - left - 1


def train(network: SpanNetwork, targets: Targets, name: str) -> None:
    """AdamW, with a learning rate that rises over the first 3% of the steps and then falls to 0."""
    recipe, offsets, groups = network.recipe, chart_offsets(targets.lengths), []
    for length in np.unique(targets.lengths):
        rows = np.flatnonzero(targets.lengths == length)
        sentences = [targets.tokens[row] for row in rows]
        labels = targets.labels[offsets[rows, None] + np.arange(cell(0, length + 1))]
        tensors = network.encode(sentences), torch.from_numpy(labels), *network.features(sentences)
        groups.append((tensors, min(len(rows), -(-len(rows) * length // recipe.batch_tokens))))

    steps = recipe.epochs * sum(count for _, count in groups)
    fused = {"fused": True} if "fused" in inspect.signature(torch.optim.AdamW).parameters else {}
    optimizer = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, (0.9, 0.98), weight_decay=0.05, **fused
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.03 * steps), 1 - step / steps)
    )
    network.train()
    torch.set_flush_denormal(True)  # a rare word's momentum decays into slow, subnormal numbers
    with tqdm(
        total=steps, desc=name, unit="batch", delay=2, mininterval=1, leave=False
    ) as progress:
        for _ in range(recipe.epochs):
            batches = [
                (tensors, rows)
                for tensors, count in groups
                for rows in torch.randperm(len(tensors[0])).tensor_split(int(count))
            ]
            for index in torch.randperm(len(batches)).tolist():
                tensors, rows = batches[index]
                optimizer.zero_grad(set_to_none=True)
                (network.loss(*(t[rows] for t in tensors)) / recipe.batch_tokens).backward()
                optimizer.step()
                schedule.step()
                progress.update()
    torch.set_flush_denormal(False)
    network.eval()
