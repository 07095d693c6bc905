"""The files of grading_en, and the sample of their first version."""

import json
import lzma

import numpy as np
import pytest

from tests.conftest import FIXTURES
from vgnsl_plugin import InputError
from vgnsl_plugin.grading.stored import FOLDER, FORMAT, VERSION
from vgnsl_plugin.grading.vectors import WordVectors, bundled_vectors
from vgnsl_plugin.grading.wordnet import WordNet

SAMPLE = FIXTURES / "formats/grading-v1"


def test_the_first_version_still_opens():
    assert WordVectors(SAMPLE).sum("cat, dog, run").tolist() == [4.0, 4.125, -1.5, 3.875]
    wordnet = WordNet(SAMPLE)
    assert wordnet.lemmas("mice", "noun") == ["mouse"]
    assert wordnet.senses("sofas") & wordnet.senses("couch")
    assert not wordnet.senses("sofas") & wordnet.senses("mouse")


def test_a_later_version_is_refused(tmp_path):
    content = json.dumps({"format": FORMAT, "version": VERSION + 1})
    (tmp_path / "vectors.json.xz").write_bytes(lzma.compress(content.encode()))
    with pytest.raises(InputError, match="Upgrade"):
        WordVectors(tmp_path)


def test_the_bundle_stays_small():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 4.5e6


def test_an_unknown_word_takes_its_lemmas_vector_or_one_of_its_own():
    vectors = bundled_vectors()
    assert np.array_equal(vectors.sum("walruses"), vectors.sum("walrus"))
    one, other = vectors.sum("qwfpgj"), vectors.sum("zxcvbk")
    assert np.array_equal(one, WordVectors().sum("qwfpgj"))
    assert abs(one @ other) < 0.3 * one @ one
