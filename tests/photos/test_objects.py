"""`vgnsl prepare --objects`: features from COCO's annotations."""

import json
import shlex
import subprocess
import sys
from math import log
from pathlib import Path

import numpy as np
import pytest

from tests.support.scenes import lines, save
from vgnsl_plugin.cli import main
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.corpora.record import read_record
from vgnsl_plugin.files import InputError

COMMAND = ["prepare", "captions.csv", "--output", "out", "--dev-size", "0", "--objects", "a.json"]
# Presence, count and size, each of (person, dog).
EXPECTED = {
    "a man and two dogs": [1, 1, log(2) / 2, log(3) / 2, 0.1, 0.5],
    "a dog": [0, 1, 0, log(2) / 2, 0, 1],
}


def instances(numbers=(7, 8, 9), **changes):
    boxes = [(7, 18, 20, 10, 0), (7, 18, 100, 50, 0), (7, 1, 20, 10, 0), (7, 1, 200, 90, 1)]
    boxes += [(8, 18, 200, 100, 0)]
    document = {
        "images": [
            {"id": n, "file_name": f"{n:012}.jpg", "width": 200, "height": 100} for n in numbers
        ],
        "annotations": [
            {"image_id": n, "category_id": c, "bbox": [3, 4, w, h], "area": 1, "iscrowd": crowd}
            for n, c, w, h, crowd in boxes
            if n in numbers
        ],
        "categories": [{"id": 18, "name": "dog"}, {"id": 1, "name": "person"}],
    }
    return json.dumps(document | changes)


def write_captions(name="{:012}.jpg"):
    rows = {8: "a dog", 9: "a wall", 7: "a man and two dogs", 6: "a cloud"}
    rows = (f"{name.format(number)},{text}" for number, text in rows.items())
    save(Path("captions.csv"), lines(["image,caption", *rows]))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_captions()
    save(Path("a.json"), instances())


def assert_prepared():
    corpus = read_corpus("out", split="train")
    assert sorted(map(" ".join, corpus.captions)) == sorted(EXPECTED)
    expected = [EXPECTED[" ".join(tokens)] for tokens in corpus.captions]
    np.testing.assert_allclose(corpus.features.take(corpus.image_rows), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["{:012}.jpg", "val2014/COCO_val2014_{:012}.jpg", "{}"])
def test_features_by_any_name_of_the_image(name, capsys):
    write_captions(name)
    assert main(COMMAND) == 0
    assert_prepared()
    record = read_record("out")
    assert record["left_out"] == {name.format(n): "no annotated object" for n in (6, 9)}
    assert record["encoder"]["classes"] == ["person", "dog"]
    config = Path(shlex.split(capsys.readouterr().out.splitlines()[-1])[2])
    assert config.name == "vgnsl_hi_coco.jsonnet" and config.is_file()


def test_several_files_and_no_torch():
    save(Path("a.json"), instances([7]))
    save(Path("b.json"), instances([8, 9]).encode("utf-16"))
    program = (
        "import sys; sys.modules.update(torch=None, PIL=None); from vgnsl_plugin.cli import main;"
        f"sys.exit(main({[*COMMAND, 'b.json', '--tokenized']}))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert_prepared()


def test_no_photo_gives_such_features():
    from vgnsl_plugin.corpora.encoder import encode_photos

    assert main(COMMAND) == 0
    with pytest.raises(InputError, match="from object annotations"):
        encode_photos("a.jpg", "out")


@pytest.mark.parametrize(
    "text, options, message",
    [
        (instances()[:-9], [], "a.json, line 1: is not valid JSON"),
        ('{"images": [], "annotations": []}', [], "not a COCO instances file: 'categories' is"),
        (instances([1, 2]), [], "has none of the images of captions.csv"),
        (instances([9]), [], "has no annotated object for any image"),
        (instances([7, 7]), [], "two images the same id"),
        (instances(images=[]), [], "image_id 7 and the category_id 18"),
        (instances().replace('"width": 200', '"width": 0'), [], "has no valid size"),
        (instances(), ["b.json"], "b.json: has other categories than a.json"),
        (instances(), ["--encoder", "resnet18"], "--encoder: is for photos"),
    ],
    ids=range(9),
)
def test_faults_are_named(text, options, message, capsys):
    save(Path("a.json"), text)
    save(Path("b.json"), instances(categories=[]))
    assert main([*COMMAND, *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(Path("out").glob("*_caps.txt"))
