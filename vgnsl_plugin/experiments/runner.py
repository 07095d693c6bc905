"""Training many runs side by side."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing, contextmanager
from multiprocessing.connection import wait
from typing import Any

from tqdm import tqdm

from vgnsl_plugin.experiments.recording import train
from vgnsl_plugin.experiments.runs import Run

_Outcome = tuple[Run, BaseException | None]


def train_all(runs: Iterable[Run], jobs: int | None = None) -> None:
    """Finish these runs, in order, `jobs` at a time (default: one a core).

    A run that fails doesn't stop the others; the first error is raised at the end.
    """
    waiting = list({run.folder: run for run in runs if not run.finished}.values())
    if not waiting:
        return
    jobs = min(jobs or _cores(), len(waiting))
    errors = []
    outcomes = _here(waiting) if jobs == 1 else _in_workers(waiting, jobs)
    with _progress(waiting) as bar, closing(outcomes):
        for run, error in outcomes:
            if error is not None:
                errors.append(error)
                message = f"{run.name}, seed {run.seed} failed; see {run.folder / 'out.log'}"
                bar.write(message, file=sys.stderr)
    if errors:
        raise errors[0]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _here(runs: list[Run]) -> Generator[_Outcome, None, None]:
    for run in runs:
        try:
            train(run)
        except Exception as error:
            yield run, error


def _in_workers(runs: list[Run], jobs: int) -> Generator[_Outcome, None, None]:
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    with ProcessPoolExecutor(jobs, context, _start_worker, (lifeline,)) as pool, our_end:
        futures = {pool.submit(train, run): run for run in runs}
        for future in as_completed(futures):
            yield futures[future], future.exception()
        pool.shutdown()


def _start_worker(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and stop as soon as it gives up or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _progress(runs: list[Run]) -> Iterator[tqdm]:
    """A bar of epochs, counted in the runs' folders, since other processes train them."""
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
