"""`grade`, as a metric and as a reward."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vgnsl_plugin.grading import claims, grade
from vgnsl_plugin.grading.match import unsupported
from vgnsl_plugin.graphs import reading

BEACH = ["A brown dog runs along the beach.", "A dog is running on the sand near the sea."]
both_metrics = pytest.mark.parametrize("metric", ["match", "spice"])


@pytest.mark.parametrize(
    ("true", "swapped", "reference"),
    [
        ("a dog chases a cat", "a cat chases a dog", "A cat is being chased by a dog."),
        ("a dog chases a cat", "a cat chases a dog", "A puppy is running after a kitten."),
        ("a book on a box", "a box on a book", "There is a box under a book."),
        ("a book on a box", "a book under a box", "A book lies on a box."),
        ("a bus behind a car", "a car behind a bus", "A car is in front of a bus."),
        (
            "a red cube on a blue ball",
            "a blue cube on a red ball",
            "The ball is blue, and the cube on top of it is red.",
        ),
    ],
)
def test_match_tells_who_does_what(true, swapped, reference):
    right, wrong = grade([true, swapped], [[reference]] * 2).scores
    assert right > wrong + 0.01


def test_being_next_to_something_has_no_direction():
    scores = grade(["a cup next to a vase", "a vase next to a cup"], ["A cup next to a vase."] * 2)
    assert scores.scores == pytest.approx([1, 1], abs=1e-5)


def test_match_falls_as_a_caption_strays():
    captions = ["A puppy running at the shore.", "A dog sleeps on a sofa.", "A bowl of soup."]
    close, partial, unrelated = grade(captions, [BEACH] * 3).scores
    assert close > partial + 0.1 > unrelated + 0.2


@both_metrics
def test_an_invention_costs_precision_and_an_omission_recall(metric):
    captions = ["A dog on a beach.", "A dog on a beach. A bus stands at a station.", "A dog."]
    found = grade(captions, ["A dog on a beach."] * 3, metric)
    assert found.precision == pytest.approx([1, found.precision[1], 1], abs=1e-5)
    assert found.recall == pytest.approx([1, 1, found.recall[2]], abs=1e-5)
    assert max(found.precision[1], found.recall[2]) < 0.8
    assert found.mean == pytest.approx(np.mean(found.scores))


@both_metrics
def test_repeating_gains_nothing_and_denying_is_not_asserting(metric):
    captions = ["A dog on a beach. " * n for n in (1, 4)] + ["A beach with no dog.", "A beach."]
    once, repeated, denied, silent = grade(captions, [BEACH] * 4, metric).scores
    assert repeated == pytest.approx(once, abs=1e-5)
    assert denied == pytest.approx(silent, abs=0.03)
    assert denied < once - 0.1


@both_metrics
def test_an_empty_caption_scores_0_and_counts_in_the_mean(metric):
    found = grade(["a dog", "", " ", None, float("nan"), "?!"], [["a dog"]] * 6, metric)
    assert found.scores == pytest.approx([1, 0, 0, 0, 0, 0], abs=1e-5)
    assert found.mean == pytest.approx(1 / 6)


TEXTS = st.lists(st.sampled_from([*"a.é犬\n", "no", "dog", "red", "on", "cup", "<b>"])).map(
    " ".join
)


@both_metrics
@settings(max_examples=25)
@given(TEXTS, TEXTS.filter(str.strip))
def test_a_score_lies_in_range_and_ignores_the_rest_of_the_batch(metric, caption, reference):
    alone = grade([caption], [[reference]], metric)
    assert all(0 <= x <= 1 for x in [alone.mean, *alone.precision, *alone.recall])
    among = grade([BEACH[0], caption], [BEACH, [reference]], metric)
    assert among.scores[1] == pytest.approx(alone.mean, abs=1e-5)


def test_a_reference_is_parsed_once(monkeypatch):
    parsed, analyse = [], reading.analyse
    monkeypatch.setattr(claims, "_references", {})
    monkeypatch.setattr(reading, "analyse", lambda t, **k: parsed.extend(t) or analyse(t, **k))
    grade(["a cat", "a cow"], [BEACH, BEACH])
    grade(["a pig"], [BEACH], "spice")
    assert sorted(parsed) == sorted([*BEACH, "a cat", "a cow", "a pig"])


def test_columns_of_arrow_and_numpy_are_read_as_lists():
    expected = grade(["a dog"], [BEACH]).scores
    assert grade(pa.array(["a dog"]), pa.array([BEACH])).scores == expected
    assert grade(np.array(["a dog"]), np.array([BEACH])).scores == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a dog", [BEACH]), "expected a list, not the str"),
        (({1: "a dog"}, {1: BEACH}), "expected a list, not the dict"),
        ((["a dog"], BEACH), "each of 1 captions, not 2"),
        ((["a dog", "a cat"], [BEACH, [" ", None]]), "index 1 has no reference"),
        (([["a dog"]], [BEACH]), "must be a string"),
        (([], []), "no captions"),
        ((["a dog"], [BEACH], "cider"), "choose match or spice"),
    ],
)
def test_what_would_be_misread_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        grade(*arguments)


def test_a_fact_is_supported_by_a_synonym_but_not_by_a_neighbour():
    caption, reference = claims.claims_of(["A puppy on a red sofa.", "A dog on a blue couch."])
    assert unsupported([caption], [reference]) == [("sofa", "red")]
    caption, reference = claims.claims_of(["A woman. A cat.", "A man. A dog."])
    assert unsupported([caption], [reference]) == [("woman",), ("cat",)]
