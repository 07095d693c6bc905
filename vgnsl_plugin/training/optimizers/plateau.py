"""The scheduler that `CaptionRun` puts in place of AllenNLP's `reduce_on_plateau`."""

import math
from typing import Any

from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.learning_rate_schedulers.learning_rate_scheduler import (
    _PyTorchLearningRateSchedulerWithMetricsWrapper as Wrapper,
)
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau


@LearningRateScheduler.register("plateau")
class Plateau(Wrapper):
    """torch's `ReduceLROnPlateau`. AllenNLP's wrapper passes it `verbose`, which it has dropped.

    `mode` is ignored: the trainer signs the validation metric, so that higher is always better.
    """

    def __init__(self, optimizer: Optimizer, lr_scheduler: None = None, **options: Any) -> None:
        options.pop("verbose", None)
        options["mode"] = "max"
        super().__init__(ReduceLROnPlateau(optimizer, **options))

    def step(self, metric: float) -> None:
        plateau = self.lr_scheduler
        if plateau.threshold_mode == "rel":  # torch assumes a positive score here
            plateau.threshold = math.copysign(plateau.threshold, plateau.best)
        super().step(metric)
