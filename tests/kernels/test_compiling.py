"""The cache of compiled kernels, and the two widths of a tile."""

import os
import subprocess
import sys

import pytest

USER = """
from helper import value
from vgnsl_plugin.kernels.compiling import kernel
@kernel
def read(): return value()
print(read(), len(read.stats.cache_hits))
"""
HELPER = "from vgnsl_plugin.kernels.compiling import inlined\n@inlined\ndef value(): return {}\n"
# Permissions don't stop root, so this fails the probe by which Numba finds a folder writable.
READ_ONLY = """
import tempfile
real = tempfile.TemporaryFile
def probe(dir):
    if {refused}:
        raise PermissionError(dir)
    return real(dir=dir)
tempfile.TemporaryFile = probe
"""


@pytest.fixture
def run(tmp_path):
    """Runs `first` and then a module with one kernel, which prints its value and its cache hits."""
    (tmp_path / "user.py").write_text(USER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}

    def run(first="", module="user", **variables):
        code = f"import sys\nsys.path.insert(0, {str(tmp_path)!r})\n{first}\nimport {module}"
        environment = kept | {"XDG_CACHE_HOME": str(tmp_path / "home")} | variables
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, text=True, env=environment).strip()

    return run


def test_a_cached_kernel_follows_a_change_to_a_helper_in_another_file(run, tmp_path):
    assert [run(), run()] == ["1 0", "1 1"]
    (tmp_path / "helper.py").write_text(HELPER.format(22))
    assert run() == "22 0"


def test_a_read_only_install_uses_its_warm_cache(run):
    nowhere = READ_ONLY.format(refused=True)
    assert [run(nowhere), run(), run(nowhere)] == ["1 0", "1 0", "1 1"]


def test_a_cold_read_only_install_caches_in_the_home_folder(run, tmp_path):
    only_home = READ_ONLY.format(refused="dir.endswith('__pycache__')")
    assert [run(only_home), run(only_home)] == ["1 0", "1 1"]
    assert not list(tmp_path.glob("__pycache__/*"))


@pytest.mark.parametrize(
    "removal",
    [
        "from numba.core import caching; del caching.InTreeCacheLocator",
        "import vgnsl_plugin.kernels.caching as ours; ours.rtsys = None",
    ],
)
def test_the_cache_works_without_a_private_part_of_numba(run, removal):
    assert [run(removal), run(removal)] == ["1 0", "1 1"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_costs_one_compilation(run, tmp_path, pattern):
    run()
    (damaged,) = (tmp_path / "__pycache__").glob(pattern)
    damaged.write_bytes(damaged.read_bytes()[:20])
    assert [run(), run()] == ["1 0", "1 1"]


PRODUCTS = """
import numpy as np
from vgnsl_plugin.kernels import products, tiles
random = np.random.default_rng(0)
rows, matrix = random.normal(size=(13, 37)), random.normal(size=(37, 70))
for quantised in (False, True):
    found = products.Linear(matrix, 1, quantised)(rows)[:, :70]
    np.testing.assert_allclose(found, rows @ matrix + 1, atol=5e-3)
print(tiles.COLUMNS, len(products._affine.stats.cache_hits))
"""


def test_a_cache_for_the_generic_cpu_serves_every_host(run, tmp_path):
    (tmp_path / "multiply.py").write_text(PRODUCTS)
    host = "import llvmlite.binding as b;b.get_host_cpu_features=lambda: b.FeatureMap(avx512f={})"
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [run(host.format(wide), "multiply", **variables) for wide in (True, False)]
    assert outputs == ["16 0", "16 2"]


PARSE = """
from vgnsl_plugin.tables import find_objects
found = find_objects(["A man in a red shirt, " * 12 + "and two small dogs by a lake."])
print(found["text"].tolist(), found["confidence"].round(1).tolist())
"""


def test_the_other_tile_width_gives_the_same_results_and_keeps_its_own_cache(run, tmp_path):
    """LLVM splits vectors that are wider than the registers, so both widths run on any CPU."""
    (tmp_path / "both.py").write_text(PRODUCTS + PARSE)
    other = "from vgnsl_plugin.kernels import compiling; compiling.HAS_AVX512 ^= True"
    outputs = [run(first, "both").split("\n") for first in ("", other, "")]
    (own, rows), (changed, other_rows), (_, rows_again) = outputs
    assert {own.split()[0], changed.split()[0]} == {"16", "64"}
    assert rows == other_rows == rows_again and "two small dogs" in rows
