"""Matrix products that kernels can call.

`np.dot` won't do. In a kernel it needs SciPy, which the base install lacks. And it rounds a row
differently in batches of different sizes, whereas a sentence must parse the same in any batch.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vgnsl_plugin.kernels.compiling import kernel, set_scaled

_HAS_AVX512 = binding.get_host_cpu_features().get("avx512f")
ROWS, COLUMNS = 6, 64 if _HAS_AVX512 else 16
"""A tile of the result, which fits the vector registers. Its size doesn't change the rounding."""


def pack(matrix: np.ndarray) -> np.ndarray:
    """(..., inputs, outputs) as strips (..., strips, inputs, `COLUMNS`), padded with zeros."""
    padded = np.pad(matrix, [(0, 0)] * (matrix.ndim - 1) + [(0, -matrix.shape[-1] % COLUMNS)])
    strips = padded.reshape(*matrix.shape[:-1], -1, COLUMNS).swapaxes(-3, -2)
    packed = _aligned(strips.shape)
    packed[:] = strips
    return packed


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: len(room) - 16].reshape(shape)


class Linear:
    """`rows @ matrix + bias`, for `matrix` (inputs, outputs) and `bias` (outputs,).

    The result has further columns of zeros, up to a multiple of `COLUMNS`.
    """

    def __init__(self, matrix: np.ndarray, bias: np.ndarray | float = 0) -> None:
        self._packed = pack(matrix)
        self._bias = np.zeros(len(self._packed) * COLUMNS, np.float32)
        self._bias[: matrix.shape[1]] = bias

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != self._packed.shape[1]:
            raise ValueError(f"{rows.shape[1]} features meet weights for {self._packed.shape[1]}")
        result = _aligned((len(rows), len(self._bias)))
        _affine(result, np.ascontiguousarray(rows, np.float32), self._packed, self._bias)
        return result


@kernel
def _affine(target: np.ndarray, rows: np.ndarray, packed: np.ndarray, bias: np.ndarray) -> None:
    """`target[:] = rows @ matrix + bias`, in blocks of rows that stay in the processor's cache."""
    for first in range(0, len(rows), 8 * ROWS):
        block = target[first : first + 8 * ROWS]
        for row in range(len(block)):
            set_scaled(block[row], np.float32(1), bias)
        add_product(block, rows[first : first + 8 * ROWS], packed)


@kernel
def add_product(target: np.ndarray, rows: np.ndarray, packed: np.ndarray) -> None:
    """`target += rows @ matrix`, for a `pack`ed matrix. All three are C-contiguous float32."""
    for strip in range(len(packed)):
        for row in range(0, len(rows), ROWS):
            _add_tile(target, rows, packed, row, strip)


@intrinsic
def _add_tile(_: Any, target: Any, rows: Any, packed: Any, row: Any, strip: Any) -> Any:
    """Written as LLVM vectors, since the auto-vectoriser won't keep a tile in registers."""
    if any(a.layout != "C" or a.dtype != types.float32 for a in (target, rows, packed)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments)
        )
        first, part = arguments[3:]
        integer, vector = first.type, ir.VectorType(ir.FloatType(), COLUMNS)
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), COLUMNS), None)
        count, depth = cgutils.unpack_tuple(builder, left.shape)
        width = cgutils.unpack_tuple(builder, out.shape)[1]

        def address(array: Any, major: Any, stride: Any, minor: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(major, stride), minor)])

        def as_vector(pointer: Any) -> Any:
            return builder.bitcast(pointer, vector.as_pointer())

        # A short tile repeats its last row.
        last, column = builder.sub(count, integer(1)), builder.mul(part, integer(COLUMNS))
        indices = [builder.add(first, integer(i)) for i in range(ROWS)]
        indices = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in indices]
        places = [as_vector(address(out, i, width, column)) for i in indices]
        sums = [cgutils.alloca_once_value(builder, builder.load(p, align=4)) for p in places]
        with cgutils.for_range(builder, depth) as loop:
            place = address(right, column, depth, builder.mul(loop.index, integer(COLUMNS)))
            weights = builder.load(as_vector(place), align=4)
            for i, total in zip(indices, sums):
                scalar = builder.load(address(left, i, depth, loop.index))
                single = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                spread = builder.shuffle_vector(single, single, lanes)
                term = builder.fmul(spread, weights, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for place, total in zip(places, sums):
            builder.store(builder.load(total), place, align=4)

    return types.void(target, rows, packed, types.intp, types.intp), generate
