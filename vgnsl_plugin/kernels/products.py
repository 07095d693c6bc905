"""Matrix products between kernels, in float32 or bfloat16.

NumPy and Numba have no bfloat16, so a factor of that type is an int16 array of its bits. Kernels
write a factor's rows with `narrow`, and read a product's values with `widened`.
"""

import numpy as np
import torch

from vgnsl_plugin.kernels.compiling import inlined
from vgnsl_plugin.training.threads import Part, share, threaded

FACTOR_TYPES: dict[torch.dtype, type] = {torch.float32: np.float32, torch.bfloat16: np.int16}


class Product:
    """`left @ right`, on torch's threads. It can be set up while kernels still fill its factors."""

    def __init__(self, left: np.ndarray, right: np.ndarray) -> None:
        self._tensors = [torch.from_numpy(left), torch.from_numpy(right)]
        self._tensors.append(self._tensors[0].new_empty((len(left), right.shape[1])))
        self.result = self._tensors[2].numpy()
        if left.dtype == np.int16:
            self._tensors = [tensor.view(torch.bfloat16) for tensor in self._tensors]

    def compute(self) -> np.ndarray:
        left, right, result = self._tensors
        torch.mm(left, right, out=result)
        return self.result


def scaled(matrix: np.ndarray, scale: np.float32) -> torch.Tensor:
    """A product times `scale`, in float32."""
    result = np.empty(matrix.shape, np.float32)
    _widen_rows(matrix, scale, result)
    return torch.from_numpy(result)


@threaded
def narrow_rows(values: np.ndarray, factor: np.ndarray, part: Part) -> None:
    for row in share(len(values), part):
        narrow(factor[row], values[row])


@threaded
def _widen_rows(matrix: np.ndarray, scale: np.float32, result: np.ndarray, part: Part) -> None:
    for row in share(len(matrix), part):
        set_widened(result[row], scale, matrix[row])


@inlined
def narrow(factor: np.ndarray, values: np.ndarray) -> None:
    """Copy a row of float32 `values`, rounding to the nearest and ties to even, as torch does."""
    for i in range(len(factor)):
        if factor.itemsize == 2:
            bits = np.float32(values[i]).view(np.int32)
            factor[i] = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        else:
            factor[i] = values[i]


@inlined
def widened(row: np.ndarray, i: int) -> np.float32:
    if row.itemsize == 2:
        return np.int32(np.int32(row[i]) << 16).view(np.float32)
    return np.float32(row[i])


@inlined
def set_widened(target: np.ndarray, scale: np.float32, row: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = scale * widened(row, i)
