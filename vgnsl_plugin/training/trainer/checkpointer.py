"""Checkpoints that survive a kill at any moment."""

import torch
from allennlp.training import Checkpointer, Trainer

from vgnsl_plugin.files import replacing


@Checkpointer.register("atomic")
class AtomicCheckpointer(Checkpointer):
    """AllenNLP's checkpointer, except that --recover never meets a half-written file."""

    def save_checkpoint(self, trainer: Trainer) -> None:
        checkpoint = trainer.get_checkpoint_state()
        if checkpoint is not None:
            state = checkpoint.trainer_state
            moment = state["epochs_completed"], state["batches_in_epoch_completed"]
            # Checkpoints are found by their model file, so that one comes last.
            with replacing(self._training_state_path(*moment)) as partial:
                torch.save(state, partial)
            with replacing(self._model_state_path(*moment)) as partial:
                torch.save(checkpoint.model_state, partial)
        # It skips files that exist, and removes old checkpoints.
        super().save_checkpoint(trainer)
