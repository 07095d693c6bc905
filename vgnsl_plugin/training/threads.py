"""Kernels that run in parts, side by side, on torch's own OpenMP threads.

Those threads spin between torch's operations, so a second pool, such as that of Numba's `prange`,
would fight them for the cores. They are started from compiled code: a thread that waits for the
GIL goes to sleep, and waking it takes longer than many of these kernels do.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FunctionType
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from vgnsl_plugin.kernels.compiling import inlined, kernel
from vgnsl_plugin.training.openmp import END, JOB_SIZE, START, describe, finish, start

Part = tuple[int, int]  # index and count

_MOST_THREADS = 8  # the cost of summing their gradients grows with their number
_SMALL_PARTS = 8  # for each thread, so that one that comes late can still take its share
_BODY: Any = None  # each copy of `_launch` has its own


def thread_count() -> int:
    """Into how many parts a call splits its work."""
    return min(torch.get_num_threads(), _MOST_THREADS) if START and END else 1


class threaded:
    """A kernel whose last argument is a `Part`. Callers leave that out, and every part is run.

    Parts should add up in arrays of their own: writes to one cache line would undo the gain.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        # Numba caches by file, name and line, so the launcher takes those of its kernel.
        code = function.__code__
        copy = _launch.__code__.replace(
            co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
        )
        names = function.__globals__ | globals() | {"_BODY": kernel(function)}
        launcher = FunctionType(copy, names)
        launcher.__module__, launcher.__qualname__ = function.__module__, f"{code.co_name}_launcher"
        self._launch, self._name = kernel(launcher), code.co_name

    def __call__(self, *arguments: Any) -> None:
        job = np.zeros(JOB_SIZE, np.int64)
        if self._launch(job, _team(), thread_count(), True, *arguments):
            raise self._failure()

    @contextmanager
    def running(self, *arguments: Any) -> Iterator[None]:
        """The other threads begin while this one runs the `with` block, and then it joins them.

        Only for kernels that give the same result in any number of parts. The block may not read
        their output, nor take a matrix product: oneDNN can hang when it gets no team of its own.
        """
        job, threads = np.zeros(JOB_SIZE, np.int64), thread_count()
        try:
            parts = _SMALL_PARTS * threads if threads > 1 else 1
            self._launch(job, _team(), parts, False, *arguments)
            yield
        finally:
            failed = finish(job)
        if failed:
            raise self._failure()

    def _failure(self) -> RuntimeError:
        return RuntimeError(f"The kernel {self._name} failed, perhaps for lack of memory")


@inlined
def share(size: int, part: Part) -> range:
    """In a kernel, its part of `range(size)`."""
    return range(size * part[0] // part[1], size * (part[0] + 1) // part[1])


def serial_blas() -> AbstractContextManager:
    """For NumPy's products amid training: its own pool would spin on, and slow torch's."""
    return threadpool_limits(1, "blas")


def _team() -> tuple[int, int, int]:
    """It has torch's size, since a team of another size would be started anew."""
    return START, END, torch.get_num_threads()


def _launch(job: np.ndarray, team: tuple, parts: int, wait: bool, *arguments: Any) -> bool:
    start(job, team, parts, describe(job, _BODY, arguments))
    return wait and finish(job)
