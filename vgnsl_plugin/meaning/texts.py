"""A batch of raw texts as tokenised sentences, and the way back from words to characters."""

import re
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.syntax import DependencyParser
from vgnsl_plugin.text.escapes import unescape_with_origins
from vgnsl_plugin.text.markup import hide_markup
from vgnsl_plugin.text.noise import split_counted_tags
from vgnsl_plugin.text.offsets import Words, lengths_of, split_with_offsets, without_surrogates
from vgnsl_plugin.text.sentences import may_split, sentence_starts
from vgnsl_plugin.text.tokenizer import tokenize

_ARTICLE_AND_OPENER = re.compile(r"(?:an?|the)\s+[(\[{*_`]+\s*", re.IGNORECASE)


class TextBatch:
    """The `sentences` of many `texts`, as `parser` wants them: lists of words, without escapes.

    The `words` of all sentences are numbered in one row. `bounds` (sentences + 1,) are the numbers
    at which the sentences start and end. `rows` (words,) has the index of each word's text, and
    `starts` and `ends` (words,) have the word's characters in that text as it was written.
    """

    def __init__(
        self, texts: Iterable[str | None], parser: Parser, language: str | None = None
    ) -> None:
        if isinstance(texts, str):
            raise TypeError("give a batch of texts, such as ['A dog naps.']")
        self.texts = [t if type(t) is str and t.isascii() else _as_text(t) for t in values(texts)]
        parser.check_language(self.texts)
        unescaped, origins = list(self.texts), {}
        for row in [row for row, text in enumerate(self.texts) if "&" in text]:
            unescaped[row], origins[row] = unescape_with_origins(self.texts[row])
        hides = isinstance(parser, DependencyParser)
        self._plain = [*map(hide_markup, unescaped)] if hides else unescaped
        self._has_markup = np.array([a != b for a, b in zip(self._plain, unescaped)], bool)
        language = language or parser.language or "en"

        def split(text: str) -> list[str]:
            return tokenize(split_counted_tags(text) if hides else text, language)

        self._words = words = split_with_offsets(self._plain, split)
        self.rows = np.arange(len(self.texts)).repeat(lengths_of(words.words))
        self.sentences = _sentences(self._plain, words)
        self.words = [*chain.from_iterable(self.sentences)]
        self.bounds = np.append(0, lengths_of(self.sentences).cumsum())
        self.starts, self.ends = words.starts.copy(), words.ends.copy()
        for row, (starts, ends) in origins.items():
            own = slice(*self.rows.searchsorted([row, row + 1]))
            self.starts[own], self.ends[own] = starts[self.starts[own]], ends[self.ends[own] - 1]

    def offsets(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The characters at which the phrases from word `first` to word `last` start and end."""
        rows, start, end = self.rows[first], self.starts[first], self.ends[last]
        # `a (brown owl:1.3)` gives `brown owl`, and not `a (brown owl`.
        for at in np.flatnonzero(self._has_markup[rows] & (first < last)).tolist():
            text, second = self.texts[rows[at]], first[at] + 1
            opened = _ARTICLE_AND_OPENER.match(text, start[at], end[at])
            if opened and opened.end() == self.starts[second]:
                inside = slice(self._words.starts[second], self._words.ends[last[at]])
                if text[opened.end() : end[at]] == self._plain[rows[at]][inside]:
                    start[at] = opened.end()
        return start, end

    def plain_texts(self, first: np.ndarray, last: np.ndarray) -> list[str]:
        """Those phrases' texts without markup or escapes, and with single spaces."""
        start, end = self._words.starts[first], self._words.ends[last]
        texts = slices(self._plain, self.rows[first], start, end)
        for at in np.flatnonzero(first < last).tolist():
            texts[at] = " ".join(texts[at].split())
        return texts


def slices(texts: list[str], rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[str]:
    """The text `texts[row][start:end]` for each entry of the three arrays."""
    return [texts[row][i:j] for row, i, j in zip(rows.tolist(), starts.tolist(), ends.tolist())]


def values(column: Any) -> list[Any]:
    """A list, from any iterable or from a column of Arrow, whose items are wrappers."""
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return without_surrogates(str(value))
    if value is None or str(value) in ("nan", "<NA>"):  # pandas' two nulls
        return ""
    raise TypeError(f"a text must be a string or null, not {type(value).__name__}: {value!r:.60}")


def _sentences(texts: list[str], words: Words) -> list[list[str]]:
    sentences: list[list[str]] = []
    bounds, done = np.cumsum([0, *map(len, words.words)]), 0
    for row in np.flatnonzero([*map(may_split, words.words, texts)]).tolist():
        own, at = words.words[row], slice(bounds[row], bounds[row + 1])
        starts = sentence_starts(own, texts[row], words.starts[at].data, words.ends[at].data)
        sentences += words.words[done:row]
        sentences += [own[i:j] for i, j in pairwise([0, *starts, len(own)])]
        done = row + 1
    return sentences + words.words[done:]
