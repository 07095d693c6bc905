"""Threaded kernels, the rounding of their factors, and their cache."""

import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from vgnsl_plugin.kernels.products import Product, narrow_rows, scaled
from vgnsl_plugin.training.threads import serial_blas, share, thread_count, threaded


@threaded
def visit(arrays, failing, part):
    visits, parts = arrays
    if part[0] == failing:
        raise ValueError
    for index in share(len(visits), part):
        visits[index] += 1
        parts[index] = part[0]


@pytest.mark.parametrize("threads", [1, 2, 3, 11], indirect=True)
@pytest.mark.parametrize("size", [0, 1, 100])
def test_the_parts_cover_every_index_once(threads, size):
    visits, parts = np.zeros(size, int), np.zeros(size, int)
    for _ in range(20):
        visit((visits, parts), -1)
    assert visits.tolist() == [20] * size
    assert len(set(parts)) == min(size, thread_count())


@pytest.mark.parametrize("threads", [1, 2], indirect=True)
def test_a_failure_in_any_part_is_raised(threads):
    for part in range(thread_count()):
        with pytest.raises(RuntimeError, match="kernel visit failed"):
            visit((np.zeros(4, int), np.zeros(4, int)), part)
        started = visit.running((np.zeros(4, int), np.zeros(4, int)), part)
        with pytest.raises(RuntimeError, match="kernel visit failed"), started:
            pass


@pytest.mark.parametrize("threads", [1, 2, 3, 11], indirect=True)
def test_a_block_may_run_another_kernel_and_torch(threads):
    outer, inner = np.zeros((2, 2, 100), int)
    for _ in range(20):
        with visit.running(tuple(outer), -1):
            visit(tuple(inner), -1)
            assert torch.ones(100_000).sum() == 100_000
    assert outer[0].tolist() == inner[0].tolist() == [20] * 100


def wait_for_the_other_thread():
    visits, deadline = np.zeros(100, int), time.monotonic() + 120
    with visit.running((visits, np.zeros(100, int)), -1):
        while not visits.all() and time.monotonic() < deadline:
            time.sleep(0.001)
        return visits.all()


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_another_thread_works_during_the_block_even_after_an_interrupt(threads):
    if thread_count() == 1:
        pytest.skip("this torch has no OpenMP")
    assert wait_for_the_other_thread()
    visits = np.zeros(100, int)
    with pytest.raises(KeyboardInterrupt), visit.running((visits, np.zeros(100, int)), -1):
        raise KeyboardInterrupt
    assert visits.tolist() == [1] * 100
    assert wait_for_the_other_thread()  # a team that was left open would take no more work


def test_numpys_threads_are_limited_and_given_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = counts()
        with serial_blas():
            assert counts() <= {1}
        assert counts() == before


def bfloat16_of(values):
    factor = np.empty(values.shape, np.int16)
    narrow_rows(values, factor)
    return factor


def test_rounding_to_bfloat16_and_back_is_torchs():
    # Every bfloat16, and the float32 values at and around the tie above it.
    bits = (np.arange(2**16)[:, None] << 16) + [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    values = bits.astype(np.uint32).view(np.float32)
    values[np.isnan(values)] = np.nan
    expected = torch.from_numpy(values).bfloat16().float()
    np.testing.assert_array_equal(scaled(bfloat16_of(values), np.float32(1)), expected)


def test_a_bfloat16_product_is_torchs():
    torch.manual_seed(0)
    left, right = torch.randn(9, 20), torch.randn(7, 20)
    actual = Product(bfloat16_of(left.numpy()), bfloat16_of(right.numpy()).T).compute()
    expected = 2 * (left.bfloat16() @ right.bfloat16().T).float()
    assert torch.equal(scaled(actual, np.float32(2)), expected)


def test_a_cached_kernel_follows_a_change_to_a_helper_in_another_file(tmp_path):
    (tmp_path / "user.py").write_text(
        "from helper import value\n"
        "from vgnsl_plugin.kernels.compiling import kernel\n"
        "@kernel\n"
        "def read(): return value()\n"
        "print(read(), len(read.stats.cache_hits))\n"
    )
    helper = (
        "from vgnsl_plugin.kernels.compiling import inlined\n@inlined\ndef value(): return {}\n"
    )
    outputs = []
    for value in (1, 1, 22):
        (tmp_path / "helper.py").write_text(helper.format(value))
        outputs.append(subprocess.check_output([sys.executable, tmp_path / "user.py"], text=True))
    assert outputs == ["1 0\n", "1 1\n", "22 0\n"]
