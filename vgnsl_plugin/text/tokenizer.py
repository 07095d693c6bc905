"""Raw text to tokens, in the style of the training captions.

The parser's words are spaCy's tokens for the language, with whitespace dropped and hyphenated
words and Japanese compounds rejoined. Each word is a run of whole spaCy tokens, so the spaCy
component can parse the same words without retokenising the user's doc.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

from vgnsl_plugin.files import InputError
from vgnsl_plugin.installation import requirement
from vgnsl_plugin.text.english import EnglishTokenizer
from vgnsl_plugin.trees.tree import Span

if TYPE_CHECKING:
    from spacy.tokens import Doc

_HYPHEN_OR_SPACE = re.compile(r"[-\s]")
_CACHE_LIMIT = 50_000
# Sudachi's mode C keeps compounds whole, as GiNZA does. It refuses texts of over 48 kB.
_JAPANESE, _LONGEST_JAPANESE = {"nlp": {"tokenizer": {"split_mode": "C"}}}, 4000
# spaCy takes time quadratic in the length of a chunk, so a long one is given to it in pieces:
# 32 characters within a run of 64 or more marks, else up to 1,000, which leaves URLs whole.
_LONG_CHUNK = re.compile(r"(?<!\S)\S{64,}")
_PIECE = re.compile(r".{32,1000}?(?<=[\W_]{32})(?=[\W_]{32})|.{1,1000}")
_SUFFIXES = ("'s", "’s")  # exceptions that spaCy's suffix rule splits off in any context


def tokenize(text: str, language: str = "en") -> list[str]:
    """The words of a raw `text`. `language` is spaCy's code, such as "de".

    >>> tokenize("A girl's t-shirt isn't red.")
    ['A', 'girl', "'s", 't-shirt', 'is', "n't", 'red', '.']
    """
    return _tokenizer(language).words(text)


class _Tokenizer(dict[str, tuple[str, ...] | None]):
    """spaCy's tokeniser, or ours for English, behind a cache of chunks.

    A chunk is a run of text between whitespace. It maps to its words, or to None if they may
    depend on the chunks beside it.
    """

    def __init__(self, language: str) -> None:
        super().__init__()
        self._language = language
        self._restart()
        self._rules = getattr(self._spacy, "rules", None) or {}
        # Japanese and Chinese have segmenters, and Spanish has exceptions such as "EE. UU.".
        self._by_chunk = bool(self._rules) and all(len(rule.split()) < 2 for rule in self._rules)

    def _restart(self) -> None:
        """Empty the cache, and spaCy's vocab, which keeps every string that it has seen."""
        is_english = self._language == "en"
        self._spacy: Any = EnglishTokenizer() if is_english else _spacy_tokenizer(self._language)
        self.clear()

    def words(self, text: str) -> list[str]:
        if self._by_chunk:
            try:
                return [*chain.from_iterable(map(self.__getitem__, text.split()))]  # type: ignore[arg-type]
            except TypeError:  # a chunk's words are None
                pass
        if self._language == "ja" and len(text) > _LONGEST_JAPANESE:
            return [*chain.from_iterable(map(self._uncached, text.split()))]
        return self._uncached(text)

    def __missing__(self, chunk: str) -> tuple[str, ...] | None:
        plain = self._spacy.plain_words(chunk) if self._language == "en" else None
        words = plain or self._uncached(chunk)
        found = None if len(words) > 1 and self._in_context(words) else tuple(words)
        if len(self) >= _CACHE_LIMIT:
            self.clear()
        if len(chunk) < 64:
            self[chunk] = found
        return found

    def _in_context(self, words: list[str]) -> bool:
        """Whether a chunk of these words may be split otherwise within a text.

        spaCy matches exceptions such as ":)" even across a space, and such a match can change
        how the chunk beside it is split. An exception of one character is the same either way.
        """
        merged = [words[0], *(word for word in words[1:] if word not in _SUFFIXES)]
        return any(len(word) > 1 and word in self._rules for word in merged)

    def _uncached(self, text: str) -> list[str]:
        if len(getattr(self._spacy, "vocab", ())) >= _CACHE_LIMIT:
            self._restart()
        words: list[str] = []
        for start, end in pairwise([0, *_cuts(text), len(text)]):
            doc = self._spacy(text[start:end])
            piece = _grouped(doc, 0, [token.text for token in doc], ())[0]
            if start and _was_one_word(words[-1], piece[0]):
                piece[0] = words.pop() + piece[0]
            words += piece
        return words


_tokenizer = cache(_Tokenizer)


def _spacy_tokenizer(language: str) -> Any:
    import spacy

    try:
        nlp = spacy.blank(language, config=_JAPANESE if language == "ja" else {})
    except ImportError as error:
        cause = f"spaCy can't tokenise it: {error}"
        if language == "ja":
            cause = f"raw Japanese needs its tokenizer. Run: pip install {requirement('ja')}"
        raise InputError(f"language {language!r}", cause) from None
    tokenizer: Any = nlp.tokenizer
    tokenizer.vocab.lex_attr_getters = {}  # only texts are read
    return tokenizer


def _cuts(text: str) -> Iterator[int]:
    for chunk in _LONG_CHUNK.finditer(text):
        yield from [piece.start() for piece in _PIECE.finditer(text, *chunk.span())][1:]


def _was_one_word(left: str, right: str) -> bool:
    """Whether a cut fell inside a word, or in a run that spaCy keeps whole, such as dots."""
    if left[-1] == right[0] and min(len(left), len(right)) > 1:
        return True
    return _is_letter(left[-1]) and _is_letter(right[0])


def regroup(doc: "Doc", start: int, texts: list[str]) -> tuple[list[str], list[Span] | None]:
    """Group the tokens `doc[start : start + len(texts)]`, whose texts are `texts`, into words.

    Returns the words and each one's half-open token offsets, or None if words equal tokens.
    """
    continuing: Collection[int] = ()
    if doc.vocab.lang == "ja":  # spaCy's own default, mode A, splits compounds
        words = tokenize(doc[start : start + len(texts)].text, "ja")
        word_ends, token_ends = {0, *_ends(words)}, _ends(texts)
        continuing = {index for index, end in enumerate(token_ends, 1) if end not in word_ends}
    return _grouped(doc, start, texts, continuing)


def _ends(texts: list[str]) -> Iterator[int]:
    """Where each text ends, if they are laid end to end without any whitespace."""
    return accumulate(len("".join(text.split())) for text in texts)


def _grouped(
    doc: Any, start: int, texts: list[str], continuing: Collection[int]
) -> tuple[list[str], list[Span] | None]:
    """`regroup`, where the tokens at the indices `continuing` also join the word before them."""
    if not continuing and not _HYPHEN_OR_SPACE.search("".join(texts)):
        return texts, None
    words: list[str] = []
    extents: list[Span] = []
    for index, text in enumerate(texts):
        at = start + index
        if text.isspace():
            continue
        if index in continuing or (index and _inside_word(doc, start, texts, index)):
            words[-1] += text
            extents[-1] = (extents[-1][0], at + 1)
        else:
            words.append(text)
            extents.append((at, at + 1))
    return words, extents


def _inside_word(doc: Any, start: int, texts: Sequence[str], index: int) -> bool:
    """Whether token `index` continues a hyphenated word, as `-` and `shirt` do in `t-shirt`."""
    if texts[index - 1][-1] != "-" and texts[index][0] != "-":
        return False
    before, after = (
        "".join(texts[i] + doc[start + i].whitespace_ for i in side if 0 <= i < len(texts))
        for side in ((index - 2, index - 1), (index, index + 1))
    )
    return any(
        len(around) == 3 and around[1] == "-" and _is_letter(around[0]) and _is_letter(around[2])
        for around in (before[-2:] + after[0], before[-1] + after[:2])
    )


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"  # digits and combining accents count
