"""The authors' compound PCFG beside ours: the same weights in both, and then each trained alone.

Their model is imported from your checkout of harvardnlp/compound-pcfg. Their training script needs
a GPU and gold trees, so a loop with its settings stands in for it. Ours trains from its config.
Both read the same captions, without final punctuation, and the same 2,000 words.
"""

from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import torch
from authors_common import Comparison
from torch.nn import Sequential
from tqdm import tqdm

from vgnsl_plugin.systems.compound_pcfg.inside import log_likelihood
from vgnsl_plugin.systems.compound_pcfg.network import CompoundPcfgNetwork, kl_divergence
from vgnsl_plugin.systems.compound_pcfg.parser import CompoundPcfgParser
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import WordList
from vgnsl_plugin.trees.decoding import attach_on_top
from vgnsl_plugin.trees.tree import Tree

VITERBI_TREES = 200  # their decoder takes minutes for all 5,000
OUR_NAMES = {
    "root_emb": "root.0.embeddings",
    "nt_emb": "binary.embeddings",
    "t_emb": "emission.0.embeddings",
    "root_mlp.0": "root.0.affine",
    "vocab_mlp.0": "emission.0.affine",
    "rule_mlp": "binary.affine",
    "root_mlp": "root",
    "vocab_mlp": "emission",
    "lin1": "first",
    "lin2": "second",
    "enc_emb": "embedding",
    "enc_rnn": "encoder",
    "enc_params": "gaussian",
}


def our_name(name: str) -> str:
    for theirs, ours in OUR_NAMES.items():
        name = name.replace(theirs, ours)
    return name


def batches(words: WordList, captions: Sequence[Sequence[str]]) -> list[torch.Tensor]:
    """Four captions of one length each, (4, tokens), within the first epoch's limit of 30."""
    by_length = defaultdict(list)
    for tokens in captions:
        if 2 <= (length := body_length(tokens)) <= 30:
            by_length[length].append([words[token] for token in tokens[:length]])
    groups = (torch.tensor(group)[torch.randperm(len(group))] for group in by_length.values())
    return [batch for group in groups for batch in group.split(4)]


def train(model: Any, data: list[torch.Tensor], steps: int) -> None:
    for weight in model.parameters():
        if weight.dim() > 1:
            torch.nn.init.xavier_uniform_(weight)
    # Their emission network gets the same input for every word of a caption, so it runs just once.
    network = model.vocab_mlp
    network.forward = lambda x: Sequential.forward(network, x[:, :1]).expand(*x.shape[:3], -1)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3, (0.75, 0.999), fused=True)
    for index in tqdm(np.resize(torch.randperm(len(data)).numpy(), steps), mininterval=30):
        optimiser.zero_grad()
        sum(model(data[index])).mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 3)
        optimiser.step()
    del network.forward


def differences(theirs: Any, ours: CompoundPcfgNetwork, ids: torch.Tensor) -> list[float]:
    """The relative differences of the loss and of the whole gradient, with the same sample of z."""
    theirs.zero_grad(), ours.zero_grad()
    torch.manual_seed(0)
    their_loss = sum(theirs(ids)).mean()
    lengths = torch.full((len(ids),), ids.shape[1])
    torch.manual_seed(0)
    mean, log_variance = ours.posterior(ids, lengths)
    rules = ours.rules(ids, mean + torch.randn(mean.shape) * (log_variance / 2).exp())
    our_loss = (kl_divergence(mean, log_variance) - log_likelihood(rules, lengths)).mean()
    (their_loss + our_loss).backward()
    pairs = [(w.grad, ours.get_parameter(our_name(n)).grad) for n, w in theirs.named_parameters()]
    a, b = (torch.cat([gradient.flatten() for gradient in side]) for side in zip(*pairs))
    return [abs(our_loss / their_loss - 1).item(), ((a - b).norm() / a.norm()).item()]


@torch.no_grad()
def viterbi_tree(model: Any, words: WordList, tokens: Sequence[str]) -> Tree:
    length, spans = body_length(tokens), []
    if length > 1:
        ids = torch.tensor([[words[token] for token in tokens[:length]]])
        found = model(ids, argmax=True, use_mean=True)[3][0]
        spans = [(int(start), int(last) + 1) for start, last, _ in found]
    return Tree.from_spans(tokens, attach_on_top(length, len(tokens)) + spans)


def main() -> None:
    comparison = Comparison(__doc__, "compound_pcfg", steps=1000, overrides={})
    sentences = [tree.tokens for tree in comparison.gold]
    few, gaps = sentences[:VITERBI_TREES], []
    for seed in comparison.seeds:
        parser = comparison.train_ours(seed)
        words = parser.words
        torch.manual_seed(seed)
        data = batches(words, comparison.captions)
        theirs = import_module("models").CompPCFG(words.size, t_states=60, nt_states=30)
        with comparison.stored(theirs, seed) as is_new:
            if is_new:
                train(theirs, data, comparison.steps)
        network = CompoundPcfgNetwork(words.size, **parser.network.sizes)
        network.load_state_dict({our_name(n): w for n, w in theirs.state_dict().items()})
        gaps += [differences(theirs, network, data[n]) for n in range(0, len(data), 5000)]
        trees = CompoundPcfgParser(words.words, network).parse(sentences)
        comparison.add("ours", parser.parse(sentences))
        comparison.add("the authors'", trees)
        comparison.add(f"the authors', first {len(few)} trees", trees[: len(few)])
        comparison.add("the same, by their decoder", [viterbi_tree(theirs, words, s) for s in few])
    comparison.report()
    loss, gradient = np.max(gaps, axis=0)
    print(f"With their weights, over {len(gaps)} batches, the largest relative difference")
    print(f"of the loss is {loss:.1e}, and of the gradient {gradient:.1e}.")


if __name__ == "__main__":
    main()
