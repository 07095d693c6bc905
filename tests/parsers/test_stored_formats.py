"""What earlier releases stored still opens whole, and what is damaged is refused."""

import json
import shutil
import tarfile
import zlib

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES
from tests.support.commands import evaluate, predict
from tests.support.samples import EXPECTED, SAMPLES, TOKENS, assert_as_expected, behaviour
from vgnsl_plugin import InputError, load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers import storage
from vgnsl_plugin.parsers.registry import KINDS

ARCHIVES = [name for name in EXPECTED if name.endswith(".tar.gz")]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_behaves_as_when_it_was_written(name):
    assert_as_expected(behaviour(load_parser(SAMPLES / name)), name)


def contents(files):
    description = json.loads(files["parser.json"])
    del description["arrays_crc32"]
    return description, safetensors.numpy.load(files["parser.safetensors"])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_sample_of_which_loading_loses_nothing(kind):
    path = SAMPLES / "parser-v1" / kind
    stored = contents(storage.read_files(path))
    assert stored[0]["kind"] == kind
    np.testing.assert_equal(contents(storage.to_files(load_parser(path))), stored)


@pytest.mark.parametrize("name", ARCHIVES)
def test_allennlp_opens_an_archive_in_any_folder(name, tmp_path):
    archive = shutil.copy(SAMPLES / name, tmp_path)
    (output,) = predict(archive, [{"tokens": TOKENS}], tmp_path)
    found = {"tree": output["trees"], "confidences": output.get("confidences")}
    assert_as_expected(found | {"concreteness": output["word_concreteness"]}, name)

    gold = read_trees(FIXTURES / "demo/dev_trees.txt")
    f1 = score_trees(gold, load_parser(archive).parse([tree.tokens for tree in gold]))["f1"]
    assert evaluate(archive, FIXTURES / "demo/dev_trees.txt", tmp_path)["f1"] == f1


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model.tar.gz"


@given(data=st.data())
def test_an_archive_cut_or_altered_anywhere_is_refused(scratch, data):
    whole = (SAMPLES / "archive-v1/vgnsl.tar.gz").read_bytes()
    at = data.draw(st.integers(0, len(whole) - 1))
    # Bytes 4 to 9 and the file name after them are gzip's notes, which no checksum covers.
    altered = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]] if at > 40 else []
    for damaged in (whole[:at], *altered):
        scratch.write_bytes(damaged)
        with pytest.raises(InputError, match="model.tar.gz: is .*damaged"):
            load_parser(scratch)


@pytest.mark.parametrize("kind", ["vgnsl", "grammar", "consensus", "phrases", "phrases-distilled"])
def test_no_array_may_be_missing_or_of_another_size(kind):
    """The kernels don't check bounds, so loading must."""
    files = storage.read_files(SAMPLES / "parser-v1" / kind)
    description, arrays = contents(files)
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        for changed in (others, others | {name: array[:-1]}, others | {name: array[None]}):
            blob = safetensors.numpy.save(changed)
            header = json.dumps(description | {"arrays_crc32": zlib.crc32(blob)}).encode()
            with pytest.raises(InputError, match="sample: is damaged"):
                storage.from_files({"parser.json": header, "parser.safetensors": blob}, "sample")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer format.*Upgrade"),
        ({"normalisation": "lower-nfc-2"}, "newer format.*Upgrade"),
        ({"kind": "transformer"}, "newer.*'transformer'.*Upgrade"),
        ({"format": "other"}, "not written by vgnsl_plugin"),
        ({"arrays_crc32": 0}, "from another model"),
    ],
)
def test_a_description_that_this_release_does_not_know_is_refused(change, message):
    files = storage.read_files(SAMPLES / "parser-v1/vgnsl")
    changed = json.dumps(json.loads(files["parser.json"]) | change).encode()
    with pytest.raises(InputError, match=message):
        storage.from_files(files | {"parser.json": changed}, "sample")


@pytest.mark.parametrize("form", ["tar", "gztar", "bztar", "xztar", "zip"])
@pytest.mark.parametrize("top", [".", "grammar"])
def test_a_model_may_be_packed_again_in_any_ordinary_way(form, top, tmp_path):
    """Browsers unzip a download to model.tar, and people pack a folder under its name."""
    root = SAMPLES / "parser-v1" / ("grammar" if top == "." else "")
    packed = shutil.make_archive(str(tmp_path / "model"), form, root, top)
    assert_as_expected(behaviour(load_parser(packed)), "parser-v1/grammar")


def test_an_archive_of_several_models_is_refused(tmp_path):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(SAMPLES / "parser-v1", "runs")
    with pytest.raises(InputError, match="holds several models.*runs/consensus"):
        load_parser(tmp_path / "all.tar.gz")


@pytest.mark.parametrize("name", ["parser.json", "parser.safetensors"])
def test_one_of_the_two_files_stands_for_its_folder(name):
    assert load_parser(SAMPLES / "parser-v1/grammar" / name).kind == "grammar"


def test_a_deeply_nested_description_is_refused():
    files = storage.to_files(load_parser("left")) | {"parser.json": b"[" * 200_000}
    with pytest.raises(InputError, match="model: is damaged"):
        storage.from_files(files, "model")


@pytest.mark.parametrize("form", ["gztar", "zip"])
@pytest.mark.parametrize("name", ["config.json", "parser.json", "parser.safetensors"])
def test_a_small_archive_that_unpacks_to_a_huge_file_is_refused(form, name, tmp_path):
    folder = shutil.copytree(SAMPLES / "parser-v1/trivial", tmp_path / "model")
    with open(folder / name, "ab") as file:
        file.truncate(40_000_000)
    with pytest.raises(InputError, match=f"too large.*{name}.*40 MB"):
        load_parser(shutil.make_archive(str(folder), form, folder))
