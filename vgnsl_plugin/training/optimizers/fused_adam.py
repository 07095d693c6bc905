"""Adam with gradient clipping, fused."""

import math
from functools import partial
from typing import Any, Dict, List, Optional, Tuple

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.training.optimizers import Optimizer, make_parameter_groups
from torch import Tensor

from vgnsl_plugin.training.optimizers.adam_kernel import adam_step, catch_up
from vgnsl_plugin.training.settings import check_positive, check_range


@Optimizer.register("fused_adam")
class FusedAdam(Optimizer, torch.optim.Adam):
    """The same steps as `clip_grad_norm_` to `max_grad_norm`, followed by `torch.optim.Adam`.

    On a CPU it takes one pass over the weights, and accepts sparse gradients, which it treats as
    dense ones: rows without a gradient still move by their momentum. With `lazy`, such a
    row of a word embedding takes those steps together, just before it is next read.
    """

    def __init__(
        self,
        model_parameters: List[Tuple[str, torch.nn.Parameter]],
        parameter_groups: Optional[List[Tuple[List[str], Dict[str, Any]]]] = None,
        lr: float = 1e-3,
        betas: Tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        max_grad_norm: Optional[float] = None,
        weight_decay: float = 0.0,
        lazy: bool = False,
    ) -> None:
        check_positive(lr=lr, max_grad_norm=max_grad_norm)
        check_range(0, eps=eps, weight_decay=weight_decay)
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ConfigurationError(f"betas must be two numbers from 0 to below 1, not {betas}")
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr, (float(betas[0]), float(betas[1])), eps, weight_decay)
        self.max_grad_norm, self.lazy = max_grad_norm, lazy
        self._deferred: dict[Tensor, np.ndarray] = {}
        self._epsilons: dict[Tensor, np.float32] = {}

    def use_sparse_gradients(self, model: torch.nn.Module, may_defer: bool = True) -> None:
        """Have the model's word embeddings give sparse gradients, if the kernel takes the steps."""
        modules: list[Any] = list(model.modules()) if self._suits_kernel() else []
        for module in modules:
            if getattr(module, "allows_sparse_gradients", False):
                module.sparse = True
                if self.lazy and may_defer:
                    self._deferred[module.weight] = np.tile([1.0, 1, 0], (len(module.weight), 1))
                    module.before_reading = partial(self._catch_up, module.weight)

    def state_dict(self) -> Dict[str, Any]:
        for parameter in self._deferred:
            self._catch_up(parameter)
        return super().state_dict()

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        work = [(g, p) for g in self.param_groups for p in g["params"] if p.grad is not None]
        if not self._suits_kernel():
            if self.max_grad_norm is not None:
                torch.nn.utils.clip_grad_norm_([p for _, p in work], self.max_grad_norm)
            super().step()
            return
        gradients, scale = [_gradient_rows(parameter.grad) for _, parameter in work], 1.0
        if self.max_grad_norm is not None:
            norm = math.sqrt(sum(float(g.view(-1) @ g.view(-1)) for g, _ in gradients))
            scale = min(1.0, self.max_grad_norm / (norm + 1e-6))
        for (group, parameter), (values, rows) in zip(work, gradients):
            if not (state := self.state[parameter]):
                state["step"] = torch.tensor(0.0)
                state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(parameter) for _ in "mv")
            steps, (beta1, beta2) = state["step"].add_(1).item(), group["betas"]
            correction = math.sqrt(1 - beta2**steps)
            step_size, epsilon = group["lr"] / (1 - beta1**steps), group["eps"] * correction
            numbers = scale, 1 - beta1, 1 - beta2, step_size * correction, epsilon
            constants = tuple(map(np.float32, numbers))
            if parameter in self._deferred:
                self._epsilons[parameter] = constants[-1]
                self._catch_up(parameter, rows)  # a regulariser reads rows behind our back
            deferred = self._deferred.get(parameter, np.empty((0, 3)))
            adam_step(self._arrays(parameter), values.numpy(), rows, constants, deferred)

    def _catch_up(self, parameter: Tensor, rows: Optional[np.ndarray] = None) -> None:
        if parameter in self._epsilons:
            deferred = self._deferred[parameter]
            rows = np.arange(len(parameter)) if rows is None else rows
            if len(behind := rows[deferred[rows, 0] < 1]):
                catch_up(self._arrays(parameter), behind, deferred, self._epsilons[parameter])

    def _arrays(self, parameter: Tensor) -> tuple[np.ndarray, ...]:
        state, shape = self.state[parameter], (_row_count(parameter), -1)
        tensors = parameter.detach(), state["exp_avg"], state["exp_avg_sq"]
        return tuple(tensor.numpy().reshape(shape) for tensor in tensors)

    def _suits_kernel(self) -> bool:
        return all(
            p.is_cpu and p.dtype == torch.float32 and p.is_contiguous() and not g["weight_decay"]
            for g in self.param_groups
            for p in g["params"]
        )


def _row_count(tensor: Tensor) -> int:
    return tensor.size(0) if tensor.dim() > 1 else 1


def _gradient_rows(gradient: Tensor) -> tuple[Tensor, np.ndarray]:
    """The rows that have a gradient, as a matrix, and their ascending indices."""
    if not gradient.is_sparse:
        return gradient.contiguous().view(_row_count(gradient), -1), np.arange(_row_count(gradient))
    rows = gradient._indices().numpy()[0]
    if (rows[1:] <= rows[:-1]).any():
        return _gradient_rows(gradient.coalesce())
    return gradient._values().contiguous(), rows
