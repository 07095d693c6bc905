"""A quick start for the commands that parse raw text."""

import argparse
import gc
import sys
from typing import Any

from vgnsl_plugin.text.spacy_rules import english_rules

# spaCy, pyarrow and Numba import these if they are installed. That would make a start in English
# take half as long again, and one in another language three times as long.
_OPTIONAL = frozenset({"h5py", "pandas", "scipy.linalg", "torch"})


class _Refusal:
    """An import hook under which the `_OPTIONAL` packages seem not to be installed."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name in _OPTIONAL:
            raise ModuleNotFoundError(name)


def import_libraries(arguments: argparse.Namespace, language: str) -> None:
    """Import what parsing text of that language needs, without the parts that it doesn't use.

    They lack those parts from then on, so a program that calls `main` with arguments is left alone.
    """
    if not arguments.owns_process or "spacy" in sys.modules:
        return
    hook: Any = _Refusal
    sys.meta_path.insert(0, hook)
    try:
        import pyarrow

        english_rules()  # imports spaCy only the first time
        if language != "en":
            import spacy  # noqa: F401
        pyarrow.array([])  # this is when it looks for pandas
        if "numba" in sys.modules:
            import numba.np.arraymath  # noqa: F401
    finally:
        sys.meta_path.remove(hook)
    gc.freeze()  # no later collection scans the modules, nor does the one at exit
