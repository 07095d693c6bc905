"""The cache of compiled kernels."""

import subprocess
import sys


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
