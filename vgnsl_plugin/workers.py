"""Mapping a function over a stream in worker processes.

Each worker has a pipe of its own. `ProcessPoolExecutor` shares one among them, and waits for ever
if a worker is killed while it writes.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Generator, Iterable
from multiprocessing.connection import wait
from typing import Any, TypeVar

Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Any], Result],
    items: Iterable[Any],
    jobs: int,
    *,
    ordered: bool = True,
    spawn: bool = False,
) -> Generator[Result, None, None]:
    """`map` in `jobs` processes, reading one item ahead. Closing the generator kills them.

    Unless `ordered`, results come as they are ready. With `spawn`, workers start afresh instead of
    as copies of this process. One job runs in this process.
    """
    if jobs == 1:
        yield from map(function, items)
        return
    context: Any = multiprocessing.get_context("spawn" if spawn else None)
    workers: list[Any] = []
    busy: list[Any] = []  # their pipes, in the order of their items

    def collect() -> tuple[Any, Result]:
        pipe: Any = busy[0] if ordered else wait(busy)[0]
        busy.remove(pipe)
        result, error = _unless_killed(pipe.recv)
        if error:
            raise error
        return pipe, result

    try:
        for item in items:
            results: list[Any] = []
            if len(workers) < jobs:
                pipe, theirs = context.Pipe()
                with theirs:
                    worker = context.Process(target=_serve, args=(function, theirs))
                    worker.start()
                    workers.append(worker)
            else:
                pipe, *results = collect()
            _unless_killed(pipe.send, item)
            busy.append(pipe)
            yield from results
        while busy:
            yield collect()[1]
    finally:
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.join()


def _unless_killed(transfer: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return transfer(*arguments)
    except (EOFError, OSError):
        cause = "a worker was killed, perhaps for lack of memory; try fewer --jobs"
        raise ChildProcessError(cause) from None


def _serve(function: Callable[[Any], Any], pipe: Any) -> None:
    """A worker's life. It leaves Ctrl-C to the parent, and ends when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            item = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send((function(item), None))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send((None, error))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
