import json
import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import FIXTURES
from tests.support.scenes import SCENES, WRITERS, flat, lines, pairs, save, write_features
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.corpora.names import match_names
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.files import InputError

BY_IMAGE = list(SCENES)
BY_CAPTION = [name for name, _ in flat(SCENES)]
TEXTS = [text for _, text in flat(SCENES)]


@pytest.mark.parametrize("ids", [None, BY_IMAGE, BY_CAPTION, range(6)], ids=str)
@pytest.mark.parametrize("rows", [BY_IMAGE, BY_CAPTION], ids=len)
@pytest.mark.parametrize("apart", [False, True])
def test_rows_and_ids_by_image_or_by_caption(tmp_path, rows, ids, apart):
    features = write_features(tmp_path, rows, "x_", ids=False)
    if ids:
        save(tmp_path / "x_ids.txt", lines(ids))
    path = save(tmp_path / ("de_caps.txt" if apart else "x_caps.txt"), lines(TEXTS))
    corpus = read_corpus(path, features=features if apart else None)
    assert pairs(corpus) == flat(SCENES)
    assert len(set(corpus.image_rows)) == 3


def test_uneven_numbers_of_captions(tmp_path):
    write_features(tmp_path, ["1.jpg", "2.jpg"], "x_")
    save(tmp_path / "x_ids.txt", "1.jpg\n1.jpg\n1.jpg\n2.jpg\n")
    corpus = read_corpus(save(tmp_path / "x_caps.txt", "a\nb\nc\nd\n"))
    assert corpus.image_rows.tolist() == [0, 0, 0, 1]


def test_empty_captions_keep_their_place(tmp_path):
    write_features(tmp_path, BY_IMAGE, "x_", ids=False)
    save(tmp_path / "x_trees.txt", "cat\n( a dog )\n\n(NP (NN bird))\n")
    corpus = read_corpus(save(tmp_path / "x_caps.txt", "\ncat\na dog\n \nbird\n\n\n\n"))
    assert pairs(corpus) == list(zip(BY_CAPTION, ["", "cat", "a dog", "", "bird", ""]))
    assert [tree.tokens for tree in corpus.trees] == corpus.captions


def test_blank_lines_that_could_be_captions_are_mentioned(tmp_path, caplog):
    write_features(tmp_path, BY_IMAGE, "x_", ids=False)
    assert len(read_corpus(save(tmp_path / "x_caps.txt", "a\nb\nc\n\n\n\n"))) == 3
    assert "blank last lines (3) are ignored" in caplog.text


@pytest.mark.parametrize(
    "count, ids, message",
    [
        (5, None, "5 captions don't divide among the 3 rows"),
        (2, None, "2 captions don't divide among the 3 rows"),
        (5, BY_IMAGE, "5 captions don't divide among the 3 ids"),
        (6, BY_IMAGE[:2], "2 ids of 2 images, but .* has 3 rows"),
        (6, BY_IMAGE * 2, "interleaved"),
        (6, ["a", "", "c"], "line 2: is blank"),
    ],
)
def test_counts_that_do_not_fit(tmp_path, count, ids, message):
    write_features(tmp_path, BY_IMAGE, "x_", ids=False)
    if ids:
        save(tmp_path / "x_ids.txt", lines(ids))
    with pytest.raises(InputError, match=message):
        read_corpus(save(tmp_path / "x_caps.txt", lines(TEXTS[:count])))


def demo_corpus(folder, captions, rows):
    """The demo's first captions and rows. It has five captions an image."""
    np.save(folder / "x_ims.npy", np.load(FIXTURES / "demo/train_ims.npy")[rows])
    texts = (FIXTURES / "demo/train_caps.txt").read_text("utf-8").splitlines()
    return save(folder / "x_caps.txt", lines(texts[captions]))


@pytest.mark.parametrize("ids", [False, True])
@pytest.mark.parametrize("count", [100, 200])
def test_captions_cut_short_are_not_paired(tmp_path, count, ids):
    if ids:
        save(tmp_path / "x_ids.txt", lines(range(100)))
    with pytest.raises(InputError, match="runs of 5 about one image.* cut short"):
        read_corpus(demo_corpus(tmp_path, slice(count), slice(100)))


def test_the_pairing_is_reported(tmp_path, caplog):
    caplog.set_level("INFO")
    read_corpus(demo_corpus(tmp_path, slice(0, 500, 5), slice(100)))
    assert "paired 100 captions by position with 100 of 100 rows" in caplog.text
    read_corpus(demo_corpus(tmp_path, slice(100), np.arange(100) // 5))
    assert "paired 100 captions by position with 20 of 100 rows" in caplog.text


def test_counts_that_the_ids_contradict(tmp_path):
    path, ids = demo_corpus(tmp_path, slice(100), slice(100)), np.arange(500) // 5
    save(tmp_path / "x_ids.txt", lines(ids[:100]))
    with pytest.raises(InputError, match="the ids repeat an image, but its rows .* differ"):
        read_corpus(path)
    save(tmp_path / "x_ids.txt", lines(ids))
    with pytest.raises(InputError, match="has 100 captions, but .* has ids for 500"):
        read_corpus(path.rename(tmp_path / "de.txt"), features=tmp_path / "x_ims.npy")


def test_an_image_without_a_row_is_reported_and_nothing_shifts(tmp_path, caplog):
    path = WRITERS["csv"](tmp_path, SCENES)
    corpus = read_corpus(path, features=write_features(tmp_path, ["103", "101"]))
    assert pairs(corpus) == [pair for pair in flat(SCENES) if pair[0] != "102.jpg"]
    assert "(1): 102.jpg" in caplog.text
    with pytest.raises(InputError, match="none of its images"):
        read_corpus(path, features=write_features(tmp_path, ["7"]))


def test_named_captions_and_rows_without_ids(tmp_path, caplog):
    features = write_features(tmp_path, BY_IMAGE, ids=False)
    assert pairs(read_corpus(WRITERS["csv"](tmp_path, SCENES), features=features)) == flat(SCENES)
    assert "taken to follow the order" in caplog.text
    interleaved = save(tmp_path / "a.tsv", lines(f"{name}\ta b" for name in BY_IMAGE * 2))
    with pytest.raises(InputError, match="nothing says which of the 3 rows"):
        read_corpus(interleaved, features=features)


def test_cocos_numbers_join_too(tmp_path):
    document = {
        "images": [{"id": 7, "file_name": "COCO_val_007.jpg"}],
        "annotations": [{"image_id": "7", "caption": "a"}],
    }
    path = save(tmp_path / "a.json", json.dumps(document))
    assert pairs(read_corpus(path, features=write_features(tmp_path, ["8", "7"]))) == [
        ("7.jpg", "a")
    ]


def test_names_match_loosely_only_when_nothing_is_in_doubt():
    present = ["val/007.JPG", "a/1.jpg", "2.jpg", "3.png", "4.jpg", "b/5.jpg", "c/5.jpg"]
    names = ["7", "b/1.jpg", "x/2.jpg", "y/2.jpg", "3.jpg", "4.jpg.1", "/home/c/5.jpg"]
    assert match_names(names, present, "f") == {"7": "val/007.JPG", "/home/c/5.jpg": "c/5.jpg"}
    with pytest.raises(InputError, match="could be b/5.jpg or c/5.jpg"):
        match_names(["5.jpg"], present, "f")


def test_tokens_come_from_the_trees_but_a_shift_is_an_error(tmp_path):
    path = save(tmp_path / "x_caps.txt", "A bat.\n( a ) cat\nA dog\n")
    trees = ["( A ( bat . ) )", "( ( **LP** a **RP** ) cat )", "( A dog )"]
    save(tmp_path / "x_ground-truth.txt", lines(trees))
    assert read_corpus(path).captions[:2] == [["A", "bat", "."], ["(", "a", ")", "cat"]]
    with pytest.raises(InputError, match="line 1: the tree is over 'A dog', but line 1"):
        read_corpus(path, trees=save(tmp_path / "t", lines(trees[::-1])))
    with pytest.raises(InputError, match="2 trees for the 3 captions"):
        read_corpus(path, trees=save(tmp_path / "t", lines(trees[:2])))


def test_a_sample_of_trees_beside_the_captions_is_not_used(tmp_path, caplog):
    save(tmp_path / "x_trees.txt", "( a dog )\n")
    assert read_corpus(save(tmp_path / "x_caps.txt", "a dog\nb\nc\nd\n")).trees is None
    assert "1 trees for the 4 captions" in caplog.text


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "u1"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape, axes", [((5, 6), ()), ((5, 3, 6), 1), ((5, 6, 2, 2), (2, 3))])
def test_regions_and_maps_are_averaged(tmp_path, monkeypatch, shape, axes, order, dtype):
    monkeypatch.setattr("vgnsl_plugin.corpora.features._BLOCK_BYTES", 100)
    values = np.random.default_rng(0).integers(0, 200, shape)
    np.save(tmp_path / "a.npy", values.astype(dtype, order=order))
    features = FeatureFile(tmp_path / "a.npy")
    taken = features.take(np.array([4, 0, 4]))
    assert (len(features), features.width, taken.dtype) == (5, 6, np.float32)
    np.testing.assert_allclose(taken, values.mean(axes)[[4, 0, 4]], rtol=1e-6)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
@pytest.mark.parametrize("shape", [(9, 4), (9, 2, 4)])
def test_a_bad_value_names_its_row(tmp_path, monkeypatch, shape, value):
    monkeypatch.setattr("vgnsl_plugin.corpora.features._BLOCK_BYTES", 100)
    values = np.ones(shape)
    values[7, 1] = value
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match="row 7 .* NaN or infinite"):
        FeatureFile(tmp_path / "a.npy")


def test_damaged_feature_files(tmp_path):
    path = tmp_path / "a.npy"
    for array, message in [(np.ones(3), "has shape"), (np.array([["a"]]), "not numbers")]:
        np.save(path, array)
        with pytest.raises(InputError, match=message):
            FeatureFile(path)
    np.save(path, np.ones((3, 3)))
    with pytest.raises(InputError, match="cut short"):
        FeatureFile(save(path, path.read_bytes()[:-1]))
    with pytest.raises(InputError, match="not a .npy file"):
        FeatureFile(save(path, "1,2\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA and sparse files")
def test_regions_larger_than_the_memory_allowed(tmp_path):
    regions = np.lib.format.open_memmap(tmp_path / "x_ims.npy", "w+", "f4", (3000, 36, 2048))
    regions[-1, 0] = 36
    regions.flush()
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({regions.nbytes // 2},) * 2)
from vgnsl_plugin.corpora.features import FeatureFile
print(FeatureFile({str(tmp_path / "x_ims.npy")!r}).take([0, 2999]).sum(1))
"""
    environment = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": ":".join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["[", "0.", "2048.]"]


def save_arrays(path, content):
    if path.suffix == ".npz":
        np.savez(path, **content)
        return path
    torch = pytest.importorskip("torch", minversion="2.10")
    from safetensors.torch import save_file

    tensors = {k: v if type(v) is list else torch.tensor(v).bfloat16() for k, v in content.items()}
    (save_file if path.suffix == ".safetensors" else torch.save)(tensors, path)
    return path


@pytest.mark.parametrize("suffix", [".npz", ".pt", ".safetensors"])
def test_features_in_other_containers(tmp_path, suffix):
    rows = np.array([[103, 1], [101, 1], [102, 1]], np.float32)
    names = ["103.jpg", "101.jpg", "102.jpg"]
    captions, path = WRITERS["csv"](tmp_path, SCENES), tmp_path / f"captions_ims{suffix}"
    layouts = [dict(zip(names, rows)), dict(zip(names, rows[:, None])), {"x": np.sort(rows, 0)}]
    for content in layouts + [{"x": rows, "image_ids": names}] * (suffix != ".safetensors"):
        save_arrays(path, content)
        assert pairs(read_corpus(captions)) == flat(SCENES)
    with pytest.raises(InputError, match="one array of features.* it has image, text"):
        FeatureFile(save_arrays(path, {"image": rows, "text": rows}))
    with pytest.raises(InputError, match=f"cut short, or not a {suffix}"):
        FeatureFile(save(path, path.read_bytes()[:-30]))
