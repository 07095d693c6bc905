"""SPICE's counts, worked out from its definition."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgnsl_plugin.grading.spice import count_matches
from vgnsl_plugin.grading.wordnet import bundled_wordnet


def test_each_subset_counts_its_own_tuples():
    caption = [("girl", "young"), ("girl", "stand on", "court"), ("ball", "2"), ("ball", "red")]
    references = [("girl", "little"), ("girl", "stand on", "court"), ("ball", "two")]
    references += [("ball", "green"), ("racket",), ("girl",)]
    assert count_matches(caption, references) == {
        "All": (5, 2, 3),
        "Object": (3, 0, 1),
        "Attribute": (1, 2, 2),
        "Relation": (1, 0, 0),
        "Cardinality": (1, 0, 0),
        "Color": (0, 1, 1),
        "Size": (0, 0, 1),
    }
    assert count_matches(caption, references)["All"].scores == pytest.approx((2 / 3, 5 / 7, 5 / 8))


@pytest.mark.parametrize(
    ("one", "other", "match"),
    [
        ("sofa", "couch", True),
        ("mice", "mouse", True),
        ("parked", "parking", True),
        ("hot dog", "frankfurter", True),
        ("zzyzx", "zzyzx", True),
        ("dog", "cat", False),
        ("dog", "animal", False),
        ("zzyzx", "qwfp", False),
    ],
)
def test_words_match_by_lemma_or_synset(one, other, match):
    senses = bundled_wordnet().senses
    assert bool(senses(one) & senses(other)) == match


def test_synonymous_objects_of_the_references_become_one():
    references = [("sofa", "red"), ("couch", "red")]
    assert count_matches([("sofa", "red")], references)["All"] == (2, 0, 0)
    assert count_matches([("sofa", "red")], references, merge=False)["All"] == (2, 0, 2)


def test_a_tuple_is_matched_once_and_a_relation_has_a_direction():
    assert count_matches([("sofa",), ("couch",)], [("couch",)], merge=False)["All"] == (1, 1, 0)
    counts = count_matches([("dog", "chase", "cat")], [("cat", "chase", "dog")])
    assert counts["Relation"] == (0, 1, 1)


FACTS = st.lists(st.lists(st.sampled_from(["dog", "cat", "red", "zebra"]), min_size=1, max_size=3))


@given(FACTS, FACTS)
def test_without_synonyms_it_is_the_overlap_of_two_sets(caption, references):
    ours, theirs = (
        {*map(tuple, facts)} | {(end,) for fact in facts for end in fact[::2]}
        for facts in (caption, references)
    )
    counts = count_matches(map(tuple, caption), map(tuple, references))["All"]
    assert counts == (len(ours & theirs), len(ours - theirs), len(theirs - ours))
