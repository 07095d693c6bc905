"""Training many runs side by side."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from tqdm import tqdm

from vgnsl_plugin.experiments.recording import train
from vgnsl_plugin.experiments.runs import Run
from vgnsl_plugin.workers import parallel_map


def train_all(runs: Iterable[Run], jobs: int | None = None) -> None:
    """Finish these runs, in order, `jobs` at a time (default: one a core).

    A run that fails doesn't stop the others; the first error is raised at the end.
    """
    waiting = list({run.folder: run for run in runs if not run.finished}.values())
    if not waiting:
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = min(jobs or cores or 1, len(waiting))
    errors = []
    outcomes = parallel_map(_attempt, waiting, jobs, ordered=False, spawn=True)
    with _progress(waiting) as bar, closing(outcomes):
        for run, error in outcomes:
            if error is not None:
                errors.append(error)
                message = f"{run.name}, seed {run.seed} failed; see {run.folder / 'out.log'}"
                bar.write(message, file=sys.stderr)
    if errors:
        raise errors[0]


def _attempt(run: Run) -> tuple[Run, Exception | None]:
    try:
        train(run)
    except Exception as error:
        return run, error
    return run, None


@contextmanager
def _progress(runs: list[Run]) -> Iterator[tqdm]:
    """A progress bar of epochs. Other processes train them, so it counts their files."""
    stop = threading.Event()

    def epochs(run: Run) -> int:
        return run.planned_epochs if run.finished else len(list(run.folder.glob("epochs/*.npz")))

    def refresh() -> None:
        if (done := sum(map(epochs, runs))) > bar.n:
            finished = sum(run.finished for run in runs)
            bar.set_postfix_str(f"{finished} of {len(runs)} runs", refresh=False)
            bar.update(done - bar.n)

    def follow() -> None:
        while not stop.wait(2):
            refresh()

    total, initial = sum(run.planned_epochs for run in runs), sum(map(epochs, runs))
    with tqdm(desc="Training", total=total, initial=initial, unit="epoch") as bar:
        thread = threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield bar
        finally:
            stop.set()
            thread.join()
            refresh()
