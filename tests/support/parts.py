"""A PCFG of the kind that a user's config would name."""

import torch

from vgnsl_plugin.components import Pcfg, Tables


class ScalarPcfg(Pcfg):
    """One logit for each rule."""

    def __init__(self, words: int, nonterminals: int, spread: float = 1.0):
        super().__init__()
        self.children_ = torch.nn.Parameter(
            spread * torch.randn(nonterminals + words, 2 * nonterminals)
        )
        self.root = torch.nn.Parameter(torch.zeros(nonterminals))

    def forward(self, words):
        rules, maps = self.children_.softmax(dim=0).tensor_split([len(self.root)])
        return Tables(rules, self.root.softmax(dim=0), maps[words], torch.zeros(len(words)))
