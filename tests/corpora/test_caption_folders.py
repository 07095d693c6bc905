import json

import pytest

from tests.support.scenes import lines, save
from vgnsl_plugin.cli import main
from vgnsl_plugin.corpora.reading import open_captions, read_corpus
from vgnsl_plugin.files import InputError


def found(path):
    return [(c.image, c.split, c.text) for c in open_captions(path).captions]


def metadata(folder, *names):
    return save(
        folder / "metadata.jsonl", lines(json.dumps({"file_name": n, "text": "a"}) for n in names)
    )


@pytest.mark.parametrize(
    "names, splits",
    [
        (["train/a.jpg", "test/b.jpg", "c.jpg"], ["train", "test", "unlisted"]),
        (["data/train2017/a.jpg", "my-val/b.jpg", "eval/c.jpg"], ["train", "dev", "test"]),
        (["train_1.jpg", "x.testing.jpg"], ["train", "test"]),
        (["train/test_1.jpg"], ["train"]),
        (["cats/a.jpg", "trains/b.jpg", "contest/c.jpg"], [None] * 3),
        (["test_tube.jpg", "a.jpg", "b.jpg"], [None] * 3),
    ],
)
def test_splits_come_from_the_photos_paths(tmp_path, names, splits):
    expected = [(name, split, "a") for name, split in zip(names, splits)]
    assert found(metadata(tmp_path / "one", *names)) == found(tmp_path / "one") == expected
    for name in names:
        photo = save(tmp_path / "beside" / name, "")
        save(photo.with_suffix(".txt"), "a\n")
        metadata(
            (tmp_path / "many" / name).parent,
            *(n.split("/")[-1] for n in names if n.rpartition("/")[0] == name.rpartition("/")[0]),
        )
    assert (
        sorted(found(tmp_path / "beside")) == sorted(found(tmp_path / "many")) == sorted(expected)
    )


def test_the_nearest_metadata_counts(tmp_path):
    metadata(tmp_path, "x/1.jpg", "2.jpg")
    save(tmp_path / "x/metadata.csv", "file_name,text\n1.jpg,b\n")
    metadata(tmp_path / ".cache", "3.jpg")
    assert found(tmp_path) == [("2.jpg", None, "a"), ("x/1.jpg", None, "b")]


def test_a_text_file_beside_each_photo(tmp_path, caplog):
    files = {"a.png": "", "a.txt": "one\r\n\r\ntwo", "b.JPG": "", "b.JPG.txt": "", "c.jpg": ""}
    for name, text in (files | {"d.1.webp": "", "d.1.caption": "é", "notes.txt": "no"}).items():
        save(tmp_path / "5_x/y" / name, text.encode("utf-16"))
    assert [(image[6:], text) for image, _, text in found(tmp_path)] == [
        *[("a.png", "one"), ("a.png", "two"), ("b.JPG", ""), ("d.1.webp", "é")]
    ]
    assert "no text file beside them (1): 5_x/y/c.jpg" in caplog.text


def test_parquet_files_and_shards(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    (tmp_path / "data").mkdir()
    for split in ("train", "validation"):
        columns = {"image": [{"bytes": b"x", "path": f"{split[0]}.jpg"}], "Caption": [["a", "b"]]}
        path = tmp_path / f"data/{split}-00000-of-00001.parquet"
        parquet.write_table(pyarrow.table(columns), path)
    assert found(path) == [("v.jpg", None, "a"), ("v.jpg", None, "b")]
    assert [split for _, split, _ in found(tmp_path)] == ["train", "train", "dev", "dev"]


@pytest.mark.parametrize("left", ["part-0.npz", "moving-in"])
def test_an_interrupted_prepare_is_named(tmp_path, capsys, left):
    save(tmp_path / ".unfinished" / left, "")
    assert main(["check", str(tmp_path)]) == 1
    assert "`vgnsl prepare` didn't finish" in capsys.readouterr().err
    with pytest.raises(InputError, match="didn't finish"):
        read_corpus(tmp_path / "train_caps.txt")
