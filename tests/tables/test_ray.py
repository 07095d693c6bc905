"""The Ray Data example of docs/phrases.md, on two local workers."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.conftest import ROOT
from tests.tables.test_phrases import pq, rows_of, write_table
from vgnsl_plugin.tables import find_phrases

# Ray stays on the loopback address and reports nothing.
OFFLINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED": "1",
    "RAY_worker_niceness": "0",  # else the other tests starve its workers
}
# Even without a dashboard or statistics, its API server asks cloud metadata services where it
# runs, so that process is not started. Nor is a TPU looked for, which asks them too.
START = """
import ray, unittest.mock
with unittest.mock.patch("ray._private.node.Node.start_api_server"):
    ray.init("local", num_cpus=2, num_gpus=0, resources={"TPU": 0}, include_dashboard=False,
             object_store_memory=100 << 20)
"""


@pytest.mark.skipif(not find_spec("ray"), reason="needs Ray")
def test_the_example_gives_the_rows_of_one_call(tmp_path):
    captions = ["A dog on a red sofa.", None, "Two men with a hat", ""]
    rows = [(f"{number:03}", captions[number % 4]) for number in range(40)]
    (tmp_path / "captions").mkdir()
    for part in range(4):  # two of the files have no phrase at all
        write_table(tmp_path / f"captions/{part}.parquet", [("x", " "), *rows[part::4]])
    page = (ROOT / "docs/phrases.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(import ray\n.*?)```", page, re.S)
    command = [sys.executable, "-c", START + example]
    subprocess.run(command, cwd=tmp_path, env=os.environ | OFFLINE, check=True, timeout=600)
    ids, texts = zip(*rows)
    expected = rows_of(find_phrases(texts, ids, labels=["NP"], innermost=True))
    assert len(expected) == 40
    assert sorted(rows_of(pq.read_table(tmp_path / "phrases").to_pydict())) == expected
