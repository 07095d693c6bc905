"""Training one run in this process, with a record of every epoch."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.meta import META_NAME, Meta
from allennlp.common.plugins import import_plugins
from allennlp.common.util import prepare_environment
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback
from filelock import FileLock
from threadpoolctl import threadpool_limits

import vgnsl_plugin.components  # noqa: F401  (registers our names)
from vgnsl_plugin.evaluation.agreement import corpus_spans
from vgnsl_plugin.experiments.runs import Run
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.training.trainer.adapter import TrainerAdapter
from vgnsl_plugin.training.trainer.summary import Warnings
from vgnsl_plugin.trees.tree import Tree


class _EpochRecorder(TrainerCallback):
    """Saves each epoch's validation trees and, with `run.keep_epochs`, its weights."""

    def __init__(self, run: Run, model: torch.nn.Module) -> None:
        super().__init__(str(run.folder))
        self._run = run
        self._trees: list[Tree] = []
        self._clock = time.process_time()
        self._earlier_seconds = 0.0
        model.register_forward_hook(lambda _, __, out: self._trees.extend(out.get("trees", ())))

    def on_epoch(
        self, trainer: GradientDescentTrainer, metrics: dict[str, Any], epoch: int, **kwargs: Any
    ) -> None:
        if self._run.keep_epochs:
            with replacing(self._run.weights_file(epoch + 1)) as partial:
                torch.save(trainer.model.state_dict(), partial)
        # Sorted, so that runs line up however their loaders order the captions.
        spans = corpus_spans(sorted(self._trees, key=lambda tree: tuple(tree.tokens)))
        self._trees.clear()
        with replacing(self._run.spans_file(epoch + 1)) as partial, partial.open("wb") as stream:
            np.savez(stream, spans=spans)

    @property
    def cpu_seconds(self) -> float:
        return self._earlier_seconds + time.process_time() - self._clock

    def state_dict(self) -> dict[str, Any]:
        return {"cpu_seconds": self.cpu_seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_seconds = state_dict["cpu_seconds"]


def train(run: Run) -> None:
    """Train on one thread, or go on from the last whole epoch. AllenNLP's output goes to a log."""
    run.spans_file(1).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(run.folder / ".lock"):  # another command may be at work on the same output
        if run.finished:
            return
        try:
            with _logging_to(run), _one_thread(), closing(Warnings()) as warnings:
                _train(run, warnings)
        except ConfigurationError as error:
            raise InputError(run.name, str(error)) from None


def _train(run: Run, warnings: Warnings) -> None:
    import_plugins()
    params = Params(deepcopy(run.config))
    params.to_file(str(run.folder / "config.json"))
    Meta.new().to_file(run.folder / META_NAME)
    params.pop("include_in_archive", None)
    prepare_environment(params)
    loop = TrainModel.from_params(
        params=params, serialization_dir=str(run.folder), local_rank=0, ddp_accelerator=None
    )
    recorder = _EpochRecorder(run, loop.model)
    adapter = TrainerAdapter(loop.trainer)
    adapter.add_callback(recorder)
    metrics = loop.run()
    loop.writes_archive = False  # `archive_at` makes one when a row needs it
    loop.finish(metrics)
    epochs = len(list(run.folder.glob("epochs/*.npz")))
    best = metrics["best_epoch"] if adapter.validation_loader is not None else None
    device = loop.trainer.cuda_device
    run.mark_finished(
        epochs=epochs,
        best_epoch=epochs if best is None else best + 1,
        cpu_seconds=round(recorder.cpu_seconds, 1),
        captions=len(getattr(loop.trainer.data_loader, "corpus", ())),
        gpu=torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        warnings=list(warnings.messages),
    )
    for path in run.folder.glob("*_state_e*.th"):
        path.unlink()


@contextmanager
def _logging_to(run: Run) -> Iterator[None]:
    root = logging.getLogger()
    before = root.handlers, root.level
    with open(run.folder / "out.log", "a", encoding="utf-8") as log, redirect_stderr(log):
        root.handlers = [logging.StreamHandler(log)]
        root.setLevel(logging.INFO)
        try:
            yield
        except Exception:
            root.exception("Training failed")
            raise
        finally:
            root.handlers = before[0]
            root.setLevel(before[1])


@contextmanager
def _one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)
