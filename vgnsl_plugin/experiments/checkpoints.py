"""Choosing an epoch of a finished run without gold trees, and making its parser or archive."""

import shutil
import tempfile
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.meta import META_NAME
from allennlp.common.params import with_overrides
from allennlp.common.plugins import import_plugins
from allennlp.common.util import prepare_environment
from allennlp.data import DataLoader, DatasetReader
from allennlp.models import Model
from allennlp.models.archival import archive_model

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.evaluation import agreement
from vgnsl_plugin.experiments.plans import Row, Section
from vgnsl_plugin.experiments.runs import Run
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.training.data.loader import CaptionLoader
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.trainer.callback import finish_model

Checkpoint = tuple[Run, int]  # a run and one of its epochs


def select(runs: list[Run], row: Row, section: Section) -> tuple[list[Checkpoint], dict]:
    """One checkpoint of each run, and their self-F1 scores if there are several runs."""
    epochs, scores = [run.summary["best_epoch"] for run in runs], {}
    if row.epoch:
        epochs = [min(row.epoch, run.summary["epochs"]) for run in runs]  # a run may stop early
    if len(runs) > 1 and (row.choose == "self_f1" or section.kind == "tuning"):
        spans = [[run.spans(e + 1) for e in range(run.summary["epochs"])] for run in runs]
        pairwise = agreement.agreement_of(spans)
        scores["windowed_self_f1"] = agreement.windowed_self_f1(pairwise, section.window)
        if row.choose == "self_f1":
            epochs = [index + 1 for index in agreement.choose_checkpoints(pairwise)[0]]
    if len(runs) > 1 and not row.decoding:  # the recorded trees come from the usual decoder
        scores["self_f1"] = agreement.self_f1([run.spans(e) for run, e in zip(runs, epochs)])
    return list(zip(runs, epochs)), scores


def parser_at(run: Run, epoch: int, decoding: dict[str, Any] | None = None) -> Parser:
    """The parser at that epoch. It may lack word concreteness, which `archive_at` adds.

    `decoding` overrides config keys that affect only parsing, such as `model.right_biased`.
    """
    if decoding:
        try:
            return _model_at(run, epoch, decoding).parser
        except (ConfigurationError, TypeError, ValueError) as error:
            raise InputError(run.name, f"can't be loaded with {decoding}: {error}") from None
    if epoch == run.summary["best_epoch"] and _cuda_device(run) < 0:
        return load_parser(run.folder)
    return _model_at(run, epoch, {}).parser


def archive_at(run: Run, epoch: int) -> Path:
    """The archive that `allennlp train` would have written, had it chosen that epoch."""
    path = run.folder / f"epoch{epoch}.tar.gz"
    if path.exists():
        return path
    include = run.config.get("include_in_archive")
    with replacing(path) as partial, tempfile.TemporaryDirectory(dir=run.folder) as scratch:
        if epoch == run.summary["best_epoch"]:
            archive_model(run.folder, archive_path=partial, include_in_archive=include)
            return path
        model = _model_at(run, epoch, {})
        finish_model(model, _training_corpus(run))
        torch.save(model.state_dict(), Path(scratch, "best.th"))
        save_parser(model.parser, scratch)
        model.vocab.save_to_files(str(Path(scratch, "vocabulary")))
        for name in ("config.json", META_NAME):
            shutil.copy(run.folder / name, scratch)
        archive_model(scratch, archive_path=partial, include_in_archive=include)
    return path


def export(checkpoints: list[Checkpoint], folder: Path) -> list[Path]:
    """Copy the archives to `folder/seedN.tar.gz`, and delete those of other seeds there."""
    paths = [folder / f"seed{run.seed}.tar.gz" for run, _ in checkpoints]
    folder.mkdir(parents=True, exist_ok=True)
    for stale in set(folder.glob("seed*.tar.gz")) - set(paths):
        stale.unlink()
    for path, checkpoint in zip(paths, checkpoints):
        with replacing(path) as partial:
            shutil.copyfile(archive_at(*checkpoint), partial)
    return paths


def _model_at(run: Run, epoch: int, overrides: dict[str, Any]) -> TreeModel:
    weights = run.weights_file(epoch) if run.keep_epochs else run.folder / "best.th"
    if not weights.exists():
        raise InputError(weights, f"is needed but gone; delete {run.folder} to train it again")
    import_plugins()
    params = Params(with_overrides(run.config, overrides))
    return Model.load(params, run.folder, weights, _cuda_device(run)).eval()


def _cuda_device(run: Run) -> int:
    """The config's GPU, if this machine has it: a run may be scored where it wasn't trained."""
    device = run.config["trainer"].get("cuda_device")
    return device if isinstance(device, int) and device < torch.cuda.device_count() else -1


def _training_corpus(run: Run) -> Corpus:
    params = Params(deepcopy(run.config))
    prepare_environment(params)  # the seed decides which images a fraction keeps
    reader = DatasetReader.from_params(params["dataset_reader"])
    path = run.config["train_data_path"]
    loader = DataLoader.from_params(params["data_loader"], reader=reader, data_path=path)
    return loader.corpus if isinstance(loader, CaptionLoader) else reader.read_corpus(path)
