"""Adam with gradient clipping, fused."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Dict, List, Optional, Tuple

import numpy as np
import torch
from allennlp.training.optimizers import Optimizer, make_parameter_groups
from more_itertools import grouper

from vgnsl_plugin.training.optimizers.adam_kernel import adam_steps, add_squares, catch_up
from vgnsl_plugin.training.threads import thread_count

_GROUP = 6  # parameters a call; VG-NSL has this many
_NOT_DEFERRED = np.empty((0, 3))
_NO_UPDATE = (
    *np.empty((4, 0, 1), np.float32),
    np.empty(0, np.int64),
    np.zeros(5, np.float32),
    _NOT_DEFERRED,
)


@Optimizer.register("fused_adam")
class FusedAdam(Optimizer, torch.optim.Adam):
    """The same steps as `clip_grad_norm_` followed by `torch.optim.Adam`.

    On a CPU it takes one pass over the weights, and accepts sparse gradients, which it treats as
    dense ones: rows without a gradient still move by their momentum. With `lazy`, such a
    row of a word embedding takes those steps together, just before it is next read.
    """

    meanwhile: Optional[Callable[[], None]] = None
    """Work for the calling thread while the others begin a step, as in `threaded.running`."""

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
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr, (float(betas[0]), float(betas[1])), eps, weight_decay)
        self.max_grad_norm, self.lazy = max_grad_norm, lazy
        self._deferred: dict[torch.Tensor, np.ndarray] = {}
        self._epsilons: dict[torch.Tensor, np.float32] = {}
        self._views: dict[torch.Tensor, tuple[list[int], list[np.ndarray]]] = {}

    def defer(self, parameter: torch.Tensor) -> None:
        """From now on, whoever reads the parameter must call `catch_up` first."""
        self._deferred[parameter] = np.tile([1.0, 1.0, 0.0], (len(parameter), 1))

    def catch_up(self, parameter: torch.Tensor, rows: Optional[np.ndarray] = None) -> None:
        """Bring these distinct rows, or all, up to date."""
        if parameter in self._epsilons:
            rows = np.arange(len(parameter)) if rows is None else rows
            arrays = *self._arrays(parameter)[1:], self._deferred[parameter]
            catch_up(*arrays, rows, self._epsilons[parameter])

    def state_dict(self) -> Dict[str, Any]:
        for parameter in self._deferred:
            self.catch_up(parameter)
        return super().state_dict()

    def _arrays(self, parameter: torch.Tensor) -> list[np.ndarray]:
        """Views of the step count, the weights and the two moments, kept until a tensor moves."""
        state = self.state[parameter]
        if not state:
            state["step"] = torch.tensor(0.0)
            state["exp_avg"] = torch.zeros_like(parameter)
            state["exp_avg_sq"] = torch.zeros_like(parameter)
        tensors = state["step"], parameter, state["exp_avg"], state["exp_avg_sq"]
        addresses = [tensor.data_ptr() for tensor in tensors]
        known, views = self._views.get(parameter, (None, []))
        if known != addresses:
            views = [_as_matrix(tensor.detach()) for tensor in tensors]
            self._views[parameter] = addresses, views
        return views

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.grad = None

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        work = [(g, p) for g in self.param_groups for p in g["params"] if p.grad is not None]
        if not all(_suits_kernel(group, parameter) for group, parameter in work):
            if self.max_grad_norm is not None:
                torch.nn.utils.clip_grad_norm_([p for _, p in work], self.max_grad_norm)
            super().step()
            return

        gradients = [_gradient_rows(parameter.grad) for _, parameter in work]
        scale = 1.0
        if self.max_grad_norm is not None:
            totals = np.zeros(thread_count())
            for matrices in _groups([values for values, _ in gradients], _NO_UPDATE[0]):
                add_squares(matrices, totals)
            norm = math.sqrt(totals.sum())
            scale = min(1.0, self.max_grad_norm / (norm + 1e-6))
        updates = [self._update(*pair, *gradient, scale) for pair, gradient in zip(work, gradients)]
        for some in _groups(updates, _NO_UPDATE):
            with adam_steps.running(some):
                if self.meanwhile:
                    self.meanwhile()

    def _update(
        self,
        group: dict,
        parameter: torch.Tensor,
        values: np.ndarray,
        rows: np.ndarray,
        scale: float,
    ) -> tuple[np.ndarray, ...]:
        """Count a step, and return what `adam_steps` needs to take it."""
        count, *matrices = self._arrays(parameter)
        count[0] = steps = count.item() + 1
        beta1, beta2 = group["betas"]
        correction = math.sqrt(1 - beta2**steps)
        step_size = group["lr"] * correction / (1 - beta1**steps)
        constants = (scale, 1 - beta1, 1 - beta2, step_size, group["eps"] * correction)
        deferred = self._deferred.get(parameter, _NOT_DEFERRED)
        if len(deferred):
            self._epsilons[parameter] = np.float32(constants[-1])
            if deferred[rows, 0].min(initial=1) < 1:  # a regulariser reads every row
                self.catch_up(parameter, rows)
        return *matrices, values, rows, np.array(constants, np.float32), deferred


def use_sparse_gradients(model: torch.nn.Module, optimizer: Optimizer, lazy: bool = True) -> None:
    """Only the compiled step accepts them, so it must apply to every parameter."""
    groups = optimizer.param_groups
    if isinstance(optimizer, FusedAdam) and all(
        _suits_kernel(g, p) for g in groups for p in g["params"]
    ):
        modules: list[Any] = list(model.modules())
        for module in modules:
            if getattr(module, "allows_sparse_gradients", False):
                module.sparse = True
                if lazy and optimizer.lazy:
                    optimizer.defer(module.weight)
                    module.before_reading = partial(optimizer.catch_up, module.weight)


def _suits_kernel(group: dict[str, Any], parameter: torch.Tensor) -> bool:
    return (
        parameter.device.type == "cpu"
        and parameter.dtype == torch.float32
        and parameter.is_contiguous()
        and not group["weight_decay"]
    )


def _gradient_rows(gradient: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    if gradient.is_sparse:
        rows = gradient._indices().numpy()[0]
        if (rows[1:] <= rows[:-1]).any():
            return _gradient_rows(gradient.coalesce())
        return gradient._values().contiguous().numpy(), rows
    values = _as_matrix(gradient.contiguous())
    return values, np.arange(len(values))


def _as_matrix(tensor: torch.Tensor) -> np.ndarray:
    array = tensor.numpy()
    return array.reshape(len(array) if array.ndim > 1 else 1, -1)


def _groups(items: list, filler: Any) -> Iterator[tuple]:
    """Tuples of one length, since a kernel is compiled anew for each length."""
    return grouper(items, _GROUP, fillvalue=filler)
