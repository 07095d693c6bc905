"""Noticing text that is plainly in another language or script than a model's.

Unknown words prove nothing, since names and tag lists are full of them. The evidence is another
script, or another language's function words in place of the model's own.
"""

import re
import unicodedata
from collections.abc import Sequence

# Particles of names (de, la, van, von) and words that English has too (die, con) are left out.
_FUNCTION_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "en": "a an the of in on at to by with and is are from for his her its their this that",
        "de": "ein eine einer einem einen eines das dem und mit auf im ist sind vor über zwei sich",
        "nl": "een het en op met naar twee zijn voor aan staat wordt",
        "fr": "un une des les et avec sur dans est sont deux en qui à aux pour devant sous",
        "es": "un una unos unas y en que sobre está están su sus para por se junto",
        "pt": "um uma com em na nas ao e que está estão sobre para dois duas",
        "it": "un una uno che su sul sulla nel nella alla gli e è sono",
        "sv": "en ett et och og på med är er som i av två",
        "pl": "w z na się i przy jest nad przez",
        "cs": "v s na se je ve před u po",
        "tr": "bir ve ile iki bu için üzerinde",
        "id": "yang dengan seorang sebuah seekor sedang dua atas dari",
    }.items()
}
# As the Unicode names of their letters begin.
_SCRIPTS = dict.fromkeys(_FUNCTION_WORDS, ("LATIN",)) | {
    **dict.fromkeys(["ru", "uk", "bg"], ("CYRILLIC",)),
    **dict.fromkeys(["ar", "fa", "ur"], ("ARABIC",)),
    "ja": ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH"),
    "zh": ("CJK",),
    "ko": ("HANGUL",),
}
_WORD = re.compile(r"[^\W\d_]+(?:['’-]\w+)*")
_RARE_LETTER = re.compile("[\u0100-\u0151\u0154-\u024f\u1e00-\u1eff]")  # ł, ş, ř, ơ; not é, ü, œ
_SAMPLE, _CHARACTERS = 16, 300


def looks_foreign(texts: Sequence[str | Sequence[str]], language: str | None) -> bool:
    """Whether over a third of a sample of the texts, raw or tokenised, is not in the language.

    >>> looks_foreign(["Ein Hund liegt auf dem Sofa."], "en")
    True
    >>> looks_foreign(["Vincent van Gogh, chili con carne, Łódź"], "en")
    False
    """
    if language not in _SCRIPTS:
        return False
    sample = texts[:: len(texts) // _SAMPLE + 1]
    strings = [t if isinstance(t, str) else " ".join(t[:_CHARACTERS]) for t in sample]
    verdicts = [_is_foreign(text[:_CHARACTERS], language) for text in strings if text]
    return 3 * sum(verdicts) > len(verdicts)


def _is_foreign(text: str, language: str) -> bool:
    if language not in _FUNCTION_WORDS or not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        names = [unicodedata.name(letter, "") for letter in text if letter.isalpha()]
        if len(names) >= 5 and 3 * sum(n.startswith(_SCRIPTS[language]) for n in names) < len(
            names
        ):
            return True
    words = _WORD.findall(text)
    if language not in _FUNCTION_WORDS or len(words) < 4 + 2 * text.count(","):  # tags, or short
        return False
    # A capital after the first word marks a name.
    common = {words[0].lower(), *filter(str.islower, words)}
    own = len(common & _FUNCTION_WORDS[language])
    common -= _FUNCTION_WORDS[language]
    other = max(len(common & listed) for listed in _FUNCTION_WORDS.values())
    if language in ("en", "de", "fr") and not text.isascii():
        other += sum(1 for word in words if word.islower() and _RARE_LETTER.search(word))
    return other >= 2 + own
