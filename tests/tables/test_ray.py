"""The Ray Data example of docs/phrases.md, on two local workers."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conftest import ROOT
from vgnsl_plugin.tables import phrase_table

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
    ids = [None, *range(2**60, 2**60 + 39)]
    texts = captions * 10
    (tmp_path / "captions").mkdir()
    for part, (start, step) in enumerate(
        [(0, 3), (1, 3), (2, 3), (39, 1)]
    ):  # the last has no phrase
        column = pa.array(texts[start::step]).dictionary_encode()
        table = pa.table({"id": ids[start::step], "caption": column})
        pq.write_table(table, tmp_path / f"captions/{part}.parquet")
    page = (ROOT / "docs/phrases.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(import ray\n.*?)```", page, re.S)
    command = [sys.executable, "-c", START + example]
    subprocess.run(command, cwd=tmp_path, env=os.environ | OFFLINE, check=True, timeout=600)
    expected = phrase_table(texts, pa.array(ids), labels=["NP"], innermost=True)
    assert len(expected) == 40
    order = [("id", "ascending"), ("start", "ascending")]
    assert pq.read_table(tmp_path / "phrases").sort_by(order) == expected.sort_by(order)
