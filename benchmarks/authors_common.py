"""What the comparisons with the authors' PRPN and compound PCFG share.

F1 is corpus F1 on the MSCOCO dev trees (model-labelled), which steer nothing.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.experiments.recording import train
from vgnsl_plugin.experiments.runs import plan_runs
from vgnsl_plugin.files import stream_lines
from vgnsl_plugin.trees.tree import Tree


class Comparison:
    """The command line, the data, our runs of `config`, and the table of both sides' scores."""

    def __init__(self, about: str, config: str, steps: int, overrides: dict[str, Any]) -> None:
        options = argparse.ArgumentParser(description=about)
        options.add_argument("checkout", help="the folder of the authors' code")
        options.add_argument("data", type=Path, help="has coco_objects/ and coco/")
        options.add_argument(
            "output", type=Path, help="keeps the weights, so that a repeat resumes"
        )
        options.add_argument("--steps", type=int, default=steps)
        options.add_argument("--seeds", type=int, default=3)
        given = options.parse_args()
        sys.path.insert(0, given.checkout)
        torch.set_num_threads(1)
        self.steps, self.seeds = given.steps, range(1, given.seeds + 1)
        path = given.data / "coco_objects/train_caps.txt"
        self.captions = [line.split() for line in stream_lines(path)]
        self.gold = read_trees(given.data / "coco/dev_trees.txt")
        overrides = overrides | {
            "train_data_path": str(path),
            "validation_data_path": str(path.with_name("dev_caps.txt")),
            "vocabulary.max_words": 2000,
            "trainer.num_epochs": 1,
            "data_loader.batches_per_epoch": self.steps,
            "validation_data_loader.batches_per_epoch": 1,  # one epoch leaves nothing to choose
        }
        self._runs = plan_runs(config, overrides, self.seeds, given.output)
        self._scores: dict[str, list[list[float]]] = defaultdict(list)

    def train_ours(self, seed: int) -> Any:
        """Our parser, trained as `vgnsl experiment` trains it."""
        train(self._runs[seed - 1])
        return load_parser(self._runs[seed - 1].folder)

    @contextmanager
    def stored(self, model: torch.nn.Module, seed: int, name: str = "authors") -> Iterator[bool]:
        """Yields whether the authors' model needs training, and then keeps its weights."""
        path = self._runs[seed - 1].folder / f"{name}.th"
        if path.exists():
            model.load_state_dict(torch.load(path))
        yield not path.exists()
        torch.save(model.state_dict(), path)

    def add(self, row: str, trees: list[Tree]) -> None:
        """Score one seed's trees of the first gold sentences."""
        ours, pcfg = (score_trees(self.gold[: len(trees)], trees, c) for c in ("vgnsl", "pcfg"))
        recall = [ours["recall_by_label"][label] for label in ("NP", "VP", "PP")]
        self._scores[row].append([*recall, ours["f1"], pcfg["f1"]])
        print(f"{row}: F1 {ours['f1']:.1f}", file=sys.stderr)

    def report(self) -> None:
        """Print each row's means ± standard deviations, and its seeds' F1."""
        print("| | NP | VP | PP | F1 | F1, pcfg | F1 by seed |\n" + "| --- " * 7 + "|")
        for row, seeds in self._scores.items():
            cells = [
                f"{statistics.fmean(c):.1f}" + (f" ± {statistics.stdev(c):.1f}" if c[1:] else "")
                for c in zip(*seeds)
            ]
            print(f"| {row} | {' | '.join(cells)} | {', '.join(f'{s[3]:.1f}' for s in seeds)} |")
