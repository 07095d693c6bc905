import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgnsl_plugin import InputError
from vgnsl_plugin.text.tokenizer import tokenize


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "A boy's t-shirt isn't dry.", "A boy 's t-shirt is n't dry ."),
        ("en", "A merry-go-round, 3-year-olds (two).", "A merry-go-round , 3-year-olds ( two ) ."),
        ("en", "red - blue -- green--grey", "red - blue -- green -- grey"),
        ("en", " a\t\tcat\u00a0naps\n", "a cat naps"),
        ("en", "cafe\u0301-bar", "cafe\u0301-bar"),
        ("en", "-", "-"),
        ("en", "", ""),
        (
            "de",
            "Ein schwarz-weißes T-Shirt, rot/blau.",
            "Ein schwarz-weißes T-Shirt , rot / blau .",
        ),
        ("de", "Obst- und Käsestand", "Obst- und Käsestand"),
        ("fr", "L'ombre d'hommes sous l’arc-en-ciel.", "L' ombre d' hommes sous l’ arc-en-ciel ."),
        (
            "fr",
            "Quelqu'un en t-shirt gris-vert dort-il ?",
            "Quelqu' un en t-shirt gris-vert dort-il ?",
        ),
    ],
)
def test_words(language, text, expected):
    assert tokenize(text, language) == expected.split()


@given(st.text() | st.text("ab1- \n'."))
def test_only_whitespace_is_lost_and_no_word_holds_any(text):
    words = tokenize(text)
    assert "".join(words) == "".join(text.split())
    assert all(word.split() == [word] for word in words)


def test_an_unknown_language_is_named():
    with pytest.raises(InputError, match="language 'qq'"):
        tokenize("a cat", "qq")


@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_raw_multi30k_is_split_as_its_published_tokens(real_data, language):
    folder = real_data / "multi30k/as_published/task1"
    raw = gzip.decompress((folder / f"raw/val.{language}.gz").read_bytes()).decode().split("\n")
    published = (folder / f"tok/val.lc.norm.tok.{language}").read_text("utf-8").split("\n")
    same = [
        [word.lower() for word in tokenize(text, language)]
        == tokens.replace("&apos;", "'").replace("&quot;", '"').split()
        for text, tokens in zip(raw, published)
    ]
    assert sum(same) / len(same) > 0.98
