"""VG-NSL+HI here and in the authors' code (ExplorerFreda/VGNSL): training, parsing and memory.

Both get the same captions, word list, batch size, dimensions and threads, one after the other,
each in a process of its own. Times are by the wall clock, so keep the machine idle.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.reading import read_corpus

MSCOCO_IMAGES = 82_783


def measure(side: str, threads: int, device: str, **settings: Any) -> dict[str, float]:
    """Run speed_SIDE.py, which writes its figures into the run's folder."""
    print(f"Measuring {side} on {threads} thread(s) ...", file=sys.stderr)
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    environment = os.environ | dict.fromkeys(names, str(threads))
    if device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""  # the authors' code takes any GPU that it sees
    script = Path(__file__).with_name(f"speed_{side}.py")
    argument = json.dumps(settings | {"device": device}, default=str)
    done = subprocess.run(
        [sys.executable, script, argument], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{script} failed:\n{done.stderr[-3000:]}")
    return json.loads(Path(settings["folder"], f"{side}.json").read_text())


def repeat_to_mscoco_size(data: Path, target: Path) -> None:
    """Each copy of the corpus respells its rare words, until there are enough different ones."""
    corpus = read_corpus(data / "train_caps.txt")
    if corpus.features is None or len(corpus) != 5 * len(corpus.features):
        sys.exit(f"{data}: --mscoco-size needs five captions an image")
    target.mkdir()
    shape = MSCOCO_IMAGES, corpus.features.width
    features = np.lib.format.open_memmap(target / "train_ims.npy", "w+", np.float32, shape)
    words, counts = np.unique([w for c in corpus.captions for w in c], return_counts=True)
    rare = set(words[counts < 30].tolist())
    with open(target / "train_caps.txt", "w", encoding="utf-8") as lines:
        for copy, first in enumerate(range(0, MSCOCO_IMAGES, len(corpus.features))):
            rows = np.arange(min(len(corpus.features), MSCOCO_IMAGES - first))
            features[first + rows] = corpus.features.take(rows)
            for caption in corpus.captions[: 5 * len(rows)]:
                print(*(w + "x" * (copy % 4) if w in rare else w for w in caption), file=lines)
    features.flush()
    for name in ("dev_caps.txt", "dev_ims.npy"):
        (target / name).write_bytes((data / name).read_bytes())


def compare(ours: dict[str, float], theirs: dict[str, float]) -> None:
    print("| | here | authors | ratio |\n|---|---|---|---|")
    for label, our_key, their_key in (
        ("training pass, captions/s", "training", "training"),
        ("whole epoch, with our validation and checkpoints", "epoch", "training"),
        ("parsing, captions/s", "parsing", "parsing"),
        ("peak memory, MB", "memory", "memory"),
    ):
        a, b = ours[our_key], theirs[their_key]
        print(f"| {label} | {a:,.0f} | {b:,.1f} | {a / b:.3g}× |")


def compare_sizes(small: dict[str, float], large: dict[str, float]) -> None:
    print("| | as given | MSCOCO's size |\n|---|---|---|")
    for label, value in (
        ("captions", lambda run: f"{run['captions']:,}"),
        ("words", lambda run: f"{run['words']:,}"),
        ("from the imports to the first batch's end, s", lambda run: f"{run['start']:.1f}"),
        ("training pass, µs a caption", lambda run: f"{1e6 / run['training']:.0f}"),
        ("whole epoch, s", lambda run: f"{run['captions'] / run['epoch']:.1f}"),
        ("peak memory, MB", lambda run: f"{run['memory']:,.0f}"),
    ):
        print(f"| {label} | {value(small)} | {value(large)} |")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    add = options.add_argument
    add("--authors", required=True, type=Path, help="a checkout of ExplorerFreda/VGNSL")
    add("--data", required=True, type=Path, help="a folder of {train,dev}_{caps.txt,ims.npy}")
    add("--threads", type=int, nargs="+", default=[1, 2])
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--epochs", type=int, default=3, help="ours; the first warms up (default: 3)")
    add("--batches", type=int, default=20, help="theirs, after one to warm up (default: 20)")
    add("--mscoco-size", action="store_true", help="also train on the data repeated to that size")
    arguments = options.parse_args()
    if not (arguments.authors / "src/model.py").is_file():
        options.error(f"{arguments.authors} has no src/model.py")
    if arguments.epochs < 2:
        options.error("--epochs must be at least 2")

    with TemporaryDirectory() as scratch:
        for number, threads in enumerate(arguments.threads):
            machine = threads, arguments.device
            shared = {"data": arguments.data.resolve(), "folder": Path(scratch, str(number))}
            ours = measure("ours", *machine, epochs=arguments.epochs, **shared)
            source = arguments.authors.resolve() / "src"
            theirs = measure(
                "authors", *machine, source=source, batches=arguments.batches, **shared
            )
            print(f"\n{arguments.device}, {threads} thread(s)\n")
            compare(ours, theirs)
            if arguments.mscoco_size and number == 0:
                data = Path(scratch, "mscoco")
                repeat_to_mscoco_size(arguments.data, data)
                large = measure("ours", *machine, epochs=1, data=data, folder=data / "run")
                print()
                compare_sizes(ours, large)


if __name__ == "__main__":
    main()
