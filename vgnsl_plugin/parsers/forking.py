"""Running torch in a process that was forked, as the workers of `nlp.pipe(n_process=2)` are."""

import os
import sys

_IMPORTING_PROCESS = os.getpid()


def avoid_torch_hang() -> None:
    """Limit torch to one thread if this process is a fork.

    A fork inherits OpenMP's record of its threads but not the threads, and waits for them for ever.
    """
    if os.getpid() != _IMPORTING_PROCESS and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
