"""Calls from Numba kernels into the OpenMP runtime that torch has loaded, partly as LLVM IR.

A job is an array of `JOB_SIZE` int64 zeros, through which the threads of one call share the work.
"""

import ctypes
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vgnsl_plugin.kernels.compiling import inlined, kernel


def _address(name: str) -> int:
    function = getattr(ctypes.CDLL(torch._C.__file__), name, None)
    return (function and ctypes.cast(function, ctypes.c_void_p).value) or 0


START, END = _address("GOMP_parallel_start"), _address("GOMP_parallel_end")
"""The addresses of the functions that start and join a team, or 0 where torch has none.

Kernels get them as arguments, since cached code must not hold an address.
"""

JOB_SIZE = 512
_NEXT_PART, _FAILED, _PARTS, _WORK, _END, _ARGUMENTS = range(6)


@inlined
def start(job: np.ndarray, team: tuple[int, int, int], parts: int, work: int) -> None:
    """Set the other threads to `work`, from `describe`. `team` is (`START`, `END`, threads)."""
    job[_PARTS], job[_WORK] = parts, work
    if parts > 1:
        job[_END] = team[1]
        _call(team[0], (work, np.int64(job.ctypes.data), team[2]))


@kernel
def finish(job: np.ndarray) -> bool:
    """On the thread that started it, do the parts that are left. Returns whether any raised."""
    if job[_WORK]:
        _call(job[_WORK], (np.int64(job.ctypes.data),))
    if job[_END]:
        _call(job[_END], ())
    return job[_FAILED] != 0


@intrinsic
def describe(typing: Any, job: Any, body: Any, arguments: Any) -> Any:
    """In a kernel, note the calls `body(*arguments, (index, parts))`, one for each index.

    Returns the address of a function of the job, which claims calls and makes them until none is
    left. The caller must keep the arrays alive until `finish`.
    """
    part = types.UniTuple(types.int64, 2)
    inner = body.get_call_type(typing, (*arguments, part), {})
    compiled = body.dispatcher.overloads[inner.args]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        integer, lent = ir.IntType(64), _borrowed(context, builder, arguments, values[2])
        if context.get_abi_sizeof(lent.type) > 8 * (JOB_SIZE - _ARGUMENTS):
            raise TypeError("The arguments don't fit into a job")
        memory = context.make_array(job)(context, builder, values[0]).data
        place = cgutils.gep_inbounds(builder, memory, _ARGUMENTS)
        builder.store(lent, builder.bitcast(place, lent.type.as_pointer()))

        name = builder.module.get_unique_name("work")
        work = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [memory.type]), name)
        work.linkage = "internal"
        entry, claim, call, end = (work.append_basic_block() for _ in range(4))
        code = ir.IRBuilder(entry)
        fields = [cgutils.gep_inbounds(code, work.args[0], i) for i in range(_ARGUMENTS + 1)]
        count = code.load(fields[_PARTS])
        given = code.load(code.bitcast(fields[_ARGUMENTS], lent.type.as_pointer()))
        code.branch(claim)
        code.position_at_end(claim)
        index = code.atomic_rmw("add", fields[_NEXT_PART], integer(1), "monotonic")
        code.cbranch(code.icmp_signed("<", index, count), call, end)
        code.position_at_end(call)
        both = *cgutils.unpack_tuple(code, given), context.make_tuple(code, part, (index, count))
        status, _ = context.call_internal_no_propagate(code, compiled.fndesc, inner, both)
        with code.if_then(status.is_error):
            code.store(integer(1), fields[_FAILED])
        code.branch(claim)
        code.position_at_end(end)
        code.ret_void()
        return builder.ptrtoint(work, integer)

    return types.int64(job, body, arguments), generate


@intrinsic
def _call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a C function of integers and pointers that returns nothing."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        given = cgutils.unpack_tuple(builder, values[1], len(arguments))
        function = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(builder.inttoptr(values[0], function.as_pointer()), given)

    return types.void(address, arguments), generate


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Without its arrays' reference counts, which threads would contend for at every slice."""
    if isinstance(kind, types.BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, value))
        return context.make_tuple(builder, kind, [_borrowed(context, builder, *x) for x in items])
    if not isinstance(kind, types.Array):
        return value
    view = context.make_array(kind)(context, builder, value)
    view.meminfo = view.meminfo.type(None)
    return view._getvalue()
