"""A batch of raw texts as tokenised sentences, and the way back from words to characters."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.files import PathLike
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.parsers.syntax import DependencyParser
from vgnsl_plugin.tables.writers import Columns, Schema, to_arrow
from vgnsl_plugin.text.markup import hide_markup
from vgnsl_plugin.text.offsets import Words, lengths_of, split_with_offsets, without_surrogates
from vgnsl_plugin.text.sentences import may_split, sentence_starts
from vgnsl_plugin.text.tokenizer import tokenize

DEFAULT_MODEL = "phrases_en"

_ARTICLE_AND_OPENER = re.compile(r"(?:an?|the)\s+[(\[{*_`]+\s*", re.IGNORECASE)


class TextBatch:
    """The `sentences` of many texts, as `parser` wants them. `texts` and `ids` are a caller's.

    The words of all sentences are numbered in one row, and `bounds` (sentences + 1,) are the
    numbers at which the sentences start and end.
    """

    def __init__(
        self,
        texts: Iterable[str | None],
        ids: Iterable[Any] | None,
        parser: Parser,
        language: str | None = None,
    ) -> None:
        if isinstance(texts, str):
            raise TypeError("give a batch of texts, such as ['A dog naps.']")
        self._texts = [t if type(t) is str and t.isascii() else _as_text(t) for t in _values(texts)]
        self._ids = np.arange(len(self._texts)) if ids is None else _column(ids)
        if len(self._ids) != len(self._texts):
            raise ValueError(f"there are {len(self._texts)} texts and {len(self._ids)} ids")
        parser.check_language(self._texts)
        hides = isinstance(parser, DependencyParser)
        self._plain = [*map(hide_markup, self._texts)] if hides else self._texts
        split = partial(tokenize, language=language or parser.language or "en")
        self._words = split_with_offsets(self._plain, split)
        self._rows = np.arange(len(self._texts)).repeat(lengths_of(self._words.words))
        self.sentences = _sentences(self._plain, self._words)
        self.bounds = np.append(0, lengths_of(self.sentences).cumsum())

    def offsets(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The characters at which the phrases from word `first` to word `last` start and end."""
        rows, start, end = self._rows[first], self._words.starts[first], self._words.ends[last]
        if self._plain != self._texts:
            # `a (brown owl:1.3)` gives `brown owl`, and not `a (brown owl`.
            marked = np.array([a != b for a, b in zip(self._plain, self._texts)])
            for at in np.flatnonzero(marked[rows]).tolist():
                text, plain, j = self._texts[rows[at]], self._plain[rows[at]], end[at]
                opened = _ARTICLE_AND_OPENER.match(text, start[at], j - 1)
                if opened and plain[opened.end() - 1].isspace():
                    inside = slice(opened.end(), j)
                    start[at] = opened.end() if text[inside] == plain[inside] else start[at]
        return start, end

    def columns(self, first: np.ndarray, last: np.ndarray) -> Columns:
        """The `id`, `start`, `end` and `text` of the phrases from word `first` to word `last`."""
        rows, (start, end) = self._rows[first], self.offsets(first, last)
        text = np.array(_slices(self._texts, rows, start, end), object)
        return {"id": self._ids[rows], "start": start, "end": end, "text": text}

    def plain_texts(self, first: np.ndarray, last: np.ndarray) -> list[str]:
        """Those phrases' texts without markup, and with single spaces."""
        start, end = self._words.starts[first], self._words.ends[last]
        texts = _slices(self._plain, self._rows[first], start, end)
        for at in np.flatnonzero(first < last).tolist():
            texts[at] = " ".join(texts[at].split())
        return texts

    def typed(self, columns: Columns, schema: Schema) -> Columns:
        """The columns in the schema's order. Arrow can't tell the type of an empty object array."""
        if not len(columns["id"]):
            columns |= {name: np.array([], str) for name in schema if schema[name] is str}
            if self._ids.dtype == object:
                known = [value for value in self._ids if value is not None]
                columns["id"] = np.array(known[:1] or [""])[:0]
        return {name: columns[name] for name in ["id", *schema]}


def as_table(
    find: Callable[..., Columns], schema: Schema, texts: Any, ids: Any, **options: Any
) -> Any:
    """`find(texts, **options)` as a `pyarrow.Table`, whose `id` column has the type of `ids`."""
    import pyarrow as pa

    texts = texts if isinstance(texts, str) else _values(texts)
    ids = np.arange(len(texts)) if ids is None else ids
    ids = ids if isinstance(ids, pa.Array | pa.ChunkedArray) else pa.array(ids)
    if len(ids) != len(texts):
        raise ValueError(f"there are {len(texts)} texts and {len(ids)} ids")
    return to_arrow(schema, find(texts, **options), ids)


def loaded(model: PathLike) -> Parser:
    """`load_parser`, but the same parser each time, until its file changes."""
    modified = os.stat(model).st_mtime_ns if os.path.exists(model) else None
    return _loaded(model if isinstance(model, str) else Path(model), modified)


@lru_cache(maxsize=4)
def _loaded(model: PathLike, _modified: int | None) -> Parser:
    return load_parser(model)


def _slices(texts: list[str], rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> list[str]:
    return [texts[row][i:j] for row, i, j in zip(rows.tolist(), starts.tolist(), ends.tolist())]


def _values(column: Any) -> list[Any]:
    """A list, from any iterable or from a column of Arrow, whose items are wrappers."""
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def _column(ids: Any) -> np.ndarray:
    if isinstance(getattr(ids, "dtype", None), np.dtype):
        return np.asarray(ids)
    values = _values(ids)
    return np.fromiter(values, object, len(values))  # np.array would turn [7, "a"] into strings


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
