"""Matrix products that kernels can call.

`np.dot` won't do. In a kernel it needs SciPy, which the base install lacks. And it rounds a row
differently in batches of different sizes, whereas a sentence must parse the same in any batch.
"""

import math

import numpy as np

from vgnsl_plugin.kernels.compiling import inlined, kernel
from vgnsl_plugin.kernels.tiles import COLUMNS, ROWS, add_tile

_NORM = np.float32(32_000)  # two vectors of this norm have an inner product that fits 32 bits


class Linear:
    """`rows @ matrix + bias`, for `matrix` (inputs, outputs) and `bias` (outputs,).

    The result has further columns of zeros, up to a multiple of `COLUMNS`.

    With `quantised`, both factors are rounded to 16-bit integers, which x86 processors multiply
    twice as fast. A result is then off by about 1e-5 times the norms of its row and its column.
    That suits a network's layers, but not probabilities of very different sizes.
    """

    def __init__(
        self, matrix: np.ndarray, bias: np.ndarray | float = 0, quantised: bool = False
    ) -> None:
        self._inputs, self._quantised = len(matrix), quantised
        self._packed = pack(matrix, quantised)
        self._bias = np.zeros(len(self._packed) * COLUMNS, np.float32)
        self._bias[: matrix.shape[1]] = bias

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != self._inputs:
            raise ValueError(f"{rows.shape[1]} features meet weights for {self._inputs}")
        result = _aligned((len(rows), len(self._bias)), np.float32)
        rows = np.ascontiguousarray(rows, np.float32)
        _affine(result, quantise(rows) if self._quantised else rows, self._packed, self._bias)
        return result


def pack(matrix: np.ndarray, quantised: bool) -> np.ndarray:
    """(inputs, outputs) as strips of columns, (strips, ·, `COLUMNS`), padded with zeros."""
    columns = np.zeros((matrix.shape[1] + -matrix.shape[1] % COLUMNS, len(matrix)), np.float32)
    columns[: matrix.shape[1]] = matrix.T
    columns = quantise(columns) if quantised else columns
    packed = _aligned((len(columns) // COLUMNS, columns.shape[1], COLUMNS), columns.dtype)
    packed[:] = columns.reshape(len(packed), COLUMNS, -1).swapaxes(1, 2)
    return packed


def _aligned(shape: tuple[int, ...], kind: np.dtype | type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    room: np.ndarray = np.empty(math.prod(shape) + 16, kind)
    return room[-room.ctypes.data % 64 // 4 :][: len(room) - 16].reshape(shape)


@kernel
def quantise(rows: np.ndarray) -> np.ndarray:
    """Each row as 16-bit integers, two to an int32, and then the bits of its float32 scale."""
    quantised = np.zeros((len(rows), (rows.shape[1] + 1) // 2 + 1), np.int32)
    integers, scales = quantised.view(np.int16), quantised.view(np.float32)
    for row in range(len(rows)):
        squares = np.float32(1e-30)
        for i in range(rows.shape[1]):
            squares += rows[row, i] * rows[row, i]
        scales[row, -1] = np.sqrt(squares) / _NORM
    for row in range(len(rows)):
        factor = np.float32(1) / scales[row, -1]
        for i in range(rows.shape[1]):
            integers[row, i] = np.int32(np.rint(rows[row, i] * factor))
    return quantised


@inlined
def unit_scale(size: int) -> np.float32:
    """A scale with which any row of `size` values between -1 and 1 can be quantised."""
    return np.float32(np.sqrt(size) / _NORM)


@kernel
def _affine(target: np.ndarray, rows: np.ndarray, packed: np.ndarray, bias: np.ndarray) -> None:
    """`target[:] = rows @ matrix + bias`, in blocks of rows that stay in the processor's cache."""
    for first in range(0, len(rows), 8 * ROWS):
        block = target[first : first + 8 * ROWS]
        for row in range(len(block)):
            for i in range(len(bias)):
                block[row, i] = bias[i]
        add_product(block, rows[first : first + 8 * ROWS], packed)


@inlined
def add_product(target: np.ndarray, rows: np.ndarray, packed: np.ndarray) -> None:
    """`target += rows @ matrix`, for a `pack`ed matrix. Both factors are quantised, or neither."""
    for strip in range(len(packed)):
        for row in range(0, len(rows), ROWS):
            add_tile(target, rows, packed, row, strip)
