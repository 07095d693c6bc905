"""Numba's cache on disk, made quick to load and usable from a read-only install.

This is the only module that uses Numba's private parts. Where one is missing, importing it or
calling `attach_cache` fails, and `compiling.kernel` uses Numba's public cache instead.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import caching
from numba.core.runtime import rtsys

logger = logging.getLogger(__name__)


def attach_cache(compiled: Any, function: Callable[..., Any]) -> None:
    """Give `compiled`, which is Numba's dispatcher for `function`, the cache of this module."""
    if not hasattr(compiled, "_cache"):
        raise AttributeError("Numba's dispatcher has no _cache")
    compiled._cache = _Cache(function)


class _Unchecked:
    """Numba passes over a folder that it can't write to, even if the folder holds a warm cache."""

    def ensure_cache_path(self) -> None:
        pass


class _FirstChoice(caching.CompileResultCacheImpl):
    """Keeps the cache in `NUMBA_CACHE_DIR` if that is set, and otherwise in `__pycache__`."""

    _locator_classes = [
        type(locator.__name__, (_Unchecked, locator), {})
        for locator in (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator)
    ]


class _Cache(caching.FunctionCache):
    """Reads Numba's first choice of folder, and then the first folder that can be written.

    A damaged file or a full disk costs only a compilation.
    """

    _impl_class = _FirstChoice

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        found = _load(self, signature, context)
        if found is None:
            with suppress(RuntimeError):  # no folder can be written
                return _load(caching.FunctionCache(self._function), signature, context)
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        logger.info("Compiled %s, which only a first run has to do", self._function.__name__)
        with suppress(RuntimeError, OSError):  # no folder can be written, or the disk is full
            caching.FunctionCache(self._function).save_overload(signature, compiled)


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """The compiled code, or None if the cache lacks it."""
    # Numba's own method first imports its whole compiler, but compiled code needs only the
    # runtime. (A kernel that hashed strings would also need `numba.cpython.hashing`.)
    with suppress(Exception):
        rtsys.initialize(context)
        return cache._load_overload(signature, context)
    try:
        return caching.FunctionCache.load_overload(cache, signature, context)
    except Exception:  # unpickling a damaged file can raise anything
        with suppress(OSError):
            cache.flush()
        return None
