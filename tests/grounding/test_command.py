import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from tests.support.shapes import shapes_photo
from vgnsl_plugin.cli import main
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.grounding.picture import COLOURS
from vgnsl_plugin.tables import find_objects

CENTRES = {"red square": (0.2, 0.3), "blue ball": (0.8, 0.7)}


@pytest.fixture
def ground(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    shapes_photo((360, 180), CENTRES).save("photos/1.png")
    return lambda *arguments: main(["ground", *arguments, "--model", model])


def test_the_picture_has_each_phrase_in_its_colour(ground, capsys):
    assert ground("photos/1.png", "A red square beside a blue ball", "--output", "out.png") == 0
    points = re.findall(r": x (.*), y (.*)", capsys.readouterr().out)
    assert np.array(points, float) == pytest.approx(np.array([*CENTRES.values()]), abs=0.1)
    pixels = np.asarray(Image.open("out.png"))
    for (x, y), colour in zip(np.array(points, float), COLOURS):
        painted = (pixels == ImageColor.getrgb(colour)).all(axis=2)
        assert painted[int(360 * y), int(720 * x)] and painted[360:].sum() > 50


def test_the_page_is_self_contained_and_the_caption_stays_text(ground):
    caption = 'A red square </title><script src="x">&amp; a blue ball'
    assert ground("photos/1.png", caption, "--output", "out.html") == 0
    page, tags, reader = Path("out.html").read_text(), [], HTMLParser()
    reader.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    reader.feed(page)
    assert [attributes for tag, attributes in tags if tag == "script"] == [{}]
    assert all(a["src"].startswith("data:image/") for _, a in tags if "src" in a)
    texts, reader = [], HTMLParser()
    reader.handle_data = texts.append
    reader.feed(re.search("<figcaption>.*</figcaption>", page)[0])
    assert "".join(texts) == caption
    # The script pairs the layers with the tree's nodes and words, then with the objects.
    nodes = sum(a.get("class") in ("phrase", "word") for _, a in tags)
    layers = sorted({int(a["data-layer"]) for _, a in tags if "data-layer" in a})
    assert layers == list(range(nodes, sum(tag == "div" for tag, _ in tags))) != []


def test_a_table_goes_on_past_bad_photos_and_encodes_each_once(ground, capsys, monkeypatch):
    shapes_photo((50, 90), {"blue ball": (0.2, 0.2)}).save("photos/2.png")
    Path("photos/3.png").write_text("junk")
    rows = ["1.png,a red square and a zorb", "3.png,a ball", "4.png,a ball"]
    rows += ["2.png,a blue ball"] * 70 + ["1,a blue ball"]
    Path("in.csv").write_text("\n".join(["image,caption", *rows]))
    encoded, preprocess = [], Encoder.preprocess
    monkeypatch.setattr(Encoder, "preprocess", lambda *a: encoded.append(a) or preprocess(*a))
    assert ground("in.csv", "--images", "photos", "--output", "out.jsonl") == 0
    assert len(encoded) == 2
    assert "photos 2, missing or broken 2: 3.png, 4.png" in capsys.readouterr().err
    found = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert list(found[0]) == [*find_objects(["a ball"]), "point", "box", "score"]
    expected = [CENTRES["red square"], None, None, None, *[(0.2, 0.2)] * 70, CENTRES["blue ball"]]
    assert [row["point"] for row in found] == [p and pytest.approx(p, abs=0.1) for p in expected]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["photos/1.png", "--output", "a.png"], "either a photo and its caption"),
        (["photos/1.png", "a ball", "--output", "a.csv"], "is a .png, .jpg or .html"),
        (["photos/1.png", "a ball", "--output", "photos/1.png"], "is the photo"),
        (["photos/1.png", " ", "--output", "a.png"], "is empty"),
        (["in.txt", "--images", "gone", "--output", "a.csv"], "gone: is not a folder"),
        (["in.txt", "--images", "photos", "--output", "a.csv"], "--image-column"),
    ],
)
def test_faults_are_named(ground, capsys, arguments, message):
    Path("in.txt").write_text("a ball\n")
    assert ground(*arguments) == 1
    assert message in capsys.readouterr().err and not list(Path().glob("a.*"))
