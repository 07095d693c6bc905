import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageColor

from tests.support.shapes import shapes_photo
from vgnsl_plugin.cli import main
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.grounding import locate
from vgnsl_plugin.grounding.picture import COLOURS
from vgnsl_plugin.grounding.regions import RegionLocator
from vgnsl_plugin.tables import find_objects

CENTRES = {"red square": (0.2, 0.3), "blue ball": (0.8, 0.7)}
ADDED = ["point", "box", "score", "boxes", "found", "entity", "image", "width", "height"]


@pytest.fixture
def ground(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    shapes_photo((360, 180), CENTRES).save("photos/1.png")
    return lambda *arguments: main(["ground", *arguments, "--model", model])


def rows_of(path):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def write_table(*rows):
    Path("in.csv").write_text("\n".join(["image,caption", *rows]))
    return "in.csv", "--images", "photos", "--output"


def test_the_picture_has_each_phrase_in_its_colour(ground, capsys, model):
    caption = "A red square beside a blue ball"
    assert ground("photos/1.png", caption, "--output", "out.png") == 0
    points = re.findall(r": x (.*), y (.*)", capsys.readouterr().out)
    assert np.array(points, float) == pytest.approx(np.array([*CENTRES.values()]), abs=0.1)
    pixels = np.asarray(Image.open("out.png"))
    for own, colour in zip(locate("photos/1.png", caption, model=model), COLOURS):
        painted = (pixels == ImageColor.getrgb(colour)).all(axis=2)
        assert painted[int(359 * own.box[3]), int(719 * own.point[0])] and painted[360:].sum() > 50
        assert not painted[int(359 * own.point[1]), int(719 * own.point[0])]


def test_the_page_is_self_contained_and_the_caption_stays_text(ground):
    caption = 'A red square </title><script src="x">&amp; a blue ball'
    assert ground("photos/1.png", caption, "--output", "out.html") == 0
    page, tags, reader = Path("out.html").read_text(), [], HTMLParser()
    reader.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    reader.feed(page)
    assert "script" not in dict(tags) and "svg" in dict(tags)
    assert [a["src"][:11] for _, a in tags if "src" in a] == ["data:image/"]
    texts, reader = [], HTMLParser()
    reader.handle_data = texts.append
    reader.feed(re.search("<figcaption>.*</figcaption>", page)[0])
    assert "".join(texts) == caption


def test_terminal_escapes_are_not_printed(ground, capsys, caplog):
    assert ground("photos/1.png", "A red\x1b[2J\x9b square", "--output", "out.png") == 0
    assert ground(*write_table("1.png,a ball", "\x1b]0;x\x07.png,a ball"), "out.csv") == 0
    printed = "".join([*capsys.readouterr(), *caplog.messages])
    assert "square" in printed and "]0;x" in printed and not {*printed} & {*"\x1b\x9b\x07"}


def test_cocos_tools_load_the_data_set(ground):
    from pycocotools.coco import COCO

    captions = ["A red square is by a blue ball. The square is big.", "a zorb"]
    assert ground(*write_table(*(f"1,{text}" for text in captions), "2,a ball"), "out.json") == 0
    coco = COCO("out.json")
    images = [(i["file_name"], i["width"], i["height"], i["caption"]) for i in coco.imgs.values()]
    assert images == [("1.png", 360, 180, text) for text in captions]
    square, ball = coco.loadAnns(coco.getAnnIds(imgIds=1, iscrowd=False))
    assert [captions[0][i:j] for i, j in square["tokens_positive"]] == [
        "A red square",
        "The square",
    ]
    x, y, width, height = ball["bbox"]
    assert (x + width / 2, y + height / 2) == pytest.approx((0.8 * 360, 0.7 * 180), abs=25)
    assert len(coco.anns) == 2


def test_rows_and_the_summary_say_what_is_not_found(ground, capsys):
    table = write_table("1.png,a blue ball", "1.png,a green triangle")
    assert ground(*table, "all.jsonl") == 0
    there, absent = (row["score"] for row in rows_of("all.jsonl"))
    assert ground(*table, "out.parquet", "--threshold", str((there + absent) / 2)) == 0
    assert "objects looked for 2, not found 1 (50.0%)" in capsys.readouterr().err
    ball, triangle = pq.read_table("out.parquet").to_pylist()
    assert ball["found"] and ball["boxes"] == [ball["box"]]
    fields = [triangle[key] for key in ADDED]
    assert fields == [None, None, absent, [], False, 0, "1.png", 360, 180]

    assert ground(*table, "review.html") == 0
    page = Path("review.html").read_text()
    assert page.index("a green triangle") < page.index("a blue ball")


def test_a_killed_run_resumes_and_redoes_only_what_changed(ground, monkeypatch):
    for name in "234":
        shapes_photo((60, 60), CENTRES).save(f"photos/{name}.png")
    table = write_table(*(f"{name}.png,a blue ball" for name in "1234"))
    encoded, encode = [], RegionLocator.encode

    def dies_at_the_fourth(self, photo):
        encoded.append(photo.size)
        if len(encoded) == 4:
            raise KeyboardInterrupt
        return encode(self, photo)

    monkeypatch.setattr(RegionLocator, "encode", dies_at_the_fourth)
    assert ground(*table, "out.jsonl") == 130 and not Path("out.jsonl").exists()
    shapes_photo((70, 70), {"blue ball": (0.2, 0.2)}).save("photos/2.png")
    assert ground(*table, "out.jsonl") == 0
    assert encoded[4:] == [(70, 70), (60, 60)] and not list(Path().glob(".*"))
    assert ground(*table, "fresh.jsonl") == 0
    assert rows_of("out.jsonl") == rows_of("fresh.jsonl")


@pytest.mark.parametrize("between", [0, 70, 3000])
def test_two_folders_may_not_share_one_photo(ground, capsys, between):
    rows = ["train/1.png,A man.", *["none.png,It is."] * between, "val/1.png,A dog."]
    assert ground(*write_table(*rows), "out.jsonl") == 1
    assert "1.png could be val/1.png, or the photo of that name in" in capsys.readouterr().err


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
    assert list(found[0]) == [*find_objects(["a ball"]), *ADDED]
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
        (["in.tsv", "--images", "photos", "--output", "a.csv"], "has none of the captions' photos"),
    ],
)
def test_faults_are_named(ground, capsys, arguments, message):
    Path("in.txt").write_text("a ball\n")
    Path("in.tsv").write_text("image\tcaption\n7.png\ta ball\n")
    assert ground(*arguments) == 1
    assert message in capsys.readouterr().err and not list(Path().glob("a.*"))
