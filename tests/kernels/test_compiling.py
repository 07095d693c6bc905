"""The cache of compiled kernels is a convenience, and never stops a command."""

import runpy

import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = """
from vgnsl_plugin.kernels.compiling import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def cache_hits(tmp_path, monkeypatch):
    """Defines the kernel anew, as a new process would, calls it, and counts its cache hits."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)

    def run():
        double = runpy.run_path(str(tmp_path / "doubling.py"), run_name=__name__)["double"]
        assert double(21) == 42
        return len(double.stats.cache_hits)

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_an_empty_or_cut_file_is_replaced(cache_hits, tmp_path, suffix, kept):
    assert [cache_hits(), cache_hits()] == [0, 1]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert [cache_hits(), cache_hits()] == [0, 1]


def test_a_full_disk_costs_only_the_compilation(cache_hits, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", fail)
    assert [cache_hits(), cache_hits()] == [0, 0]
