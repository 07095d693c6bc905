"""The authors' PRPN beside ours, each trained alone on the same captions, one caption at a time.

Their model is imported from your checkout of yikangshen/PRPN. Their training script needs Python 2
and gold trees, so a loop with its settings stands in for it. Both models have one layer of 128
units and the same 2,000 words, and both are decoded by the VG-NSL paper's Algorithm 1.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import torch
from authors_common import Comparison
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from tqdm import trange

from vgnsl_plugin.text.words import WordList
from vgnsl_plugin.trees.decoding import from_distances
from vgnsl_plugin.trees.tree import Tree

WIDTH, RATE, BATCH = 128, 2e-3, 64


def marked(words: WordList, captions: Sequence[Sequence[str]]) -> torch.Tensor:
    """Ids between a start and an end marker, padded with 0. Shape: (tokens, captions)."""
    rows = ([words.size, *(words[t] for t in tokens), words.size + 1] for tokens in captions)
    return pad_sequence(list(map(torch.tensor, rows)))


def train(model: Any, words: WordList, captions: Sequence[Sequence[str]], steps: int) -> None:
    optimiser = torch.optim.Adam(model.parameters(), RATE, (0.0, 0.999), 1e-9, 1e-6, fused=True)
    batches = torch.randperm(len(captions)).split(BATCH)
    for step in trange(steps, mininterval=30):
        ids = marked(words, [captions[n] for n in batches[step % len(batches)]])
        logits, _ = model(ids, model.init_hidden(ids.shape[1]))
        optimiser.zero_grad()
        cross_entropy(logits[:-1].flatten(0, 1), ids[1:].flatten(), ignore_index=0).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()


@torch.no_grad()
def parse(model: Any, words: WordList, sentences: Sequence[Sequence[str]]) -> list[Tree]:
    model.eval()
    trees = []
    for start in range(0, len(sentences), BATCH):
        ids = marked(words, batch := sentences[start : start + BATCH])
        distances = model.parser(model.encoder(ids), model.parser.init_hidden(len(batch)))[1]
        for tokens, row in zip(batch, distances.tolist()):
            trees.append(Tree.from_spans(tokens, from_distances(row[2 : len(tokens) + 1])))
    return trees


def main() -> None:
    small = {"model.embedding_dim": WIDTH, "model.layers": 1, "trainer.optimizer.lr": RATE}
    comparison = Comparison(__doc__, "prpn", steps=500, overrides=small)
    sentences = [tree.tokens for tree in comparison.gold]
    # Their cell relies on an early torch, whose base class took no arguments and exported `torch`.
    torch.nn.modules.rnn.RNNCellBase = torch.nn.Module  # type: ignore[misc, assignment]
    vars(import_module("LSTMCell"))["torch"] = torch
    for seed in comparison.seeds:
        parser = comparison.train_ours(seed)
        torch.manual_seed(seed)
        sizes = parser.words.size + 2, WIDTH, WIDTH, 1
        theirs = import_module("model_PRPN").PRPN(
            *sizes, 15, 5, 0.1, 0.2, 0.2, 0, tie_weights=True, hard=True, res=0
        )
        with comparison.stored(theirs, seed) as is_new:
            if is_new:
                train(theirs, parser.words, comparison.captions, comparison.steps)
        comparison.add("ours", parser.parse(sentences))
        comparison.add("the authors'", parse(theirs, parser.words, sentences))
    comparison.report()


if __name__ == "__main__":
    main()
