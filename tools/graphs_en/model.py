"""The network of `vgnsl_plugin.graphs.network` in torch, with its loss."""

import numpy as np
import torch
from batches import IGNORED, TOKENS, Batch, Vocabulary
from torch import Tensor, nn
from torch.nn import functional

from vgnsl_plugin.graphs.features import ROLES, SLOTS
from vgnsl_plugin.graphs.network import LENGTHS, LINKING
from vgnsl_plugin.meaning.analysis import Analysis

STATE, PAIR, SMALL = 80, 128, 32  # the sizes of an LSTM state, a pair's layer and the rest


class Model(nn.Module):
    """`words` (1 + words, ·) are the word embeddings to start from."""

    def __init__(self, a: Analysis, vocabulary: Vocabulary, words: np.ndarray) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.from_numpy(words).float())
        marks = 4 + len(a.parser.tags) + len(a.parser.relations)
        self.marks = nn.Parameter(torch.randn(marks, SMALL) / 4)
        self.paths = nn.Parameter(torch.zeros(1 + len(vocabulary.keys), PAIR))
        self.slots = nn.Parameter(torch.zeros(SLOTS, SMALL))
        inputs = a.states.shape[1] + words.shape[1] + SMALL
        self.lstm = nn.LSTM(inputs, STATE, batch_first=True, bidirectional=True)
        self.spans = nn.Linear(2 * STATE, 2 * LENGTHS)
        self.roles = nn.Linear(2 * STATE, (ROLES.max() + 1) * PAIR)
        self.product = nn.Linear(2 * STATE, 2 * PAIR)
        self.verbs = nn.Linear(2 * STATE, SMALL + PAIR)
        self.hidden = nn.Linear(PAIR, PAIR)
        self.kinds = nn.Linear(PAIR, 3)
        self.query = nn.Linear(PAIR, SMALL)
        self.endings = nn.Linear(PAIR + LINKING, len(vocabulary.endings))
        # An ending starts with a penalty for each of its words that the text lacks.
        linking = ["", *vocabulary.words][:LINKING]
        has = [[w in set(e.split()) - {"the"} for w in linking] for e in vocabulary.endings]
        with torch.no_grad():
            self.endings.weight[:, PAIR:] = 3 * torch.tensor(has)
            self.endings.bias -= 2 * torch.tensor(has).sum(1)

    def loss(self, batch: Batch) -> Tensor:
        """The summed cross-entropy of all decisions, for each token of a full batch."""
        words = functional.embedding(_forget(batch.features[..., 0], 0.08), self.words)
        marks = functional.embedding(batch.features[..., 1:], self.marks).sum(2)
        inputs = _dropout(torch.cat([batch.states, words, marks], 2), 0.25)
        states = _dropout(self.lstm(inputs)[0].flatten(0, 1), 0.2)
        loss = _entropy(self.spans(states).view(-1, LENGTHS), batch.spans.flatten())

        path, used = batch.slots[:, : len(ROLES)], batch.slots[:, : len(ROLES)] >= 0
        rows = path * (ROLES.max() + 1) + torch.from_numpy(ROLES)
        first = _sum_rows(self.roles(states).view(-1, PAIR), rows, used)
        first = first + _sum_rows(self.paths, batch.keys, _forget(batch.keys, 0.3) > 0)
        left, right = self.product(states).chunk(2, 1)
        first = torch.relu(
            first + left.index_select(0, path[:, 0]) * right.index_select(0, path[:, 1])
        )
        hidden = first + torch.relu(self.hidden(first))
        loss = loss + _entropy(self.kinds(hidden), batch.kinds)

        related = batch.verbs.any(1)
        hidden, slots, gold = (
            _dropout(hidden[related], 0.2),
            batch.slots[related],
            batch.verbs[related],
        )
        keys, shares = self.verbs(states).split([SMALL, PAIR], 1)
        keys = functional.embedding(slots.clamp(min=0), keys) + self.slots
        scores = (keys * self.query(hidden)[:, None]).sum(2)
        unusable = (slots < 0) | (slots == slots[:, :1]) | (slots == slots[:, 1:2])
        unusable[:, 0] = False
        scores = scores.masked_fill(unusable, -1e4).log_softmax(1)
        loss = loss - scores.masked_fill(~gold, -1e4).logsumexp(1).sum()
        slot = gold.int().argmax(1, keepdim=True)
        hidden = torch.relu(
            hidden + (slot > 0) * shares.index_select(0, slots.gather(1, slot)[:, 0])
        )
        ids = batch.features[..., 0].flatten()[slots] * (slots >= 0)
        seen = torch.zeros(len(ids), LINKING).scatter(1, ids * (ids < LINKING), 1.0)
        logits = self.endings(torch.cat([hidden, seen], 1))
        return (loss + _entropy(logits, batch.endings[related])) / TOKENS

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights under the names that `Network` reads."""
        weights = {name: value.numpy() for name, value in self.state_dict().items()}
        arrays = {name: weights[name] for name in ("words", "marks", "slots")}

        def both(name: str) -> np.ndarray:
            return np.stack([weights[f"lstm.{name}_l0{side}"].T for side in ("", "_reverse")])

        arrays |= {"input": np.hstack([*both("weight_ih")]), "recurrent": both("weight_hh")}
        arrays["input_bias"] = (both("bias_ih") + both("bias_hh")).ravel()
        for name in ["spans", "roles", "product", "verbs", "hidden", "kinds", "query", "endings"]:
            arrays |= {name: weights[f"{name}.weight"].T, f"{name}_bias": weights[f"{name}.bias"]}
        return arrays | {"paths": 0.7 * weights["paths"][1:]}  # no key is forgotten from now on


def _forget(ids: Tensor, share: float) -> Tensor:
    return ids * (torch.rand(ids.shape) > share)


def _dropout(values: Tensor, share: float) -> Tensor:
    """Uniform numbers are cheaper to draw on a CPU than the Bernoulli ones of torch's dropout."""
    return values * ((torch.rand(values.shape) > share) / (1 - share))


def _sum_rows(table: Tensor, rows: Tensor, used: Tensor) -> Tensor:
    counts = used.sum(1)
    return functional.embedding_bag(rows[used], table, counts.cumsum(0) - counts, mode="sum")


def _entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="sum")
