"""What the bundled model reads in a text."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.imports import modules_after
from vgnsl_plugin.graphs import SceneGraph, read_notation, scene_graphs
from vgnsl_plugin.parsers.loading import BUNDLED
from vgnsl_plugin.tables import find_objects

CASES = [*map(json.loads, Path(__file__).with_name("cases.jsonl").read_text().splitlines())]
STORY = (
    "A fisherman in a yellow coat rows a small boat. He holds two oars. "
    "A gull flies above the boat, and its wings are white. There are no clouds."
)


def graph_of(text):
    return scene_graphs([text])[0]


def chains(text):
    return [[text[slice(*m.span)] for m in e.mentions] for e in graph_of(text).objects]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["caption"])
def test_cases(case):
    found = read_notation(str(graph_of(case["caption"])))
    assert sorted(found) == sorted(read_notation(case["graph"]))


@pytest.mark.parametrize(
    ("text", "asserted", "denied"),
    [
        ("The sky is neither blue nor grey.", "( sky )", {"blue", "grey"}),
        ("The towel is wet but not dirty.", "( towel , is , wet )", {"dirty"}),
        ("A goat doesn't eat the green hat.", "( hat , is , green ) , ( goat )", {"eat"}),
        ("There are no red cars on the street.", "( street )", {"red", "on"}),
        ("The woman is not wearing gloves.", "( woman )", {"wear"}),
        ("The cat is not on the sofa.", "( cat ) , ( sofa )", {"on"}),
        ("A cat that isn't black sits on a mat.", "( cat , sit on , mat )", {"black"}),
        ("The cup is not only red but also big.", "( cup , is , red ) , ( cup , is , big )", set()),
    ],
)
def test_a_negated_fact_is_marked_and_not_asserted(text, asserted, denied):
    graph = graph_of(text)
    assert str(graph) == asserted
    assert {fact[1] for fact in graph.attributes + graph.relations if fact.negated} == denied


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A kettle hums. It is green. The kettle is old.", [["kettle", "It", "kettle"]]),
        ("A man is tall. Another man sleeps.", [["man"], ["man"]]),
        ("A red ball and a blue ball. The red ball is wet.", [["ball", "ball"], ["ball"]]),
        ("A boy hugs a girl. She smiles.", [["boy"], ["girl", "She"]]),
        ("A boy and a girl are running. They are wet.", [["boy", "They"], ["girl", "They"]]),
        ("The man on the left hugs the man on the right.", [["man"], ["man"]]),
        ("The leftmost coin and the rightmost coin", [["coin"], ["coin"]]),
        ("A cook wears a cap. A nurse wears a cap.", [["cook"], ["cap"], ["nurse"], ["cap"]]),
        ("A dog chases a dog.", [["dog"], ["dog"]]),
        ("There is no dog. A dog barks.", [["dog"], ["dog"]]),
    ],
)
def test_mentions_of_one_thing_are_one_entity(text, expected):
    assert chains(text) == expected


def test_a_pronoun_never_refers_to_another_text():
    graph = scene_graphs(["A queen sleeps.", "She holds a cup. It is red."])[1]
    assert str(graph) == "( cup , is , red ) , ( person , hold , cup )"


@pytest.mark.parametrize(
    "text",
    [
        STORY,
        "Two hot dogs lie on the leaves beside a fire hydrant.",
        "a fox in a forest, oil painting, by Greg Rutkowski, trending on artstation",
        "statue of liberty covered in graffiti, spray paint, illustration",
        "The image shows a group of people in front of a castle.",
    ],
)
def test_objects_are_those_of_the_table_of_objects(text):
    names = {entity.name for entity in graph_of(text).objects if not entity.negated}
    assert names == set(find_objects([text])["name"])


def test_a_predicate_has_the_texts_own_verb():
    lemmas = ["dance", "wobble", "glide", "swing", "teeter", "sing", "dangle", "skate"]
    texts = [f"A robot is {lemma.removesuffix('e')}ing on a roof." for lemma in lemmas]
    found = [[fact.predicate for fact in graph.relations] for graph in scene_graphs(texts)]
    assert found == [[f"{lemma} on"] for lemma in lemmas]


def test_no_implied_verb_or_place_replaces_what_the_text_says():
    texts = ["A woman folds a hat.", "A horse is fed by a boy and led by a girl."]
    assert [*map(str, scene_graphs([*texts, "A banana and an apple"]))] == [
        "( woman , fold , hat )",
        "( boy , feed , horse ) , ( girl , lead , horse )",
        "( banana ) , ( apple )",
    ]


def test_offsets_are_of_the_text_as_written():
    text = "🙂 Wow &amp; wow. A **red** cup stands on a tray."
    graph = graph_of(text)
    (colour,), (place,) = graph.attributes, graph.relations
    spans = colour.value_span, place.subject_span, place.object_span
    assert [text[slice(*span)] for span in spans] == ["red", "cup", "tray"]


def test_empty_texts_give_empty_graphs():
    assert scene_graphs([]) == []
    assert scene_graphs(["", None, " \n", "?"]) == [*map(SceneGraph, ["", "", " \n", "?"])]
    assert str(graph_of("")) == ""


def test_one_string_is_refused():
    with pytest.raises(TypeError, match="a batch of texts"):
        scene_graphs("A dog.")


WORDS = "a the no not dog dogs red it his they and on of without chases is two . , ( - t-shirt \n é"


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join) | st.text(), max_size=4))
def test_any_batch_gives_each_text_the_well_formed_graph_that_it_has_alone(texts):
    graphs = scene_graphs(texts)
    assert graphs == [*map(graph_of, texts)]
    for graph in graphs:
        assert [entity.number for entity in graph.objects] == [*range(len(graph.objects))]
        ends = [(fact.subject, fact.subject_span) for fact in graph.attributes + graph.relations]
        for entity, span in ends + [(fact.object, fact.object_span) for fact in graph.relations]:
            assert graph.objects[entity.number] is entity
            assert span in [mention.span for mention in entity.mentions]
            assert 0 <= span.start < span.end <= len(graph.text)


def test_a_long_batch_is_cut_between_texts():
    assert scene_graphs([STORY] * 300) == [graph_of(STORY)] * 300


def test_the_model_is_small_and_needs_no_torch():
    assert sum(path.stat().st_size for path in (BUNDLED / "graphs_en").iterdir()) < 6e6
    code = "from vgnsl_plugin.graphs import scene_graphs\nscene_graphs(['A dog on a mat'])"
    assert "torch" not in modules_after(code)
