"""The bridge from compiled kernels to torch's autograd."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class KnownGradients(torch.autograd.Function):
    """Joins a value that kernels have computed from `inputs` to torch's graph.

    `gradients` takes the value's gradient, and returns a new tensor for each input.
    """

    @staticmethod
    def forward(
        ctx: Any, value: Tensor, gradients: Callable[[Tensor], Any], *inputs: Tensor
    ) -> Tensor:
        ctx.gradients = gradients
        return value.detach()

    @staticmethod
    def backward(ctx: Any, d_value: Tensor) -> tuple:  # type: ignore[override]
        return None, None, *ctx.gradients(d_value)
