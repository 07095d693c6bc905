"""The two ways to parse a batch and match it with its images: readable, and compiled.

Both take `embed`, from ids to word vectors; `ids`, (batch, tokens), with markers and padding; the
matcher's `images`; and `draws` as for `EasyFirstParser.forward`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vgnsl_plugin.systems.vgnsl.bottleneck import BottleneckParser
from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser
from vgnsl_plugin.systems.vgnsl.matcher import Matcher, Matching
from vgnsl_plugin.systems.vgnsl.matching_kernel import LEFT_CHILD, RIGHT_CHILD, match_trees
from vgnsl_plugin.systems.vgnsl.tree_kernels import backpropagate, sample_trees
from vgnsl_plugin.text.words import PADDING


class Step(NamedTuple):
    """A batch's merges, as in a `Derivation`, and how well they match the images."""

    positions: Tensor
    log_probabilities: Tensor
    matching: Matching


def readable_step(
    parser: EasyFirstParser,
    matcher: Matcher,
    embed: Callable[[Tensor], Tensor],
    ids: Tensor,
    images: Tensor,
    draws: Tensor | None,
) -> Step:
    """The definition, in plain torch. It serves any parser, matcher and device."""
    words, lengths = embed(ids), (ids != PADDING).sum(dim=1)
    derivation = parser(words, lengths, draws)
    matching = matcher.match(derivation, lengths, images)
    matching = matching._replace(loss=matching.loss + matcher.word_loss(ids, words, images))
    return Step(derivation.positions, derivation.log_probabilities, matching)


def compiled_step(
    parser: Any,
    matcher: Matcher,
    embed: Callable[[Tensor], Tensor],
    ids: Tensor,
    images: Tensor,
    draws: Tensor | None,
    dtype: torch.dtype = torch.float32,
) -> Step:
    """The same on a CPU, for the paper's matcher and an `MlpParser` or a `BottleneckParser`.

    Matrix products are in `dtype`.
    """
    distinct, tokens = np.unique(ids.numpy(), return_inverse=True)
    tokens, lengths = tokens.reshape(ids.shape), (ids.numpy() != PADDING).sum(axis=1)
    words, chosen = embed(torch.from_numpy(distinct)), None
    if images.shape != (len(ids), words.size(1)):  # kernels check no bounds
        raise ValueError(f"{len(ids)} captions can't have image vectors of shape {images.shape}")
    if isinstance(parser, BottleneckParser):  # it chooses in torch, and the kernels follow it
        chosen, draws = parser.choose(parser.tag(words)[tokens], torch.from_numpy(lengths), draws)
        weights = torch.zeros(1, 2 * words.size(1)), torch.zeros(1), torch.zeros(1, 1)
    else:
        weights = parser.hidden.weight, parser.hidden.bias, parser.output.weight
    draws = torch.full(ids.shape, -1.0) if draws is None else draws.float()
    batch = tokens, lengths, draws.numpy()
    outputs = _Kernels.apply(batch, matcher.margin, dtype, words, images, *weights)
    return Step(outputs[0], outputs[1] if chosen is None else chosen, Matching(*outputs[2:]))


def _factor(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """For bfloat16, pad the row count to a multiple of 16, so oneDNN compiles for fewer shapes."""
    if dtype == torch.float32:
        return matrix
    factor = torch.empty(len(matrix) + -len(matrix) % 16, matrix.size(1), dtype=dtype)
    factor[: len(matrix)], factor[len(matrix) :] = matrix, 0
    return factor


class _Kernels(torch.autograd.Function):
    """Fills the table of `tree_kernels` by one matrix product, and runs the kernels on it."""

    @staticmethod
    def forward(ctx: Any, batch: tuple, margin: float, dtype: torch.dtype, *inputs: Tensor) -> Any:
        words, images, hidden, bias, output = inputs
        (size, dim), (tokens, lengths, _) = words.shape, batch
        left, right = _factor(words, dtype), torch.cat([*hidden.chunk(2, dim=1), images]).to(dtype)
        table = torch.empty(size + tokens.shape[1], dim + len(right))
        table[:size, :dim], table[:size, dim:] = words, (left @ right.T)[:size]

        arrays = table.numpy(), (bias.detach().numpy(), output.detach().numpy()[0])
        positions, log_probabilities, cosines, nodes, record = sample_trees(*arrays, *batch)
        abstract, concrete, d_cosines = match_trees(cosines, nodes, lengths, np.float32(margin))
        ctx.saved = left, right, (*arrays, lengths, record), d_cosines
        matching = abstract.sum(), concrete, abstract[RIGHT_CHILD], abstract[LEFT_CHILD]
        outputs = tuple(map(torch.as_tensor, (positions, log_probabilities, *matching)))
        ctx.mark_non_differentiable(outputs[0], *outputs[3:])
        return outputs

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple:  # type: ignore[override]
        (left, right, trees, d_cosines), (_, d_choices, d_loss, *_) = ctx.saved, d_outputs
        gradients = backpropagate(*trees, d_choices.contiguous().numpy(), d_cosines, d_loss.item())
        d_table, d_bias, d_output = map(torch.from_numpy, gradients)
        size, dim, hidden = len(d_table), left.size(1), len(d_bias)
        d_products = _factor(d_table[:, dim:], left.dtype)
        d_words = (d_products @ right)[:size].float().add_(d_table[:, :dim])
        d_right = (d_products.T @ left).float()
        d_hidden = torch.cat([d_right[:hidden], d_right[hidden : 2 * hidden]], dim=1)
        return None, None, None, d_words, d_right[2 * hidden :], d_hidden, d_bias, d_output[None]
