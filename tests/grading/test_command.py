"""`vgnsl grade`: the join, the summary, the tables and the report."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from vgnsl_plugin.cli import main
from vgnsl_plugin.grading import grade

CAPTIONS = {42: "A dog on a red sofa.", 7: "A horse near a bus."}
REFERENCES = {42: ["A dog on a blue couch.", "A puppy."], 7: ["A bus on a street.", "A big bus."]}
PHOTOS = [{"id": n, "file_name": f"COCO_val2014_{n:012}.jpg"} for n in (7, 42, 99)]
ANNOTATED = [*((n, text) for n, own in REFERENCES.items() for text in own), (99, "A kite.")]
INSTANCES = {
    "images": PHOTOS,
    "categories": [{"id": 18, "name": "dog"}, {"id": 6, "name": "bus"}],
    "annotations": [{"image_id": 42, "category_id": 18, "segmentation": [[0, 1]]}] * 2,
}
BOTH = ["results.json", "--references", "annotations.json"]


def write(name, content):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return name


def records(pairs):
    return [{"image_id": image, "caption": text} for image, text in pairs]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("results.json", records(CAPTIONS.items()))
    write("annotations.json", {"images": PHOTOS, "annotations": records(ANNOTATED)})
    write("instances.json", INSTANCES)


@pytest.fixture
def summary(capsys):
    def run(*arguments):
        assert main(["grade", *arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_cocos_three_files(summary):
    found = summary(*BOTH, "--objects", "instances.json")
    scores = {name: own["score"] for name, own in found["scores"].items()}
    expected = grade(CAPTIONS.values(), REFERENCES.values())
    assert scores["match"] == pytest.approx(expected.mean)
    interval = [found["scores"]["match"][end] for end in ("low", "high")]
    assert interval == pytest.approx(sorted(expected.scores))
    # The couch and the bus have no box, but the references make them true.
    assert (scores["chair_s"], scores["chair_i"], scores["chair_recall"]) == (0.5, 0.25, 1)
    assert scores["spice_color"] == 0 and "spice_cardinality" not in scores
    assert found["counts"] == {
        "images": 2,
        "images_only_in_references": 1,
        "images_only_in_objects": 1,
    }
    assert "not-java" in found["signature"] and "|refs:2|" in found["signature"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "image,caption\n000000000042.jpg,{0}\nval2017/000000000007.jpg,{1}\n"),
        ("a.tsv", "COCO_val2014_000000000007.jpg\t{1}\nCOCO_val2014_000000000042.jpg\t{0}\n"),
        ("a.json", '{{"42": ["{0}"], "7": ["{1}"]}}'),
    ],
)
def test_other_spellings_of_the_ids_meet(summary, name, content):
    write(name, content.format(*CAPTIONS.values()))
    assert summary(name, *BOTH[1:])["scores"] == summary(*BOTH)["scores"]


def test_the_signature_says_which_words_chair_read(summary):
    arguments = [write("c.json", records([(42, "An orange dog.")])), "--objects", "instances.json"]
    ours = summary(*arguments)
    assert ours["scores"]["chair_s"]["score"] == 0 and "|words:nouns|" in ours["signature"]
    given = summary(*arguments, "--classes", write("synonyms.txt", "dog\norange\n"))
    assert given["scores"]["chair_s"]["score"] == 1
    assert "|words:nouns+adjectives|" in given["signature"]


def test_a_number_meets_cocos_file_name_in_any_table(summary):
    rows = "".join(f"COCO_val2014_{image:012}.jpg,{text}\n" for image, text in ANNOTATED)
    found = summary("results.json", "--references", write("r.csv", f"image,caption\n{rows}"))
    assert found["scores"] == summary(*BOTH)["scores"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.csv", "image_id,object\n42,dog\n42,couch\n7,\n"),
        ("o.csv", 'image_id,objects\n42,"dog, couch"\n7,[]\n9,[cat]\n'),
        ("o.jsonl", '{"id":42,"objects":["dog","couch"]}\n{"id":7,"objects":["person"]}\n'),
        ("o.json", '{"42": ["dog", "couch"], "7": []}'),
    ],
)
def test_a_table_of_objects(summary, name, content):
    scores = summary("results.json", "--objects", write(name, content))["scores"]
    assert [own["score"] for own in scores.values()][:2] == [0.5, 0.5]


def test_files_without_names_are_joined_in_order_and_a_blank_line_scores_0(summary):
    captions = write("c.txt", "a dog\n\na cat\n\n")
    references = write("r.txt", "a dog\na dog\na cow\na cow\na cat\na cat\na pig\na pig\n")
    found = summary(captions, "--references", references)
    assert found["scores"]["spice"]["score"] == 0.5
    assert found["counts"] == {"images": 4, "empty_in_A": 2, "same_as_a_reference_in_A": 2}


def test_two_systems_are_paired_by_image(summary, capsys):
    texts = ["a dog", "a cat"] * 20
    write("r.json", records(enumerate(texts)))
    write("a.json", records((n, "a dog") for n in range(40)))
    write("b.json", records(reversed([*enumerate(texts)])))
    found = summary("a.json", "b.json", "--references", "r.json")
    assert found["other_scores"]["spice"]["score"] == 1
    gain = found["differences"]["spice"]
    assert 0.3 < gain["low"] < gain["difference"] == 0.5 < gain["high"] < 0.7
    assert gain["p_value"] < 0.01
    assert main(["grade", "a.json", "a.json", "--references", "r.json"]) == 0
    printed = capsys.readouterr().out
    assert printed.splitlines()[1].endswith("1.000") and "not the Java parser's figure" in printed


@pytest.mark.parametrize(
    ("rows", "as_second", "message"),
    [
        ([(42, "a"), (5, "b")], False, "annotations.json lacks 1 of its images: 5"),
        ([(42, "a"), (42, "b")], False, "the image 42 stands twice"),
        ([("42.jpg", "a"), ("042", "b")], False, "the image 042 stands twice"),
        ([(42, "a"), (None, "b")], False, "a mean would leave them out"),
        ([(42, "a")], True, "c.json lacks 1 of its images: 7"),
        ([(42, "a"), (7, "b"), (99, "c")], True, "results.json lacks 1 of its images: 99"),
        ([(42, "a"), (7, "b"), (7, "c")], True, "the image 7 stands twice"),
    ],
)
def test_no_caption_is_dropped_or_counted_twice(capsys, rows, as_second, message):
    paths = ["results.json"] * as_second + [write("c.json", records(rows))]
    assert main(["grade", *paths, *BOTH[1:]]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("results.json", "give --references or --objects"),
        ("results.json --references blank.json", "has only blank texts for 7"),
        ("results.json --references three.txt", "three.txt: names no images"),
        ("two.txt --references three.txt", "can't tell how the 3 rows"),
        ("results.json --references odd.csv", "Name it with --references-column"),
        ("results.json --objects broken.json", "not a COCO instances file: 'images' is missing"),
        ("results.json --references annotations.json --classes two.txt", "needs --objects"),
        ("results.json --references odd.csv --output odd.csv", "is the input"),
        ("results.json --references annotations.json --output a.txt", "must end in one of"),
    ],
)
def test_a_mistake_gets_its_cause(capsys, arguments, message):
    write("blank.json", records([(42, "a dog"), (7, " ")]))
    write("two.txt", "a dog\na cat\n")
    write("three.txt", "a dog\na cat\na cow\n")
    write("odd.csv", "image_id,old,new\n42,a dog,a cat\n7,a bus,a car\n")
    write("broken.json", {"categories": []})
    assert main(["grade", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_the_tables_hold_each_captions_scores_and_faults(summary):
    for suffix in "jsonl", "parquet", "csv":
        summary(*BOTH, "--objects", "instances.json", "--output", f"out.{suffix}")
    rows = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert pq.read_table("out.parquet").to_pylist() == rows
    dog, horse = rows
    assert (dog["id"], dog["unsupported"], dog["missed"]) == (
        42,
        ["sofa is red"],
        ["couch is blue"],
    )
    assert horse["hallucinated"] == ["horse"] and "street" in horse["missed"]
    expected = grade(CAPTIONS.values(), REFERENCES.values()).scores
    with open("out.csv") as file:
        assert [float(r["match"]) for r in csv.DictReader(file)] == pytest.approx(
            expected, abs=1e-6
        )


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(" ".join([tag, *(value for _, value in attributes)]))

    def handle_data(self, data):
        if self.tags and self.tags[-1].startswith("mark") and not self.tags[-1].endswith("."):
            self.texts.append((self.tags[-1], data))
            self.tags[-1] += "."


def test_the_report_marks_the_faults_of_the_worst_caption_first(summary):
    summary(*BOTH, "--objects", "instances.json", "--output", "report.html")
    assert Page("report.html").texts[2:] == [("mark absent", "A horse"), ("mark", "red")]
    assert Path("report.html").read_text("utf-8").count("<td>horse</td><td>1</td>") == 2


def test_text_stays_text_in_the_report_and_in_a_spreadsheet(summary):
    text = '=1+1 A <script>alert(1)</script> horse <img src="x"> & \x1b[2J'
    write("c.json", records([("<video>", text)]))
    write("r.json", records([("<video>", "A <iframe> cow.")]))
    for output in "out.html", "out.csv":
        summary("c.json", "--references", "r.json", "--output", output)
    tags = {tag.split()[0] for tag in Page("out.html").tags}
    assert "mark." in tags and not tags & {"script", "img", "video", "iframe", "link"}
    assert "\x1b" not in Path("out.html").read_text("utf-8")
    with open("out.csv") as file:
        assert next(csv.DictReader(file))["caption"] == f"'{text}"


def test_a_score_that_rests_on_few_images_is_named(summary):
    write("a.json", records((n, "A dog.") for n in range(40)))
    write("r.json", records((n, "Two dogs." if n < 3 else "A red dog.") for n in range(40)))
    assert summary("a.json", "--references", "r.json")["notes"][-1].endswith(
        "too narrow: spice_cardinality rests on 3"
    )


@pytest.mark.parametrize(
    ("option", "shown", "absent"),
    [
        ("--references=annotations.json", "Yellow", "Red"),
        ("--objects=instances.json", "Red", "Yellow"),
    ],
)
def test_the_legend_has_only_the_marks_in_use(option, shown, absent):
    assert main(["grade", "results.json", option, "--output", "out.html"]) == 0
    page = Path("out.html").read_text("utf-8")
    assert f">{shown}<" in page and f">{absent}<" not in page
