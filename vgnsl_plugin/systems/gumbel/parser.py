"""A trained Gumbel tree-LSTM."""

from collections.abc import Sequence

import torch

from vgnsl_plugin.parsers.neural import NeuralParser
from vgnsl_plugin.systems.gumbel.network import GumbelTreeLstm
from vgnsl_plugin.trees import decoding
from vgnsl_plugin.trees.tree import Tree


class GumbelParser(NeuralParser):
    """Merges the pair of neighbours whose parent scores highest, until one node is left."""

    kind = "gumbel"
    network_class = GumbelTreeLstm

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        return self.parse_with_vectors(sentences)[0]

    def parse_with_vectors(
        self, sentences: Sequence[Sequence[str]]
    ) -> tuple[list[Tree], torch.Tensor]:
        """The trees, and the hidden state at each one's root, of shape (sentences, width)."""
        trees = [Tree(tokens, []) for tokens in sentences]
        roots = torch.empty(len(sentences), self.network.width)
        for places, ids, lengths in self.batches(sentences):
            vectors, merges = self.network(ids, lengths)
            roots[places] = vectors.to(roots)
            for place, row, length in zip(places, merges.tolist(), lengths.tolist()):
                trees[place].spans = decoding.from_merges(row[: max(length - 1, 0)][::-1])
        return trees, roots
