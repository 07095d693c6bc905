"""How kernels are compiled, and the vector operations that they share."""

import linecache
import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# Reassociation lets sums vectorise. Infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache on disk where there is a place to write."""
    # Numba's cache notices changes to the kernel's own file only, so its name tells of the others.
    sources = ("".join(linecache.getlines(path)) for path in sorted(_helper_files(function, set())))
    function.__qualname__ += f"_{zlib.crc32(''.join(sources).encode()):08x}"
    options = {"fastmath": _FAST_MATH, "nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def _helper_files(function: Any, found: set[str]) -> set[str]:
    """Add its file, and those of the kernels, helpers and intrinsics that its module can reach."""
    found.add(function.__code__.co_filename)
    for value in list(function.__globals__.values()):
        helper = type(value).__module__.startswith("numba.") and getattr(value, "__wrapped__", None)
        if helper and helper.__code__.co_filename not in found:
            _helper_files(helper, found)
    return found


def inlined(function: Callable[..., Any]) -> Any:
    """For small helpers of kernels."""
    return numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function)


@inlined
def dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def inverse_norm(vector: np.ndarray) -> np.float32:
    return np.float32(1) / max(np.sqrt(dot(vector, vector)), np.float32(1e-6))


@inlined
def add_scaled(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += scale * source[i]


@inlined
def set_scaled(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = scale * source[i]


@inlined
def clear(target: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = 0
