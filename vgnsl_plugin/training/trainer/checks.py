"""Checks that a trainer's data and validation metric suit its model, before training starts."""

import logging
from contextlib import suppress

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed

from vgnsl_plugin.files import InputError
from vgnsl_plugin.training.data.loader import corpus_of
from vgnsl_plugin.training.metrics import from_all_processes
from vgnsl_plugin.training.trainer.adapter import TrainerAdapter

logger = logging.getLogger(__name__)


def check_validation_data(run: TrainerAdapter) -> None:
    """The validation data must be able to choose a checkpoint, and without gold trees."""
    if run.validation_loader is None:
        return
    for name in filter(_needs_gold_trees, run.tracked_metrics):
        raise ConfigurationError(
            f"validation_metric {name!r} would let gold trees choose the checkpoint, and the "
            "parser would no longer be unsupervised. Use '+selection_score'."
        )
    if not run.trainer.model.uses_images:
        return
    corpus = corpus_of(run.validation_loader)
    if corpus.features is not None:
        run.trainer.model.check_feature_width(corpus.features.width, corpus.source)
    elif any("_to_" in name or name == "loss" for name in run.tracked_metrics):
        raise InputError(corpus.source, "has no image features, which validation_metric needs")
    else:
        logger.warning(
            f"{corpus.source} has no image features, so R@1 can't choose the checkpoint. "
            "The last epoch will be kept."
        )


def check_steps(run: TrainerAdapter) -> None:
    """Warn if the run has under half the steps that the model needs, as on a small corpus."""
    needed = run.trainer.model.steps_needed
    with suppress(TypeError):  # a lazy loader has no length
        steps = len(run.trainer.data_loader) * run.epochs // run.batches_per_step
        if steps < needed / 2:
            logger.warning(
                f"This run has {steps:,} steps, and the paper's results took {needed:,} or more. "
                "Expect a lower F1, or set data_loader.batches_per_epoch, as vgnsl_hi_coco does."
            )


def check_metric_exists(run: TrainerAdapter) -> None:
    """Refuse an unknown validation metric now. AllenNLP would do so after a whole epoch."""
    if run.validation_loader is None or run.tracked_metrics <= {"selection_score", "loss"}:
        return
    model = run.trainer.model.eval()
    with torch.no_grad():
        model(**next(iter(run.validation_loader)))
    known = [name for name in model.get_metrics(reset=True) if not _needs_gold_trees(name)]
    if unknown := run.tracked_metrics - {*known, "loss"}:
        raise ConfigurationError(
            f"validation_metric {min(unknown)!r} is not one of this model's: {', '.join(known)}"
        )


def _needs_gold_trees(metric: str) -> bool:
    return any(word in metric for word in ("f1", "precision", "recall"))


def check_batch_counts(run: TrainerAdapter) -> None:
    """Refuse unequal numbers of batches: AllenNLP ends an epoch when any process runs out."""
    if not is_distributed():
        return
    for loader in (run.trainer.data_loader, run.validation_loader):
        try:
            count = len(loader)  # type: ignore[arg-type]
        except TypeError:  # there is none, or it is lazy
            continue
        if len(set(counts := from_all_processes(count))) > 1:
            raise ConfigurationError(
                f"The processes would get {' and '.join(map(str, counts))} batches, so captions "
                "would be dropped. Use the 'captions' data loader, or another batch_size."
            )
