"""The trainer callback that prepares a model, seeds its epochs and stores its parser."""

import gc
from typing import Any, Optional

import numpy as np
import torch
from allennlp.common.util import is_distributed
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.storage import save_parser
from vgnsl_plugin.training.data.loader import CaptionLoader, WithExtras, corpus_of
from vgnsl_plugin.training.models.base import TreeModel
from vgnsl_plugin.training.optimizers.fused_adam import FusedAdam
from vgnsl_plugin.training.trainer import checks
from vgnsl_plugin.training.trainer.adapter import TrainerAdapter
from vgnsl_plugin.training.trainer.collapse import collapse_metrics


@TrainerCallback.register("caption_training")
class CaptionTraining(TrainerCallback):
    """Checks the run, calls the model's `prepare` and `finish`, and stores its parser.

    It gives each epoch a seed of its own, so that a resumed run ends as an unbroken one does.
    """

    _random_state: Optional[torch.Tensor] = None
    _batches_trained = 0

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        model: TreeModel = trainer.model
        self._run = run = TrainerAdapter(trainer)
        self._seed = torch.initial_seed()
        self.corpus = corpus_of(trainer.data_loader)
        checks.check_validation_data(run)
        checks.check_batch_counts(run)
        checks.check_steps(run)
        run.complete_recovery(is_primary)
        for loader in (trainer.data_loader, run.validation_loader):
            if isinstance(loader, CaptionLoader):
                loader.with_images = model.uses_images
        if isinstance(trainer.optimizer, FusedAdam) and not run.reads_gradients:
            trainer.optimizer.use_sparse_gradients(model, may_defer=not run.averages_weights)

        model.serialization_dir = self.serialization_dir
        model.start_training(self.corpus)
        trainer.data_loader = WithExtras(trainer.data_loader, model.batch_extras)
        model.epoch, model.batches_trained = run.first_epoch, self._batches_trained
        checks.check_metric_exists(run)
        self._begin_epoch(model, run.first_epoch)
        # A checkpoint holds only the primary process's state.
        if run.resumes_within_epoch and self._random_state is not None and not is_distributed():
            torch.set_rng_state(self._random_state)
        gc.freeze()  # keeps the garbage collector from walking through every caption again

    def on_epoch(self, trainer: GradientDescentTrainer, epoch: int, **_: Any) -> None:
        self._begin_epoch(trainer.model, epoch + 1)

    def on_end(
        self, trainer: GradientDescentTrainer, metrics: Any, is_primary: bool = True, **_: Any
    ) -> None:
        model: TreeModel = trainer.model
        model.epoch = None
        trainer.data_loader = trainer.data_loader.loader
        gc.unfreeze()
        if metrics is not None and is_primary:
            self._run.load_best()
            finish_model(model, self.corpus)
            self._run.save_best()
            save_parser(model.parser, self.serialization_dir)
            held_out = self._run.validation_loader
            corpus = self.corpus if held_out is None else corpus_of(held_out)
            articles = bool(model.guided_config) and model.language == "en"
            metrics |= collapse_metrics(model.parser, corpus, model.collapse_cause(), articles)

    def state_dict(self) -> dict[str, Any]:
        batches = self._run.trainer.model.batches_trained
        return {"random_state": torch.get_rng_state(), "batches_trained": batches}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._random_state = state_dict.get("random_state")
        self._batches_trained = state_dict.get("batches_trained", 0)

    def _begin_epoch(self, model: TreeModel, epoch: int) -> None:
        model.epoch = epoch
        rank = torch.distributed.get_rank() if is_distributed() else 0
        seeds = np.random.SeedSequence((self._seed, epoch, rank))
        torch.manual_seed(int(seeds.generate_state(1)[0]))


@torch.no_grad()
def finish_model(model: TreeModel, corpus: Corpus) -> None:
    """Complete a model whose weights have been chosen."""
    model.eval().forget_parser()
    model.finish(corpus)
    model.forget_parser()
