"""Run `allennlp` in a process of its own, forked from one that has paid for the imports.

That server has not imported this package, so a command must find the plugin as a user's does.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
SMALL = {"model.embedding_dim": 32, "model.hidden_dim": 16, "trainer.num_epochs": 2}

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["allennlp.commands", "numba", "torch._dynamo"])
_PATIENCE = 600


class Done(NamedTuple):
    status: int
    output: str


def allennlp(*arguments, cwd=ROOT, before=None, check=True):
    """`before` is called first in the new process, so it must be picklable."""
    with tempfile.NamedTemporaryFile() as log:
        work = (list(map(str, arguments)), cwd, before, log.name)
        process = _CONTEXT.Process(target=_main, args=work)
        process.start()
        process.join(_PATIENCE)
        process.kill()
        process.join()
        done = Done(process.exitcode, log.read().decode(errors="replace"))
    assert not check or done.status == 0, done.output[-5000:]
    return done


def train(folder, overrides, *flags, config="vgnsl_hi", **options):
    path = ROOT / f"training_configs/{config}.jsonnet"
    settings = json.dumps(overrides, default=str)
    return allennlp("train", path, "-s", folder, "-o", settings, *flags, **options)


def predict(archive, records, folder, *flags):
    """The outputs of `allennlp predict`, run in `folder`."""
    (folder / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    allennlp("predict", archive, "in.jsonl", "--output-file", "out.jsonl", *flags, cwd=folder)
    return list(map(json.loads, (folder / "out.jsonl").read_text().splitlines()))


def evaluate(archive, data, folder):
    """The metrics of `allennlp evaluate`, run in `folder`."""
    allennlp("evaluate", archive, data, "--output-file", "scores.json", cwd=folder)
    return json.loads((folder / "scores.json").read_text())


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def import_from(folder):
    """For `before`: take the package from that folder."""
    assert "vgnsl_plugin" not in sys.modules
    sys.path.insert(0, str(folder))


def _main(arguments, cwd, before, log):
    from allennlp.commands import main

    assert "vgnsl_plugin.components" not in sys.modules
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    os.chdir(cwd)
    sys.argv = ["allennlp", *arguments]
    if before:
        before()
    main()
