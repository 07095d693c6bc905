import gzip
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.tokenizing import PIECES, by_spacy
from vgnsl_plugin import InputError
from vgnsl_plugin.text import tokenizer
from vgnsl_plugin.text.offsets import split_with_offsets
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


@pytest.mark.parametrize("language", ["en", "de", "es"])
@given(st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("los EE. UU. hoy")
@example("x(: ))")
@example("a’ ’s“'s")
@settings(max_examples=300)
def test_the_cache_of_chunks_changes_no_word(language, text):
    assert tokenize(text, language) == by_spacy(text, language)


def test_the_cache_and_spacys_vocab_stay_bounded(monkeypatch):
    monkeypatch.setattr(tokenizer, "_CACHE_LIMIT", 1000)
    cached = tokenizer._Tokenizer("de")
    for number in range(1500):
        assert cached.words(f"ein w{number}x.") == ["ein", f"w{number}x", "."]
    assert max(len(cached), len(cached._spacy.vocab)) <= 1002


@pytest.mark.parametrize("run", ["!", "😀", "?!", "(", "_", ".", "-", "a", "👍🏽"])
def test_a_long_run_is_split_as_spacy_splits_it(run):
    text = f"so good{run * 200} ok https://example.org/{'a-b/c,d' * 40}"
    assert tokenize(text) == by_spacy(text)


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(("run", "longest"), [("!", 70), ("😀", 70), ("_.", 70), ("a:", 1010)])
def test_spacy_is_never_given_a_long_run(language, run, longest, monkeypatch):
    """Its time is quadratic in what it is given, so bounded pieces make ours linear."""
    cached, given = tokenizer._tokenizer(language), []
    whole = cached._spacy

    class Spy:
        def __getattr__(self, name):
            return getattr(whole, name)

        def __call__(self, text):
            given.append(len(text))
            assert len(text) <= longest
            return whole(text)

    monkeypatch.setattr(cached, "_spacy", Spy())
    text = f"wow{run * 6000} ok"
    assert "".join(tokenize(text, language)) == text.replace(" ", "")
    assert len(text) - 3 <= sum(given) <= 2 * len(text)


ODD = "ae. \n\u0301\u0323é\ufeff\u3000😀\u1112\u1161\u212b"


@given(st.lists(st.text(max_size=20) | st.text(ODD, max_size=20), max_size=4))
def test_offsets_point_into_the_text_as_written(batch):
    def composed(text):
        return unicodedata.normalize("NFC", text.replace("\ufeff", ""))

    words, starts, ends = split_with_offsets(batch, tokenize)
    assert words == [tokenize(composed(text)) for text in batch]
    bounds = zip(starts, ends, strict=True)
    for text, own in zip(batch, words):
        assert [composed(text[slice(*next(bounds))]) for _ in own] == own
    assert next(bounds, None) is None


def test_offsets_of_a_word_with_a_space_and_of_half_an_emoji():
    _, starts, ends = split_with_offsets(["los EE. UU. \ud83d"], lambda text: tokenize(text, "es"))
    assert list(zip(starts, ends)) == [(0, 3), (4, 11), (12, 13)]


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
