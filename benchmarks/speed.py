"""The pace of VG-NSL+HI here and in the authors' code (ExplorerFreda/VGNSL).

Both get the same captions, word list, batch size and dimensions. They take turns, each in a process
of its own on one thread, and are timed in CPU time. A GPU is timed by the wall clock.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.reading import read_corpus

ROOT = Path(__file__).resolve().parents[1]
CASES = ["vgnsl_hi_coco:coco_objects", "vgnsl_hi:flickr8k"]  # features 240 and 2,048 wide
COLUMNS = {"training": "training, captions/s", "parsing": "parsing, captions/s", "memory": "MB"}


def measure(script: str, checkout: Path, **settings: Any) -> dict[str, Any]:
    print(f"Measuring {settings.get('config', checkout)} ...", file=sys.stderr)
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    environment = os.environ | dict.fromkeys(names, "1") | {"PYTHONPATH": str(checkout)}
    if settings["device"] == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""  # the authors' code takes any GPU that it sees
    with TemporaryDirectory() as folder:
        argument = json.dumps(settings | {"folder": folder}, default=str)
        command = [sys.executable, ROOT / "benchmarks" / script, argument]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{script} failed:\n{done.stderr[-3000:]}")
        return json.loads(Path(folder, "figures.json").read_text())


def copy_for_the_authors(data: Path, target: Path) -> None:
    """Their loader needs one or five captions for each row of features."""
    for split in ("train", "dev"):
        shutil.copy(data / f"{split}_caps.txt", target)
        corpus = read_corpus(data / f"{split}_caps.txt")
        assert corpus.features is not None
        five = np.array_equal(corpus.image_rows, np.arange(len(corpus)) // 5)
        rows = corpus.image_rows[:: 5 if five else 1]
        np.save(target / f"{split}_ims.npy", corpus.features.take(rows))


def spread(values: Any) -> str:
    figures = statistics.median(values), min(values), max(values)
    median, low, high = (f"{x:,.0f}" if x >= 20 else f"{x:.2f}" for x in figures)
    return f"{median} ({low} to {high})"


def compare(config: str, data: Path, arguments: argparse.Namespace) -> None:
    """Print the table's rows for one config and corpus."""
    clock = "perf_counter" if arguments.device == "cuda" else "process_time"
    shared = {"device": arguments.device, "clock": clock}
    path = ROOT / "training_configs" / f"{config}.jsonnet"
    ours, theirs = [], []
    with TemporaryDirectory() as copy:
        if arguments.authors:
            copy_for_the_authors(data, Path(copy))
        for _ in range(arguments.rounds):
            ours.append(measure("speed_ours.py", ROOT, config=path, data=data, **shared))
            if arguments.authors:
                Path(copy, "words.json").write_text(json.dumps(ours[-1]["words"]))
                settings = shared | {"data": copy, "batches": arguments.batches}
                source = arguments.authors.resolve() / "src"
                theirs.append(measure("speed_authors.py", source, **settings))
    ratios = [a["training"] / b["training"] for a, b in zip(ours, theirs)]
    for name, runs, ratio in ((config, ours, ratios), ("the authors' code", theirs, [])):
        if runs:
            cells = [spread([run[key] for run in runs]) for key in COLUMNS]
            print(
                f"| {data.name} | {name} | {' | '.join(cells)} | {spread(ratio) if ratio else ''} |"
            )


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    add = options.add_argument
    add("--data", required=True, type=Path, help="has folders of {train,dev}_{caps.txt,ims.npy}")
    add("--cases", nargs="+", default=CASES, metavar="CONFIG:FOLDER", help="default: %(default)s")
    add("--authors", type=Path, help="a checkout of ExplorerFreda/VGNSL")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--rounds", type=int, default=3)
    add("--batches", type=int, default=5, help="the authors', after one to warm up (default: 5)")
    arguments = options.parse_args()
    if arguments.authors and not (arguments.authors / "src/model.py").is_file():
        options.error(f"{arguments.authors} has no src/model.py")
    print(f"| corpus | code | {' | '.join(COLUMNS.values())} | times the authors' pace |")
    print("|---" * 6 + "|")
    for config, _, folder in (case.partition(":") for case in arguments.cases):
        compare(config, (arguments.data / folder).resolve(), arguments)


if __name__ == "__main__":
    main()
