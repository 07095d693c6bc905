"""Observers that write down what the process of an `allennlp` command saw."""

import json
import zlib
from pathlib import Path

import torch
from allennlp.training.callbacks import TrainerCallback


class Witness(TrainerCallback):
    def on_start(self, trainer, **kwargs):
        self.epochs, self.seen = [], {"training": [], "validation": []}

    def on_batch(self, trainer, batches, *args, is_training, **kwargs):
        indices = [caption.index for batch in batches for caption in batch["captions"]]
        self.seen["training" if is_training else "validation"] += indices

    def on_epoch(self, trainer, **kwargs):
        weights = b"".join(p.detach().numpy().tobytes() for p in trainer.model.parameters())
        self.epochs.append(self.seen | {"weights": zlib.crc32(weights)})
        self.seen = {"training": [], "validation": []}
        path = Path(self.serialization_dir, f"seen{torch.distributed.get_rank()}.json")
        path.write_text(json.dumps(self.epochs))


def watch_vectors(path):
    """Write down how much of the frozen embedding is filled when the search ends."""
    from allennlp.commands import find_learning_rate as command

    search = command.search_learning_rate

    def watched(trainer, **options):
        result = search(trainer, **options)
        frozen = trainer.model.state_dict()["embedding.frozen"]
        path.write_text(str(int(frozen.any(dim=1).sum())))
        return result

    command.search_learning_rate = watched
