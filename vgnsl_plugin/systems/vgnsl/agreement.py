"""Whether the compiled kernels still compute what the readable code does.

The kernels hold their own copies of the scorer, `combine` and the hinge terms. So before they are
used, both steps run on made-up captions, and any edit or subclass shows as a difference.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy

import torch
from torch import Tensor

from vgnsl_plugin.systems.vgnsl.easy_first import EasyFirstParser, unit
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.steps import compiled_step, readable_step

_SHAPES = (128, 5), (3, 30)  # a full batch of short captions, and a few long ones
_WORDS = 50


def parser_agrees(parser: EasyFirstParser, dim: int) -> bool:
    """Whether the kernels give this parser's merges, when it is not training."""
    shapes = {name: tuple(weight.shape) for name, weight in parser.named_parameters()}
    size = shapes.get("hidden.bias", (0,))[0]
    papers = {"hidden.weight": (size, 2 * dim), "hidden.bias": (size,), "output.weight": (1, size)}
    if shapes != papers:
        return False
    return _agree(lambda: _compare(deepcopy(parser).eval(), None, dim, _SHAPES[1]), 1e-5)


def step_agrees(parser: EasyFirstParser, matcher: Matcher, dim: int) -> bool:
    """Whether they also give the whole training step, with its gradients."""
    parts = deepcopy(parser).train(), deepcopy(matcher).train()
    return _agree(
        lambda: (pair for shape in _SHAPES for pair in _compare(*parts, dim, shape)), 1e-3
    )


def _agree(results: Callable[[], Iterator[tuple[Tensor, Tensor]]], tolerance: float) -> bool:
    """Pass if any of three random trials agrees. Rounding can flip a borderline merge or hinge."""
    exact = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)  # whatever the user has set
    # Changed code may not take these inputs at all. If it is at fault, the first batch will say so.
    with exact, torch.random.fork_rng(devices=[]), torch.enable_grad(), suppress(Exception):
        torch.default_generator.manual_seed(0)
        for _ in range(3):
            if all((a - b).norm() <= tolerance * a.norm() for a, b in results()):
                return True
    return False


def _compare(
    parser: EasyFirstParser, matcher: Matcher | None, dim: int, shape: tuple[int, int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Pairs of a readable and a compiled result: without a `matcher`, only the merges' scores."""
    for weight in parser.parameters():  # large enough for every part of the scorer to matter
        weight.detach().normal_(std=0.3)
    ids, draws, words = torch.randint(1, _WORDS, shape), torch.rand(shape), torch.randn(_WORDS, dim)
    ids[1::2, -2:] = 0
    # Near their captions, or the concreteness of every phrase would be 0.
    images = unit(words[ids[:, :3]].sum(dim=1) + torch.randn(len(ids), dim))
    inputs = [words.requires_grad_(), images.requires_grad_(), *parser.parameters()]
    outcomes: list[list] = []
    for run in (readable_step, compiled_step):
        step = run(parser, matcher or Matcher(1, dim), words.__getitem__, ids, images, draws)
        outcomes.append([step.log_probabilities])
        if matcher:
            loss = step.matching.loss / len(ids) + step.log_probabilities.sum()
            trained = [x for x in (*inputs, *matcher.parameters()) if x.requires_grad]
            outcomes[-1] += [*step.matching]
            outcomes[-1] += torch.autograd.grad(loss, trained, materialize_grads=True)
    return zip(*outcomes)
