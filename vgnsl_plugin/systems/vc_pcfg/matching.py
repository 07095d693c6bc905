"""VC-PCFG's image-text matching: span vectors, and their hinge loss expected under the grammar."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from vgnsl_plugin.systems.compound_pcfg.inside import span_bounds
from vgnsl_plugin.systems.compound_pcfg.network import Lstm, initialise
from vgnsl_plugin.text.words import PADDING


class SpanEncoder(nn.Module):
    """A BiLSTM over each span alone, mean-pooled, with an affine map for each nonterminal."""

    def __init__(self, size: int, dim: int, nonterminals: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(size, dim)
        self.rightward, self.leftward = (Lstm(dim, dim, batch_first=True) for _ in range(2))
        self.by_label = nn.Linear(2 * dim, nonterminals * dim)
        initialise(self)

    def forward(self, ids: Tensor, count: int) -> Tensor:
        """Unit vectors of the first `count` of `span_bounds`. Shape: (batch, count, N, dim)."""
        start, end = (bound[:count] for bound in span_bounds(ids.shape[1]))
        last = end - start - 1
        words = self.embedding(ids) * (ids != PADDING)[..., None]
        widest = int(last[-1]) + 1
        rightward = _running_means(self.rightward, words, widest)[:, start, last]
        leftward = _running_means(self.leftward, words.flip(1), widest)[:, ids.shape[1] - end, last]
        vectors = self.by_label(torch.cat([rightward, leftward], 2))
        return normalize(vectors.unflatten(2, (-1, words.shape[2])), dim=3, eps=1e-6)


def _running_means(lstm: nn.Module, words: Tensor, widest: int) -> Tensor:
    """Mean states by span, (batch, start, width - 1, dim). Spans with one start share one run."""
    windows = pad(words, (0, 0, 0, widest - 2)).unfold(1, widest, 1).transpose(2, 3)
    states = lstm(windows.flatten(0, 1))[0].unflatten(0, windows.shape[:2])
    return states.cumsum(2) / torch.arange(1, widest + 1, device=words.device)[:, None]


def expected_matching_loss(
    spans: Tensor, marginals: Tensor, images: Tensor, margin: float
) -> Tensor:
    """Each caption's hinge losses, summed over its spans by their marginals. Shape: (batch,).

    `spans` is (batch, spans, N, dim), `marginals` (batch, spans, N) and `images` (batch, dim).
    Negatives are the other images, and the other captions' spans at the same position.
    """
    # The released code mixes labels by a softmax of their marginals, not by p(label | span).
    vectors = normalize((marginals.softmax(2)[..., None] * spans).sum(2), dim=2, eps=1e-6)
    similarity = vectors.transpose(0, 1) @ images.t()  # Shape: (spans, caption, image)
    own = similarity.diagonal(dim1=1, dim2=2)[..., None]
    hinges = (margin + similarity - own).relu() + (margin + similarity.transpose(1, 2) - own).relu()
    others = 1 - torch.eye(len(images), device=images.device)
    return ((hinges * others).mean(2).t() * marginals.sum(2)).sum(1)
