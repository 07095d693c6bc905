"""Markup is hidden in place, and text is split into sentences where a reader would."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgnsl_plugin.text.compounds import split_compounds
from vgnsl_plugin.text.markup import hide_markup
from vgnsl_plugin.text.offsets import split_with_offsets
from vgnsl_plugin.text.sentences import sentence_starts
from vgnsl_plugin.text.tokenizer import tokenize

WRAPPED = "A very long line about a dog that sleeps beside the old wooden"


def sentences_of(text):
    text = hide_markup(text)
    (words,), starts, ends = split_with_offsets([text], tokenize)
    cuts = [0, *sentence_starts(words, text, starts, ends), len(words)]
    return " / ".join(" ".join(words[i:j]) for i, j in pairwise(cuts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. A sofa\n2) A table\r\n  10. Two cats", "A sofa / A table / Two cats"),
        ("Objects:\n- sofa\n* lamp\n+ rug\n•cat", "Objects : / sofa / lamp / rug / cat"),
        ("It shows: 1. A sofa. 2. A lamp.", "It shows : / A sofa . / A lamp ."),
        ("### Title\n**A lamp** by *a chair*.", "Title / A lamp by a chair ."),
        ("- **Setting**: a __dark__ `room`", "Setting : a dark room"),
        ("> a [red fox](http://a.org/b) sleeps", "a red fox sleeps"),
        ("| dog | brown |\n|---|:--|\n| cat | white |", "dog / brown / cat / white"),
        ("red sofa\nwooden table", "red sofa / wooden table"),
        (f"{WRAPPED}\nfence.", f"{WRAPPED} fence ."),
        ("A dog on the\ngrass,\nasleep", "A dog on the grass , asleep"),
        ("a (brown owl:1.3), ((grain)), [fog:.5]", "a brown owl , grain , fog"),
        ("(cat, (hat:1.2):0.9) (sky: 1.25) (sea:2)", "cat , hat sky sea"),
        ("a (cat)1.2 in a (hat)++, {{sharp}}", "a cat in a hat , sharp"),
        (r"miku \(vocaloid\), (red \(dark\):1.1)", "miku vocaloid , red dark"),
        ("a bridge <lora:ink_v3:0.7> <lyco:x:1>", "a bridge"),
        ("a mill | a stork|oil painting", "a mill / a stork / oil painting"),
        ("space::2 ship::1.5 BREAK a moon", "space / ship / a moon"),
        ("a cat. a dog.oil painting", "a cat . / a dog / oil painting"),
        ("It is red.The car is 4.The end", "It is red . / The car is 4 / The end"),
        ('A sign reads "STOP. LOOK." in red.', 'A sign reads " STOP . LOOK . " in red .'),
        ('It reads "STOP." A car waits.', 'It reads " STOP . " / A car waits .'),
    ],
)
def test_layout_is_no_part_of_the_sentences(text, expected):
    assert sentences_of(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a girl (left) on a 2.5 m swing, 3*4 tiles, #1 fan",
        "a clock (at 10:30) and a screen (16:9)",
        "see www.example.museum/a|b or me@mail.host, photo.jpeg, shop.com",
        "a name, 5 - 3, -2 degrees, e.g. this, ``quoted''",
        'a sign that says "COFFEE BREAK in ten"',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert hide_markup(text) == text


@given(st.lists(st.sampled_from([*"()[]*_#|:.-\n\r <>", "1", "cat", "Dog", "lora", "a "])))
def test_only_blanks_replace_characters(parts):
    text = "".join(parts)
    hidden = hide_markup(text)
    assert all(new == old or new.isspace() for old, new in zip(text, hidden, strict=True))


def test_compounds_are_split_as_spacy_splits_them():
    import spacy

    text = "a black-and-white F-16 , 3-4 t-shirts - a 4-way café-style e-mail"
    assert split_compounds(tokenize(text))[0] == [token.text for token in spacy.blank("en")(text)]
