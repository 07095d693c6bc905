"""The only code that touches the private attributes of AllenNLP's trainer."""

from pathlib import Path
from typing import Optional

import torch
from allennlp.data import DataLoader
from allennlp.training import GradientDescentTrainer
from allennlp.training.callbacks import TrainerCallback

from vgnsl_plugin.files import replacing


class TrainerAdapter:
    """A trainer's settings, and the state that it has when training starts or resumes."""

    def __init__(self, trainer: GradientDescentTrainer) -> None:
        self.trainer = trainer
        self.validation_loader: Optional[DataLoader] = trainer._validation_data_loader
        self.tracked_metrics = {name for _, name in trainer._metric_tracker.tracked_metrics}
        self.epochs: int = trainer._num_epochs
        self.batches_per_step: int = trainer._num_gradient_accumulation_steps
        self.first_epoch: int = trainer._start_after_epochs_completed
        self.resumes_within_epoch: bool = trainer._start_after_batches_in_epoch_completed > 0
        self.reads_gradients: bool = (
            trainer._distributed or trainer._grad_norm is not False or trainer._grad_clipping
        )
        self.averages_weights: bool = trainer._moving_average is not None
        self._best = Path(trainer._serialization_dir, "best.th")

    def add_callback(self, callback: TrainerCallback) -> None:
        """Add a callback after the config's."""
        self.trainer._callbacks.append(callback)

    def complete_recovery(self, is_primary: bool) -> None:
        """Mend what restoring a checkpoint leaves undone."""
        average = self.trainer._moving_average
        if average is not None:
            # AllenNLP leaves the average following the checkpoint's copies of the parameters.
            live = dict(self.trainer._pytorch_model.named_parameters())
            average._parameters = [(name, live[name]) for name, _ in average._parameters]
        # The run may have died between writing this checkpoint and noting it as the best.
        after_epoch = self.first_epoch and not self.resumes_within_epoch
        if after_epoch and is_primary and self.trainer._metric_tracker.is_best_so_far():
            if average is not None:
                average.assign_average_value()
            self.save_best()
            if average is not None:
                average.restore()

    def load_best(self) -> None:
        """Give the model the best epoch's weights, if validation chose one."""
        if self._best.exists():
            self.trainer.model.load_state_dict(torch.load(self._best, map_location="cpu"))

    def save_best(self) -> None:
        """Make the model's weights the ones that are archived."""
        with replacing(self._best) as partial:
            torch.save(self.trainer.model.state_dict(), partial)
