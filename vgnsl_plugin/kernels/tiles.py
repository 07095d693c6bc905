"""The innermost loop of a matrix product, written as LLVM vectors.

Numba's auto-vectoriser won't keep a tile of the result in registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vgnsl_plugin.kernels.compiling import HAS_AVX512

ROWS, COLUMNS = 6, 64 if HAS_AVX512 else 16
"""A tile of the result, which fits the vector registers. Its size doesn't change the rounding."""

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), COLUMNS), ir.VectorType(ir.IntType(32), COLUMNS)


@intrinsic
def add_tile(_: Any, target: Any, rows: Any, packed: Any, row: Any, strip: Any) -> Any:
    """Add `ROWS` rows from `row` on, times one strip of the `packed` matrix, to `target`.

    `rows` and `packed` are both float32, or both int32 from `products.quantise`.
    """
    is_quantised = rows.dtype == packed.dtype == types.int32
    floats = [target] if is_quantised else [target, rows, packed]
    if {target.layout, rows.layout, packed.layout} != {"C"}:
        return None
    if any(array.dtype != types.float32 for array in floats):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments)
        )
        first, part = arguments[3:]
        integer, vector = first.type, _INTEGERS if is_quantised else _FLOATS
        count, depth = cgutils.unpack_tuple(builder, left.shape)
        width = cgutils.unpack_tuple(builder, out.shape)[1]
        last, column = builder.sub(count, integer(1)), builder.mul(part, integer(COLUMNS))

        def address(array: Any, major: Any, stride: Any, minor: Any, kind: Any) -> Any:
            place = builder.gep(array.data, [builder.add(builder.mul(major, stride), minor)])
            return builder.bitcast(place, kind.as_pointer())

        def of_row(index: Any, entry: Any) -> Any:
            value = builder.load(address(left, index, depth, entry, vector.element))
            single = builder.insert_element(vector(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(single, single, _INTEGERS(None))

        def of_columns(entry: Any) -> Any:
            offset = builder.mul(entry, integer(COLUMNS))
            return builder.load(address(right, column, depth, offset, vector), align=4)

        # A short tile repeats its last row.
        indices = [builder.add(first, integer(i)) for i in range(ROWS)]
        indices = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in indices]
        places = [address(out, i, width, column, _FLOATS) for i in indices]
        initial = [vector(None) if is_quantised else builder.load(p, align=4) for p in places]
        sums = [cgutils.alloca_once_value(builder, value) for value in initial]
        steps = builder.sub(depth, integer(1)) if is_quantised else depth  # then come the scales
        add = _add_pairs if is_quantised else _add_floats
        with cgutils.for_range(builder, steps) as loop:
            weights = of_columns(loop.index)
            for i, total in zip(indices, sums):
                builder.store(
                    add(builder, builder.load(total), of_row(i, loop.index), weights), total
                )
        results = [builder.load(total) for total in sums]
        for n in range(ROWS) if is_quantised else ():
            scales = (
                builder.bitcast(v, _FLOATS) for v in (of_row(indices[n], steps), of_columns(steps))
            )
            before, total = builder.load(places[n], align=4), builder.sitofp(results[n], _FLOATS)
            results[n] = _add_floats(builder, before, total, builder.fmul(*scales))
        for place, result in zip(places, results):
            builder.store(result, place, align=4)

    return types.void(target, rows, packed, types.intp, types.intp), generate


def _add_floats(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """`total + a * b`."""
    return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


def _add_pairs(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """The same where each lane of `a` and `b` holds two 16-bit integers. On x86 it is `pmaddwd`."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * COLUMNS) for bits in (16, 32))
    terms = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (a, b)))
    even, odd = (_INTEGERS([*range(start, 2 * COLUMNS, 2)]) for start in (0, 1))
    pairs = builder.add(*(builder.shuffle_vector(terms, terms, lanes) for lanes in (even, odd)))
    return builder.add(total, pairs)
