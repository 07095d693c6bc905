"""How kernels are compiled, and the vector operations that they share."""

import linecache
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from llvmlite import binding

# Reassociation lets sums vectorise. Infinities and NaNs keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def _target_has_avx512() -> bool:
    """Whether Numba compiles for AVX-512. `NUMBA_CPU_NAME=generic` turns that off on any CPU."""
    if numba.config.CPU_FEATURES is not None:
        return "+avx512f" in numba.config.CPU_FEATURES.split(",")
    return bool(numba.config.ENABLE_AVX and binding.get_host_cpu_features().get("avx512f"))


HAS_AVX512 = _target_has_avx512()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and cache on disk where there is a place to write."""
    # Numba notices edits to the kernel's own file only. A checksum in its name covers its helpers,
    # and the width of a tile, which is compiled in as a constant.
    files = sorted(_helper_files(function, set()))
    sources = "".join(line for path in files for line in linecache.getlines(path))
    function.__qualname__ += f"_{zlib.crc32(sources.encode(), HAS_AVX512):08x}"
    compiled = numba.njit(fastmath=_FAST_MATH, nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Numba has no folder for this function
        try:
            from vgnsl_plugin.kernels.caching import attach_cache

            attach_cache(compiled, function)
        except (ImportError, AttributeError, TypeError):  # Numba's private parts have changed
            compiled.enable_caching()
    return compiled


def _helper_files(function: Any, found: set[str]) -> set[str]:
    """The function's file, and the files of all compiled helpers that its module can call."""
    found.add(function.__code__.co_filename)
    for value in list(function.__globals__.values()):
        helper = type(value).__module__.startswith("numba.") and getattr(value, "__wrapped__", None)
        if helper and helper.__code__.co_filename not in found:
            _helper_files(helper, found)
    return found


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    return numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")(function)


@inlined
def dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    """The inner product of two vectors."""
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inlined
def inverse_norm(vector: np.ndarray) -> np.float32:
    """1 / |vector|, kept finite for a vector of zeros."""
    return np.float32(1) / max(np.sqrt(dot(vector, vector)), np.float32(1e-6))


@inlined
def add_scaled(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    """`target += scale * source`, with no temporary array."""
    for i in range(len(target)):
        target[i] += scale * source[i]


@inlined
def set_scaled(target: np.ndarray, scale: np.float32, source: np.ndarray) -> None:
    """`target[:] = scale * source`, with no temporary array."""
    for i in range(len(target)):
        target[i] = scale * source[i]


@inlined
def clear(target: np.ndarray) -> None:
    """`target[:] = 0`, which Numba compiles to slower code."""
    for i in range(len(target)):
        target[i] = 0
