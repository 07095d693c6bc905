"""`allennlp train`'s top-level object."""

import logging
import os
from typing import Any

import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed

from vgnsl_plugin.training.trainer.adapter import TrainerAdapter
from vgnsl_plugin.training.trainer.config_errors import check_config, explain
from vgnsl_plugin.training.trainer.summary import Warnings, summarise

logger = logging.getLogger(__name__)


class CaptionRun(TrainModel):
    """Names a bad config value by its key, and ends the log with a summary.

    It also mends a config that `-o` has changed: it puts back the `caption_training` callback, and
    passes another optimiser's `max_grad_norm` on to the trainer.
    """

    writes_archive = True
    """Whether the caller archives the run afterwards, as `allennlp train` does."""

    @classmethod
    def from_params(cls, params: Params, **extras: Any) -> TrainModel:
        config = params.params
        trainer = config["trainer"]
        check_config(config)
        callbacks = trainer.get("callbacks") or []
        if not any("captiontraining" in str(c).lower().replace("_", "") for c in callbacks):
            trainer["callbacks"] = ["caption_training", *callbacks]
        _adapt_optimisers(config)
        scheduler = trainer.get("learning_rate_scheduler")
        if _type_of(scheduler) == "plateau" and not config.get("validation_data_path"):
            raise ConfigurationError("reduce_on_plateau needs a validation_data_path.")
        loader = config.get("validation_data_loader") or config["data_loader"]
        if is_distributed() and config.get("evaluate_on_test") and _type_of(loader) != "captions":
            raise ConfigurationError(
                "In a distributed run evaluate_on_test needs the 'captions' data loader. Another "
                "would give the one process that evaluates only its share of the test data."
            )
        extras["constructor_to_call"] = extras["constructor_to_inspect"] = cls.from_partial_objects
        flat, warnings = params.as_flat_dict(), Warnings()
        try:
            run = super().from_params(params, **extras)
            run._warnings = warnings
            return run
        except (ConfigurationError, TypeError, ValueError) as error:
            warnings.close()
            if cause := explain(error, flat):
                raise ConfigurationError(cause) from None
            raise

    def run(self) -> dict[str, Any]:
        try:
            metrics = super().run()
        finally:
            self._warnings.close()
        if is_distributed():  # only the primary process goes on, to evaluate on the test data
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()
        return metrics

    def finish(self, metrics: dict[str, Any]) -> None:
        super().finish(metrics)
        archive = os.path.join(self.serialization_dir, "model.tar.gz")
        facts = TrainerAdapter(self.trainer).epochs, archive if self.writes_archive else None
        logger.info(summarise(metrics, *facts, self._warnings))


def _type_of(block: Any) -> Any:
    return block.get("type") if isinstance(block, dict) else block


def _adapt_optimisers(block: dict[str, Any]) -> None:
    """Mend the optimiser and scheduler of this block, and of each block within it."""
    optimizer, scheduler = block.get("optimizer"), block.get("learning_rate_scheduler")
    is_ours = str(_type_of(optimizer)).endswith(("fused_adam", "FusedAdam"))
    if isinstance(optimizer, dict) and not is_ours and (norm := optimizer.pop("max_grad_norm", 0)):
        block.setdefault("grad_norm", norm)
    if _type_of(scheduler) == "reduce_on_plateau":
        options = scheduler if isinstance(scheduler, dict) else {}
        block["learning_rate_scheduler"] = options | {"type": "plateau"}
    for inner in block.values():
        if isinstance(inner, dict):
            _adapt_optimisers(inner)
