"""A short run, and the means to kill it at a chosen moment."""

import os
import signal
from importlib import import_module

from tests.support.commands import SMALL

# The learning rate falls before the last epoch, so the schedule must be restored too.
SETTINGS = SMALL | {
    "dataset_reader.max_instances": 500,
    "trainer.num_epochs": 3,
    "trainer.learning_rate_scheduler.milestones": [2],
}
BATCHES = 4


def weights(folder):
    return (folder / "parser.safetensors").read_bytes()


def die_at(module, name, call, how=signal.SIGKILL):
    """Make the process signal itself as it is about to make that call of the function."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    *path, last = name.split(".")
    owner = import_module(module)
    for part in path:
        owner = getattr(owner, part)
    original, calls = getattr(owner, last), iter(range(1, 10**9))

    def counting(*args, **kwargs):
        if next(calls) == call:
            os.kill(os.getpid(), how)
        return original(*args, **kwargs)

    setattr(owner, last, counting)


STEP = ("torch", "Tensor.backward")
