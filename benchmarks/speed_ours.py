"""Our side of speed.py: `allennlp train` itself, with a callback that reads the clock.

An epoch is timed from one of its batches to the same batch of the next. So it includes a validation
and a checkpoint, but not the first batches' compiling.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from allennlp.commands import main as allennlp_main
from allennlp.common.util import peak_cpu_memory
from allennlp.training.callbacks import TrainerCallback

import vgnsl_plugin.components  # noqa: F401  (registers our names)

WARM_UP = 20


def parsing_pace(parser: Any, path: str) -> float:
    sentences, times = [line.split() for line in Path(path).read_text("utf-8").splitlines()], []
    for _ in range(5):
        start = time.process_time()
        for first in range(0, len(sentences), 128):
            parser.parse(sentences[first : first + 128])
        times.append(time.process_time() - start)
    return len(sentences) / statistics.median(times)


def main(data: str, folder: str, config: str, device: str, clock: str) -> None:
    now, marks, sizes = getattr(time, clock), [], []

    @TrainerCallback.register("clock")
    class Clock(TrainerCallback):
        def on_batch(self, trainer: Any, *args: Any, is_training: bool, **kwargs: Any) -> None:
            if not is_training or not (marks or args[4] == WARM_UP):  # the batch's number
                return
            marks.append(now())
            sizes.append(len(args[0][0]["word_ids"]))
            if len(marks) <= len(trainer.data_loader):
                return
            parser = trainer.model.parser
            figures = {
                "training": sum(sizes[1:]) / (marks[-1] - marks[0]),
                "memory": peak_cpu_memory()[0] / 2**20,
                "parsing": parsing_pace(parser, f"{data}/dev_caps.txt"),
                "words": parser.words.words,
            }
            Path(folder, "figures.json").write_text(json.dumps(figures))
            os._exit(0)

    overrides = {
        "train_data_path": f"{data}/train_caps.txt",
        "validation_data_path": f"{data}/dev_caps.txt",
        "trainer.num_epochs": 2,
        "data_loader.batches_per_epoch": None,  # one pass over the corpus
        "trainer.cuda_device": -1 if device == "cpu" else 0,
        "trainer.callbacks": [{"type": "caption_training"}, {"type": "clock"}],
    }
    sys.argv[1:] = ["train", config, "-s", folder, "-o", json.dumps(overrides)]
    allennlp_main()
    sys.exit(f"The corpus must have more than {WARM_UP} batches")


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
