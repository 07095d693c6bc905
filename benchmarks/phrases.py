"""`vgnsl phrases` or `vgnsl objects`, from a CSV of raw captions to a table, beside spaCy.

`phrases` writes base NPs, and spaCy gives its noun chunks, without `ner` and `lemmatizer`. With
`--objects`, spaCy also gives each chunk's head and lemma, so it lacks only `ner`.

speed   CPU time of the whole command, start-up and files included, on each caption once. spaCy
        gets a sample of the same captions in memory, and its start-up is left out.
jobs    Wall time of `--jobs 1` and `--jobs 2`. It needs two idle cores.
memory  Peak resident memory for 100,000 rows and for `--rows`.

`jobs` and `memory` repeat the captions to fill their rows.
"""

import argparse
import csv
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from vgnsl_plugin.corpora.reading import open_captions


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def write_table(path: Path, captions: list[str], rows: int) -> Path:
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "caption")])
        csv.writer(file).writerows(enumerate(islice(cycle(captions), rows)))
    return path


def run_command(table: Path, arguments: argparse.Namespace, jobs: int = 1) -> Cost:
    job = ["objects"] if arguments.objects else ["phrases", "--label", "NP", "--innermost"]
    command = [sys.executable, "-m", "vgnsl_plugin", *job, table, "--jobs", str(jobs)]
    command += ["--output", table.with_name(f"out.{arguments.format}")]
    start = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes)


def speed(captions: list[str], folder: Path, arguments: argparse.Namespace) -> None:
    import spacy

    unused = ["ner"] if arguments.objects else ["ner", "lemmatizer"]
    nlp = spacy.load(arguments.spacy_model, exclude=unused)
    table = write_table(folder / "in.csv", captions, len(captions))
    one = write_table(folder / "one.csv", captions, 1)
    run_command(one, arguments)  # the first run after an install compiles the kernels
    list(nlp.pipe(captions[:100]))
    theirs, ours, start_ups, step = [], [], [], max(len(captions) // arguments.sample, 1)
    for turn in range(arguments.rounds):
        sample, start = captions[turn::step], time.process_time()
        for doc in nlp.pipe(sample):
            [(c.start_char, c.end_char, c.text, c.root.lemma_) for c in doc.noun_chunks]
        theirs.append(len(sample) / (time.process_time() - start))
        ours.append(run_command(table, arguments).cpu)
        start_ups.append(run_command(one, arguments).cpu)
    peer, whole, start_up = map(statistics.median, (theirs, ours, start_ups))
    print(f"{len(captions):,} captions; captions a CPU second, median of {arguments.rounds}")
    print(f"{nlp.meta['name']} {nlp.meta['version']:<22} {peer:>7,.0f}")
    for name, seconds in (
        ("whole command", whole),
        (f"after start-up ({start_up:.1f} s)", whole - start_up),
    ):
        print(f"{name:<34} {len(captions) / seconds:>7,.0f}  {len(captions) / seconds / peer:.1f}x")


def jobs(captions: list[str], folder: Path, arguments: argparse.Namespace) -> None:
    table = write_table(folder / "in.csv", captions, arguments.rows)
    one, two = (run_command(table, arguments, count) for count in (1, 2))
    print(f"{arguments.rows:,} rows: {one.wall:.1f} s with one job and {two.wall:.1f} s with two")
    print(f"{one.wall / two.wall:.2f}x; CPU time {one.cpu:.1f} s and {two.cpu:.1f} s")


def memory(captions: list[str], folder: Path, arguments: argparse.Namespace) -> None:
    for rows in (100_000, arguments.rows):
        cost = run_command(write_table(folder / "in.csv", captions, rows), arguments)
        print(f"{rows:>9,} rows: {cost.megabytes:.0f} MB, {cost.cpu:.1f} CPU seconds")


def main() -> None:
    measures = {function.__name__: function for function in (speed, jobs, memory)}
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("measure", choices=measures)
    options.add_argument("captions", nargs="+", help="files of captions")
    options.add_argument("--objects", action="store_true", help="time `vgnsl objects`")
    options.add_argument("--format", choices=["parquet", "csv", "jsonl"], default="parquet")
    options.add_argument("--spacy-model", default="en_core_web_sm", help="a name or a folder")
    options.add_argument("--sample", type=int, default=5000, help="captions a round for spaCy")
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--rows", type=int, default=1_000_000)
    arguments = options.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Published captions are tokenised, so their punctuation is put back on its word.
    lines = (
        caption.text for path in arguments.captions for caption in open_captions(path).captions
    )
    captions = [re.sub(r" ([.,;:!?]|'s\b|n't\b)", r"\1", line) for line in lines]
    with tempfile.TemporaryDirectory() as folder:
        measures[arguments.measure](captions, Path(folder), arguments)


if __name__ == "__main__":
    main()
