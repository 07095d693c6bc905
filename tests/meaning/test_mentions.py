"""What counts as an object: its name, its number, and whether it is negated or visual."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import ROOT
from vgnsl_plugin import read_trees
from vgnsl_plugin.meaning.analysis import analyse
from vgnsl_plugin.meaning.mentions import find_mentions
from vgnsl_plugin.meaning.word_lists import word_list
from vgnsl_plugin.parsers.loading import BUNDLED, loaded
from vgnsl_plugin.tables import find_objects

CASES = [*map(json.loads, Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines())]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["caption"][:40])
def test_a_case_of_each_kind(case):
    found = find_objects([case["caption"]])
    assert found["name"].tolist() == case["names"]
    if "number" in case:
        assert found["number"].tolist() == [case["number"]]
    if "last_text" in case:
        assert found["text"][-1] == case["last_text"]


def names(text):
    """The names of the visual chunks and, after a `-`, those of the negated ones."""
    found = find_objects([text], visual_only=False)
    rows = zip(found["name"], found["visual"], found["negated"])
    return ", ".join("-" * int(negated) + name for name, seen, negated in rows if seen or negated)


NEGATION = {
    "A street with no cars, buses or bicycles.": "street, -car, -bus, -bicycle",
    "A man with no shirt and blue shorts.": "man, -shirt, shorts",
    "A burger without onions but with cheese.": "burger, -onion, cheese",
    "The woman doesn't have a bag or an umbrella.": "woman, -bag, -umbrella",
    "The dog does not catch the ball.": "dog, ball",
    "The driver is not visible, and the car is red.": "-driver, car",
    "A cat, not a dog, sits on the mat.": "cat, -dog, mat",
    "The plaza is devoid of people and cars.": "plaza, -person, -car",
    "The boy is no longer holding a kite.": "boy, -kite",
    "The room does not appear to have any windows.": "room, -window",
    "The shelf holds not only books but also a vase.": "shelf, book, vase",
    "A no parking sign stands by the curb.": "sign, curb",
    "a meadow --no people, cars, fences --ar 3:2": "meadow, -person, -car, -fence",
    "a meadow, no humans, tree": "meadow, -human, tree",
}
IDIOMS_AND_QUANTITIES = {
    "The tower draws the viewer's eye.": "tower",
    "On the other hand, the cat sleeps.": "cat",
    "A row of houses at the foot of the mountain": "house, mountain",
    "The heart of a pig lies on a tray.": "heart, pig, tray",
    "A flock of sheep and a bunch of bananas": "sheep, banana",
    "A couple sits on a bench.": "couple, bench",
    "The table is round in shape.": "table",
    "a cake in the shape of a boat": "cake, boat",
}
NAMES_AND_STYLE = {
    "concept art of shrek, trending on artstation, noah bradley, wlop": "shrek",
    "a portrait of michael jordan by jaroslav kremenek, octane render": "jordan",
    "Barack Obama speaks at a podium in Chicago.": "obama, podium",
    "A tourist in front of the Taj Mahal, India.": "tourist, taj mahal",
    "a heron in the style of Andy Warhol": "heron",
    "a painting of a ship, oil on canvas": "ship",
    "A painting of a ship hangs above the sofa.": "painting, ship, sofa",
    "Handmade Ceramic Coffee Mug - 12 oz": "mug",
}
NOT_PROSE = {
    "a cat --v 5.2 --style raw --sref 12345 --p": "cat",
    "1boy, white_shirt, bow_(weapon), simple_background": "boy, shirt, bow",
    "My #dog on the #beach 🌅 @jane_doe #nofilter": "dog, beach",
    "<|im_start|>assistant A dog sits on a bench.<|im_end|>": "dog, bench",
}
MISREAD_TREES = {
    "A bell rings and a dog barks.": "bell, dog",
    "A woman smiles and waves at a child.": "woman, child",
    "An engine revs": "engine",
    "The ocean waves.": "wave",
    "A woman looks at the hair drier.": "woman, hair drier",
    "a badger riding a bicycle on the moon digital art": "badger, bicycle, moon",
    "young woman with long blonde hair blue eyes": "woman, hair, eye",
}
SUBJECTS_OF_PROMPTS = {
    "cat portrait": "cat",
    "walrus concept art, trending on artstation": "walrus",
    "a sailor holding a pipe oil painting": "sailor, pipe",
    "oil portrait of a sailor": "sailor",
    "a whale floating in space, nebula": "whale, space, nebula",
    "a windmill, sunset": "windmill, sunset",
    "a windmill at sunset": "windmill",
    "Lisbon at night, watercolor": "lisbon",
    "a tram in Lisbon": "tram",
    "a harbour, fog, totoro, lanterns": "harbour, fog, totoro, lantern",
    "kermit in a canoe": "kermit, canoe",
    "a parrot sitting on r2d2": "parrot, r2d2",
    "a strange invention, brass": "invention, brass",
    "(old fisherman) portrait": "fisherman",
    "an owl, in mist, pines in the distance": "owl, mist, pine",
    "a heron, wildlife photography": "heron",
    "a heron，a pond，watercolor": "heron, pond",
}
REFERENCES = {
    "A cloud looks like a lion.": "cloud",
    "The shop sells pets like cats and rabbits.": "shop, pet, cat, rabbit",
    "a fox in the style of a tapestry": "fox",
    "a fox in the style of totoro": "fox",
    "a fox, art by mina park and oleg stone": "fox",
}
FORMS = {
    "A man in glasses holds two glasses of wine.": "man, glasses, glass, wine",
    "A ferry passes the Statue of Liberty.": "ferry, statue of liberty",
    "a statue of a horse": "statue, horse",
    "Red Shoes": "shoe",
    "A black cat sleeps beside a sea lion.": "cat, sea lion",
}
KINDS = NEGATION | IDIOMS_AND_QUANTITIES | NAMES_AND_STYLE | NOT_PROSE | MISREAD_TREES | FORMS
KINDS |= SUBJECTS_OF_PROMPTS | REFERENCES


@pytest.mark.parametrize("caption", KINDS)
def test_other_captions_of_each_kind(caption):
    assert names(caption) == KINDS[caption]


@pytest.mark.parametrize(
    "frame", ["{}", "the {} in fog, watercolor", "A photo of a gull on the {}."]
)
def test_a_listed_name_with_of_is_one_object(frame):
    for name in (name for name in word_list("compounds") if " of " in name):
        found = set(find_objects([frame.format(name)])["name"]) - {"fog", "gull"}
        assert found == {name}


def test_no_caption_is_one_of_the_models_own_examples():
    paths = [*(BUNDLED / "phrases_en").glob("*_trees.txt")]
    examples = {"".join(tree.tokens).lower() for path in paths for tree in read_trees(path)}
    assert "acatwearingatinycrown" in examples
    labels = (ROOT / "tools/prompts_en/labels.tsv").read_text("utf-8")
    for caption in [*KINDS, *(case["caption"] for case in CASES)]:
        assert hashlib.sha1(caption.encode()).hexdigest()[:12] not in labels
        assert "".join(caption.lower().split()) not in examples


def test_a_caption_does_not_depend_on_its_neighbours_in_the_batch():
    found = find_objects([*KINDS] * 3)  # the tagger then takes several blocks of texts
    assert found["name"].tolist() == 3 * [
        name for text in KINDS for name in find_objects([text])["name"]
    ]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[(text, None) for text in ("Boeing 747 jets", "12 inch pizzas", "2019 calendars")],
        *[("two 1967 Mustangs", 2), ("A set of 4 chairs", 4), ("twenty five sheep", 25)],
    ],
)
def test_years_and_sizes_are_no_counts(text, number):
    assert find_objects([text])["number"].tolist() == [number]


@pytest.mark.parametrize(
    ("tag", "lemmas"),
    [
        (("NNS", "NOUN"), {"leaves": "leaf", "taxes": "tax", "cacti": "cactus", "jeans": "jeans"}),
        (("NN", "NOUN"), {"lens": "lens", "ghibli": "ghibli", "tsunamis": "tsunami"}),
        (("VBG", "VERB"), {"swinging": "swing", "singing": "sing", "taping": "tape"}),
    ],
)
def test_lemmas(tag, lemmas):
    parser = loaded("phrases_en")
    assert {word: parser.lemma(word, parser.tags.index(tag)) for word in lemmas} == lemmas


WORDS = "a|no|not|dog|dogs|barks|red|hair|blue|vs|and|or|,|.|by|greg|digital|art|-|of|(|--no"
WORDS += "|grazing|portrait|concept|like"


@given(st.lists(st.lists(st.sampled_from(WORDS.split("|")), max_size=14).map(" ".join), max_size=4))
def test_repaired_trees_are_trees_and_mentions_never_overlap(texts):
    a = analyse(texts)
    roots = np.arange(len(a.head))
    for _ in a.head:
        roots = a.head[roots]
    assert (a.sentence[a.head] == a.sentence).all()
    assert a.has_relation("ROOT")[roots].all()
    assert len(set(roots)) == len(set(a.sentence))
    found = find_mentions(a)
    assert (found.first <= found.name_first).all() and (found.name_first <= found.head).all()
    assert (found.last[:-1] < found.first[1:]).all()
