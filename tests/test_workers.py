import os
import signal
import subprocess
import sys
import time
from itertools import count, islice

import pytest

from vgnsl_plugin.workers import parallel_map


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_few_items_are_read_ahead(jobs):
    numbers = count()
    assert list(islice(parallel_map(str, numbers, jobs), 20)) == list(map(str, range(20)))
    assert next(numbers) <= 20 + jobs


def nap(seconds):
    time.sleep(seconds)
    return seconds


def test_unordered_results_do_not_wait_for_a_slow_one():
    assert list(islice(parallel_map(nap, [600, 0, 0.01], 2, ordered=False), 2)) == [0, 0.01]


def test_a_workers_error_is_raised_in_the_parent():
    with pytest.raises(ValueError, match="invalid literal"):
        list(parallel_map(int, ["1", "x"], 2))


def test_a_killed_worker_is_an_error():
    with pytest.raises(ChildProcessError, match="a worker was killed"):
        list(parallel_map(os._exit, [1], 2))


@pytest.mark.parametrize("stops", [[signal.SIGKILL], [signal.SIGINT] * 2], ids=["kill", "ctrl-c"])
def test_busy_workers_end_with_their_parent(stops):
    code = (
        "import signal, time, vgnsl_plugin.workers as w\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for _ in w.parallel_map(time.sleep, [0, 600, 600], 2): print(flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        assert process.stdout.readline()
        for stop in stops:
            process.send_signal(stop)
            time.sleep(0.05)
        process.communicate(timeout=60)  # the pipe stays open for as long as a worker lives
