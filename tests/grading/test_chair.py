"""CHAIR's shares, counted by hand from its definition, and what counts as a mention."""

import json

import pytest

from vgnsl_plugin import InputError
from vgnsl_plugin.grading import chair
from vgnsl_plugin.grading.stored import FOLDER


def test_the_three_shares():
    captions = ["A man walks a dog past two cars and a taxi.", "A cat on a sofa.", ""]
    found = chair(captions, [["person", "dog"], ["cat", "couch", "tv"], ["bed"]])
    assert (found.chair_s, found.chair_i, found.recall) == (1 / 3, 2 / 6, 4 / 6)
    assert found.hallucinated == [["car", "car"], [], []]


@pytest.mark.parametrize(
    ("caption", "classes"),
    [
        ("An empty train station near a bus stop.", []),
        ("A street with no cars and without people.", []),
        ("There is no dog, but there is a cat.", ["cat"]),
        ("A teddy bear holds two hot dogs.", ["teddy bear", "hot dog"]),
        ("Knives, mice and Wine Glasses.", ["knife", "mouse", "wine glass"]),
        ("An orange cat eats an orange.", ["cat", "orange"]),
        ("A woman's hand rests on a toilet bowl.", ["person", "toilet"]),
        ("A boy ties his laces.", ["person"]),
    ],
)
def test_what_counts_as_a_mention(caption, classes):
    assert chair([caption], [[]]).hallucinated == [classes]


def test_a_file_gives_the_classes_and_is_read_as_the_script_reads_it(tmp_path):
    path = tmp_path / "synonyms.txt"
    path.write_text("\ufeffLamp,  lantern , desk light\r\n\r\norange\r\nchair, seat\r\n", "utf-8")
    found = chair(
        ["A dog is seated by lanterns, a desk light and an orange cat."], [["chair"]], path
    )
    assert found.hallucinated == [["lamp", "lamp", "orange"]]


def test_a_modifier_that_names_no_object_never_counts(tmp_path):
    (path := tmp_path / "synonyms.txt").write_text("person, baby, adult\ntrain\ndog\nzebra\n")
    caption = "An adult zebra and a baby zebra wait at a train station near a dog park."
    assert chair([caption], [["zebra"]], path).hallucinated == [[]]


def test_an_adjective_in_a_name_is_no_second_mention(tmp_path):
    (path := tmp_path / "synonyms.txt").write_text("remote\n")
    assert chair(["A remote control lies on a table."], [[]], path).hallucinated == [["remote"]]


def test_true_objects_that_are_no_class_are_reported():
    with pytest.warns(UserWarning, match="no class for 1 of the true objects: lamp"):
        assert chair(["A couch."], [["Sofa", "lamp"]]).recall == 1
    with pytest.raises(InputError, match="no class for 2"):
        chair(["A dog."], [[17, 18]])
    with pytest.raises(TypeError, match="expected a list"):
        chair(["A dog."], ["dog"])


def test_our_list_has_mscocos_classes(real_data):
    ours = [line.split(", ")[0] for line in (FOLDER / "classes.txt").read_text().splitlines()]
    assert ours == (real_data / "coco_boxes/classes.txt").read_text().splitlines()


def test_it_stays_near_the_published_script(real_data):
    rows, photos = (
        list(map(json.loads, (real_data / f"chair/{name}.jsonl").read_text().splitlines()))
        for name in ("llava-1.5", "objects")
    )
    true = {photo["image_id"]: photo["objects"] for photo in photos}
    captions, objects = [r["caption"] for r in rows], [true[r["image_id"]] for r in rows]
    found = chair(captions, objects, real_data / "chair/synonyms.txt")
    assert found.chair_s == pytest.approx(0.450, abs=0.03)
    assert found.chair_i == pytest.approx(0.127, abs=0.015)
