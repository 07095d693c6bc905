"""`vgnsl objects`, and the phrases of what models and people really write."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import FIXTURES
from vgnsl_plugin import InputError
from vgnsl_plugin.cli import main
from vgnsl_plugin.tables import find_objects, find_phrases, object_table

BOATS = "Two small red boats on a lake"


def objects(text, **options):
    found = find_objects([text], **options)
    return [dict(zip(found, row)) for row in zip(*(c.tolist() for c in found.values()))]


def test_the_columns_of_a_caption():
    boats, lake = objects(BOATS)
    assert boats.pop("confidence") > 0.9
    assert boats == {
        **{"id": 0, "start": 0, "end": 19, "text": "Two small red boats"},
        **{"head": "boats", "lemma": "boat", "modifiers": ["small", "red"], "number": 2},
        **{"mention_start": 0, "mention_end": len(BOATS), "visual": True},
        **{"name": "boat", "negated": False},
    }
    assert (lake["text"], lake["modifiers"], lake["number"]) == ("a lake", [], None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A man's hat lies on a table.", ["A man's hat", "a table"]),
        ("A cat sleeps on a girl's lap.", ["A cat", "a girl's lap"]),
        ("The boys' toys are near the dog’s bowl.", ["The boys' toys", "the dog’s bowl"]),
        (
            "1. A red sofa\n2. A wooden table\n3. Two cats",
            ["A red sofa", "A wooden table", "Two cats"],
        ),
        (
            "Objects in the image:\n- red sofa\n- wooden table\n- floor lamp\n- two cats",
            ["Objects", "the image", "red sofa", "wooden table", "floor lamp", "two cats"],
        ),
        (
            "### Key Elements\n**A tall lamp** stands beside *a green chair*.",
            ["Key Elements", "A tall lamp", "a green chair"],
        ),
        (
            "a (brown owl:1.3) in a (dark forest:0.8), (lens dust:1.2)",
            ["brown owl", "dark forest", "lens dust"],
        ),
        ("a stone bridge over a river <lora:ink_v3:0.7>", ["a stone bridge", "a river"]),
        ("a windmill | a stork | egg tempera", ["a windmill", "a stork", "egg tempera"]),
        ("a desk | a lamp | ballpoint doodle", ["a desk", "a lamp", "ballpoint doodle"]),
        ("a desk. a lamp. ballpoint doodle", ["a desk", "a lamp", "ballpoint doodle"]),
        ("A bee lands on a rose.The flower is red.", ["A bee", "a rose", "The flower"]),
        (
            "an otter wearing mittens, theatre lighting, lens dust",
            ["an otter", "mittens", "theatre lighting", "lens dust"],
        ),
        ("A man holds a brown, pink and grey towel.", ["A man", "a brown, pink and grey towel"]),
    ],
)
def test_both_commands_find_the_nouns_of_real_writing(text, expected):
    assert find_phrases([text], labels=["NP"], innermost=True)["text"].tolist() == expected
    assert find_objects([text], visual_only=False)["text"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "lemma", "modifiers", "number"),
    [
        ("The young girl's knives are on a plate.", "knife", ["young girl"], None),
        ("Twelve snow-covered pine trees stand there.", "tree", ["snow-covered", "pine"], 12),
        ("There are 3 red and white t-shirts.", "t-shirt", ["red", "white"], 3),
        ("Two black-and-white puppies play.", "puppy", ["black-and-white"], 2),
        ("A **very tall** lamp stands here.", "lamp", ["very tall"], None),
        ("Two or three children play.", "child", [], None),
    ],
)
def test_lemmas_modifiers_and_numbers(text, lemma, modifiers, number):
    first = objects(text)[0]
    assert (first["lemma"], first["modifiers"], first["number"]) == (lemma, modifiers, number)


def test_a_mention_has_its_own_descriptions_but_not_the_next_conjunct():
    text = "A woman in a red coat is feeding cats and dogs that are wet."
    mentions = [text[row["mention_start"] : row["mention_end"]] for row in objects(text)]
    assert mentions[:3] == ["A woman in a red coat", "a red coat", "cats"]


@pytest.mark.parametrize(
    ("text", "visual"),
    [
        ("The image shows a dog in the foreground, and it has a ball.", ["a dog", "a ball"]),
        ("There is a vase on the left side of the photo.", ["a vase"]),
        ("A lake adds a sense of calm to the atmosphere.", ["A lake"]),
        ("The top of a tower has no flags.", ["The top", "a tower"]),
        ("A pair of shoes has a variety of colors.", ["shoes"]),
        ("A man in Paris looks at the camera in the soft light.", ["A man"]),
        (
            'The traffic light is near a sign that says "DANGER".',
            ["The traffic light", "a sign", "DANGER"],
        ),
        ("A cat sits on top of a box in front of a door.", ["A cat", "a box", "a door"]),
        ("A photo shows a man holding a photo.", ["a man", "a photo"]),
        ("An astrolabe is next to a theremin, adding wistfulness.", ["An astrolabe", "a theremin"]),
        ("A zorbelwick suggests glorpishness and melancholy.", ["A zorbelwick"]),
    ],
)
def test_only_what_a_box_could_be_drawn_around_is_kept(text, visual):
    assert [row["text"] for row in objects(text)] == visual
    everything = objects(text, visual_only=False)
    assert [row for row in everything if row["visual"]] == objects(text)


def test_the_chunks_are_those_of_spacys_own_rule():
    texts = (FIXTURES / "demo/dev_caps.txt").read_text().splitlines()[:200]
    texts += ["Cats, dogs and a bird sleep, and she gives the boy's aunt, a nurse, some of them."]
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": "phrases_en"})
    expected = [
        (number, chunk.start_char, chunk.end_char, chunk.root.lemma_)
        for number, doc in enumerate(nlp.pipe(texts))
        for chunk in doc.noun_chunks
    ]
    found = find_objects(texts, visual_only=False)
    assert list(zip(found["id"], found["start"], found["end"], found["lemma"])) == expected


PARTS = [
    *"()*|.,'-\n \"",
    "a ",
    "two ",
    "red ",
    "dog",
    "cafe\u0301",
    "'s ",
    ":1.2)",
    "\ufeff",
    "🐕",
]


@given(st.lists(st.lists(st.sampled_from(PARTS)).map("".join) | st.none(), max_size=4))
def test_offsets_are_exact_in_any_text(texts):
    found = find_objects(texts, visual_only=False)
    columns = [
        found[name] for name in ("id", "start", "end", "text", "mention_start", "mention_end")
    ]
    for row, start, end, text, mention_start, mention_end in zip(*columns):
        assert texts[row][start:end] == text == text.strip() != ""
        assert mention_start <= start < end <= mention_end <= len(texts[row])


def test_a_text_has_the_same_objects_in_any_batch():
    texts = ["A dog runs in", "Paris", 'He says "', "CALM", "a pair", "Of shoes", "", BOATS]
    found = find_objects(texts, visual_only=False)
    for name in ("text", "confidence", "visual"):
        alone = [row[name] for text in texts for row in objects(text, visual_only=False)]
        assert found[name].tolist() == alone


def test_the_command_writes_the_same_rows_in_every_format(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text(f"id,caption\nx,{BOATS}\ny,\nz,It shows a cat.\n")
    for name, flags in [("o.jsonl", []), ("o.parquet", ["--jobs", "2"]), ("o.csv", ["--all"])]:
        assert main(["objects", str(source), "--output", str(tmp_path / name), *flags]) == 0
    rows = [*map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())]
    assert [(row["id"], row["lemma"]) for row in rows] == [
        ("x", "boat"),
        ("x", "lake"),
        ("z", "cat"),
    ]
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == rows
    with open(tmp_path / "o.csv") as file:
        boats, _, pronoun, _ = csv.DictReader(file)
    assert (json.loads(boats["modifiers"]), boats["number"]) == (["small", "red"], "2")
    assert (pronoun["text"], pronoun["number"], pronoun["visual"]) == ("It", "", "false")


def test_a_table_has_the_same_types_when_it_is_empty():
    ids = pa.array([b"k"])
    assert object_table([None], ids).schema == object_table([BOATS], ids).schema
    assert object_table([BOATS], ids)["number"].to_pylist() == [2, None]


@pytest.mark.parametrize("find", [find_objects, find_phrases])
@pytest.mark.parametrize("texts", [[], [None], ["A dog"], ["It"], ["a red hat"], ["two dogs"]])
def test_arrow_infers_the_same_types_from_any_batch(find, texts):
    assert pa.table(find(texts)).schema == pa.table(find([BOATS])).schema


def test_typed_columns_still_act_as_arrays():
    found = find_objects([BOATS])
    assert pa.array(found["number"][1:]).type == pa.int64()
    assert pa.array(found["number"] == 2).to_pylist() == [True, False]


@pytest.mark.parametrize("find", [find_objects, find_phrases])
def test_escapes_are_undone_and_offsets_stay_in_the_text_as_written(find):
    text = "A boy &amp; a girl sit on a man &apos;s shoulders ."
    found = find([text])
    spans = [text[start:end] for start, end in zip(found["start"], found["end"])]
    assert spans == found["text"].tolist()
    assert {"A boy", "a girl", "a man &apos;s shoulders"} <= {*spans}
    assert not {"amp", "&amp;", "apos;s shoulders"} & {*spans}


def test_a_model_without_heads_is_refused():
    with pytest.raises(InputError, match="the grammar model.*use phrases_en"):
        find_objects([BOATS], model="grammar_coco")
