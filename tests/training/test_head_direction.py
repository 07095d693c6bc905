"""Choosing the head direction from captions."""

import logging
from collections import Counter

import pytest
from scipy.stats import entropy

from tests.conftest import FIXTURES
from vgnsl_plugin.corpora.reading import read_corpus
from vgnsl_plugin.training.head_direction import choose_head_direction, edge_entropies

CAPTIONS = read_corpus(FIXTURES / "demo/dev_caps.txt").captions


def test_the_entropies_are_scipys_without_case_and_punctuation():
    words = [[token.lower() for token in tokens if token.isalnum()] for tokens in CAPTIONS]
    expected = [entropy([*Counter(w[at] for w in words).values()], base=2) for at in (0, -1)]
    quoted = [[], ["!"], *(["「", *tokens, "。"] for tokens in CAPTIONS)]
    assert edge_entropies(quoted) == pytest.approx(expected)


def test_reversing_the_captions_flips_the_choice_and_the_log_says_why(caplog):
    caplog.set_level(logging.INFO)
    assert choose_head_direction(CAPTIONS) == "initial"
    assert choose_head_direction(tokens[::-1] for tokens in CAPTIONS) == "final"
    assert [record.levelname for record in caplog.records] == ["INFO", "INFO"]
    assert f"first word has an entropy of {edge_entropies(CAPTIONS)[0]:.1f} bits" in caplog.text


def test_a_close_call_is_a_warning(caplog):
    choose_head_direction([*CAPTIONS, *(tokens[::-1] for tokens in CAPTIONS)])
    assert caplog.records[0].levelname == "WARNING" and "The two are close" in caplog.text


@pytest.mark.parametrize(
    ("name", "direction"), [("coco/dev", "initial"), ("coco_japanese/dev", "final")]
)
def test_english_is_initial_and_japanese_final(real_data, name, direction):
    lines = (real_data / f"{name}_caps.txt").read_text("utf-8").splitlines()
    assert choose_head_direction(map(str.split, lines)) == direction
