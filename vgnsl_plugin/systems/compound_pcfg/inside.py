"""The inside algorithm for a batch of sentences that each have a PCFG of their own.

With N nonterminals and T preterminals, the rules are S → A, A → B C and T → word. Only spans of
one word are preterminals, so a sentence of n words costs O(n³N² + n²N³ + nNT(N + T)).
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Rules(NamedTuple):
    """A grammar for each sentence. As children, nonterminals are numbered before preterminals."""

    root: Tensor  # Shape: (batch, N); probabilities
    binary: Tensor  # Shape: (batch, N, N + T, N + T); probabilities, by parent, left and right
    log_emission: Tensor  # Shape: (batch, tokens, T); of the sentence's own words


def log_likelihood(rules: Rules, lengths: Tensor, bonus: Tensor | None = None) -> Tensor:
    """log p(sentence), summed over all trees. Shape: (batch,). Every length is at least 2.

    `bonus` (batch, first word, last word) is added to a tree's log probability for each phrase.
    """
    return _inside(rules, lengths, bonus)[0]


def span_marginals(
    rules: Rules, lengths: Tensor, bonus: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """`log_likelihood`, and the posterior of each labelled span. Shape: (batch, spans, N).

    Spans are in the order of `span_bounds`, and those beyond a sentence's end get 0. The outside
    pass is the gradient of the inside pass; it is itself differentiable if the rules are.
    """
    learning = torch.is_grad_enabled() and any(part.requires_grad for part in rules)
    if not learning:
        root, binary, log_emission = (part.detach() for part in rules)
        rules = Rules(root, binary, log_emission.requires_grad_())
    with torch.enable_grad():
        total, chart = _inside(rules, lengths, bonus)
        outside = torch.autograd.grad(total.sum(), chart, create_graph=learning)
    marginals = torch.cat(chart, 1) * torch.cat(outside, 1)
    return (total, marginals) if learning else (total.detach(), marginals.detach())


def span_bounds(tokens: int) -> tuple[Tensor, Tensor]:
    """The starts and ends of all spans of two words or more, by width and then by start."""
    shorter, start = torch.triu_indices(tokens - 1, tokens - 1)
    start = start - shorter
    return start, start + shorter + 2


def _inside(rules: Rules, lengths: Tensor, bonus: Tensor | None) -> tuple[Tensor, list[Tensor]]:
    """The log-likelihood, and for each width from 2 the inside scores (batch, starts, N).

    Scores are probabilities, so that sums over symbols are matrix products. Against underflow,
    each span's are divided by their maximum, whose logarithm is kept in `scales`.
    """
    # Half precision has too little range for the products of rule probabilities.
    with torch.autocast(lengths.device.type, enabled=False):
        size, tokens = rules.root.shape[1], rules.log_emission.shape[1]
        sizes = [size, rules.log_emission.shape[2]]
        scales = {1: rules.log_emission.detach().amax(2)}
        words = (rules.log_emission - scales[1][..., None]).exp()

        # Sum out a preterminal child once a word. Shapes: (batch, tokens, parent, other child)
        phrase_left, word_left = rules.binary.split(sizes, 2)
        phrase_phrase, phrase_word = phrase_left.split(sizes, 3)
        before = torch.einsum("bit,batc->biac", words, word_left)
        before_phrase, before_word = before.split(sizes, 3)
        after_phrase = torch.einsum("bit,bact->biac", words, phrase_word)
        phrase_phrase = phrase_phrase.flatten(2).transpose(1, 2)  # Shape: (batch, N * N, parent)

        chart: dict[int, Tensor] = {}
        for width in range(2, tokens + 1):
            count = tokens - width + 1
            # Shape: (batch, starts, splits), by the left child's width
            splits = [scales[k][:, :count] + scales[width - k][:, k:] for k in range(1, width)]
            scale = (by_split := torch.stack(splits, 2)).amax(2)
            weights = (by_split - scale[..., None]).exp()
            if width == 2:
                scores = _apply(before_word[:, :-1], words[:, 1:])
            else:
                shorter = chart[width - 1]
                scores = _apply(before_phrase[:, :count], shorter[:, 1:] * weights[..., :1])
                scores += _apply(after_phrase[:, -count:], shorter[:, :-1] * weights[..., -1:])
            if middle := range(2, width - 1):
                left = torch.stack([chart[k][:, :count] for k in middle], 3)
                right = torch.stack([chart[width - k][:, k:] for k in middle], 2)
                pairs = left @ (right * weights[..., 1:-1, None])  # Shape: (batch, starts, N, N)
                scores = torch.baddbmm(scores, pairs.flatten(2), phrase_phrase)
            peak = scores.detach().amax(2).clamp(min=torch.finfo(scores.dtype).tiny)
            chart[width], scales[width] = scores / peak[..., None], scale + peak.log()
            if bonus is not None:
                scales[width] += bonus.diagonal(width - 1, 1, 2)

        whole = torch.arange(len(lengths), device=lengths.device), lengths - 2
        top = torch.stack([scores[:, 0] for scores in chart.values()], 1)[whole]
        top_scale = torch.stack([scales[width][:, 0] for width in chart], 1)[whole]
        return (top * rules.root).sum(1).log() + top_scale, list(chart.values())


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    """A matrix-vector product for each span: (..., parent, child) by (..., child)."""
    return (matrices * vectors[..., None, :]).sum(-1)
