"""Our English tokenizer against spaCy's, and the stored copy of spaCy's rules."""

import os
import random
import re
import subprocess
import sys
from itertools import product

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from tests.support.tokenizing import PIECES, by_spacy
from vgnsl_plugin.text.english import EnglishTokenizer

THEIRS, OURS = spacy.blank("en").tokenizer, EnglishTokenizer()
EXCEPTIONS = sorted(THEIRS.rules)
ODD = ["...", "--", "http://a.org/b", "a@b.co", "US$", "5", "%", "°C", "é", "😀", "…", "\t", "\xa0"]


def assert_same_tokens(text):
    ours, theirs = (
        [(token.text, token.whitespace_) for token in tokenizer(text) if not token.text.isspace()]
        for tokenizer in (OURS, THEIRS)
    )
    assert ours == theirs, text


@given(st.text(max_size=60))
def test_any_text_gets_spacys_tokens(text):
    assert_same_tokens(text)


@pytest.mark.parametrize("frame", ["{}", "({})", "x-{}.", '"{},', ": {} )"])
def test_every_exception_gets_spacys_tokens(frame):
    for exception in EXCEPTIONS:
        assert_same_tokens(frame.format(exception))


def test_exceptions_that_touch_or_overlap_get_spacys_tokens():
    rng, emoticons = random.Random(0), [text for text in EXCEPTIONS if not text[0].isalpha()]
    pools = [EXCEPTIONS, emoticons, PIECES, PIECES, ODD, [" "]]
    for _ in range(5000):
        assert_same_tokens("".join(rng.choice(rng.choice(pools)) for _ in range(rng.randint(1, 8))))


def test_plain_chunks_get_the_words_that_spacys_tokens_make():
    letters = {re.sub("[^A-Za-z]", "", text) for text in EXCEPTIONS}
    stems = {re.split("[^A-Za-z]", text)[0] for text in EXCEPTIONS}
    shapes = [*product(["", '"', "“"], ["{}", "ex-{}", "{}-up"], ["", "'s", "’s"], ["", *",;:."])]
    rng = random.Random(0)
    chunks = [
        "".join(shape).format(word) + rng.choice(["", "", '"', "”", '",', '".', "”."])
        for word in sorted(filter(None, letters | stems | {"dog", "US", "km"}))
        for shape in rng.sample(shapes, 12)
    ]
    plain = {chunk: found for chunk in chunks if (found := OURS.plain_words(chunk))}
    assert len(plain) > 1000
    assert plain == {chunk: by_spacy(chunk) for chunk in plain}


def test_the_rules_are_stored_unless_spacy_may_be_edited_and_a_damaged_copy_is_replaced(tmp_path):
    def imports_spacy(first=""):
        code = f"import sys; sys.modules['torch'] = None; {first}\n"
        code += "from vgnsl_plugin.text import spacy_rules as own, tokenizer\n"
        code += f"own.cache_from_source = lambda _: {str(tmp_path / 'new/a.pyc')!r}\n"
        code += "print(*tokenizer.tokenize('(Mr. X cannot)'), 'spacy' in sys.modules)"
        *words, imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        assert words == ["(", "Mr.", "X", "can", "not", ")"]
        return imported == "True"

    assert imports_spacy("import spacy") and not os.listdir(tmp_path)
    assert imports_spacy() and not imports_spacy()
    (stored,) = tmp_path.glob("new/*")
    stored.write_bytes(stored.read_bytes()[:100])
    assert imports_spacy() and not imports_spacy()
