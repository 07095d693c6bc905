"""From a batch of raw texts to the columns of their phrases."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.labelled import LabelledParser, PhraseArrays
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.tables.writers import Columns, Schema, to_arrow
from vgnsl_plugin.text.offsets import Words, lengths_of, split_with_offsets, without_surrogates
from vgnsl_plugin.text.sentences import may_split, sentence_starts
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees.tree import PHRASE_LABEL

DEFAULT_MODEL = "phrases_en"
SCHEMA: Schema = {"start": int, "end": int, "label": str, "text": str}
SCHEMA |= {"confidence": float, "innermost": bool}


def find_phrases(
    texts: Iterable[str | None],
    ids: Iterable[Any] | None = None,
    *,
    model: Parser | PathLike = DEFAULT_MODEL,
    labels: Collection[str] | None = None,
    innermost: bool = False,
    language: str | None = None,
) -> Columns:
    """The phrases of the texts, as columns of equal length: text by text, parents first.

    The columns are `id` (the text's entry in `ids`, else its index), `start` and `end` (in
    characters), `label`, `text`, `confidence` (NaN if the model has none) and `innermost` (no
    phrase of the same label lies inside). `labels` and `innermost` keep only such phrases. A
    null or empty text has none. A model that is given by name or path is loaded once a process.

    >>> find_phrases(["A dog on a red sofa", None], labels=["NP"], innermost=True)["text"]
    array(['A dog', 'a red sofa'], dtype=object)
    """
    if isinstance(texts, str):
        raise TypeError("find_phrases() takes a batch of texts, such as ['A dog naps.']")
    parser = model if isinstance(model, Parser) else loaded(model)
    names = label_names(parser)
    wanted = np.isin(names, checked_labels(labels, names))
    strings = [t if type(t) is str and t.isascii() else _as_text(t) for t in _values(texts)]
    row_ids = np.arange(len(strings)) if ids is None else _column(ids)
    if len(row_ids) != len(strings):
        raise ValueError(f"there are {len(strings)} texts and {len(row_ids)} ids")

    parser.check_language(strings)
    words = split_with_offsets(
        strings, partial(tokenize, language=language or parser.language or "en")
    )
    sentences, rows = _sentences(strings, words)
    found = (
        parser.phrases(sentences)
        if isinstance(parser, LabelledParser)
        else _from_trees(parser, sentences)
    )
    keep = wanted[found.label] & (found.innermost | (not innermost))
    found = PhraseArrays(*(column[keep] for column in found))

    lengths = lengths_of(sentences)
    first_word, row = (lengths.cumsum() - lengths)[found.sentence], rows[found.sentence]
    start, end = words.starts[first_word + found.start], words.ends[first_word + found.end - 1]
    text = [strings[r][i:j] for r, i, j in zip(row.tolist(), start.tolist(), end.tolist())]
    columns = {
        "id": row_ids[row],
        "start": start,
        "end": end,
        "label": np.array(names, object)[found.label],
        "text": np.array(text, object),
        "confidence": found.confidence.astype(float).round(3),
        "innermost": found.innermost,
    }
    if not len(row):  # Arrow can't tell the type of an empty array of objects
        id_type = np.array([value for value in row_ids if value is not None][:1] or [""]).dtype
        columns |= {name: np.array([], str) for name in SCHEMA if SCHEMA[name] is str}
        columns["id"] = np.array([], id_type if row_ids.dtype == object else row_ids.dtype)
    return columns


def phrase_table(texts: Iterable[str | None], ids: Any = None, **options: Any) -> Any:
    """`find_phrases` as a `pyarrow.Table`. Its types never vary, and Arrow `ids` keep theirs."""
    import pyarrow as pa

    texts = _values(texts)
    ids = np.arange(len(texts)) if ids is None else ids
    ids = ids if isinstance(ids, pa.Array | pa.ChunkedArray) else pa.array(ids)
    if len(ids) != len(texts):
        raise ValueError(f"there are {len(texts)} texts and {len(ids)} ids")
    return to_arrow(SCHEMA, find_phrases(texts, **options), ids)


def loaded(model: PathLike) -> Parser:
    """`load_parser`, but the same parser each time, until its file changes."""
    modified = os.stat(model).st_mtime_ns if os.path.exists(model) else None
    return _loaded(model if isinstance(model, str) else Path(model), modified)


@lru_cache(maxsize=4)
def _loaded(model: PathLike, _modified: int | None) -> Parser:
    return load_parser(model)


def label_names(parser: Parser) -> Sequence[str]:
    """The labels that the parser can give."""
    return parser.labels if isinstance(parser, LabelledParser) else [PHRASE_LABEL]


def checked_labels(labels: Collection[str] | None, names: Sequence[str]) -> list[str]:
    """The labels to keep. One that the model lacks would silently give an empty table."""
    wanted = [labels] if isinstance(labels, str) else list(names if labels is None else labels)
    for label in wanted:
        if label not in names:
            raise InputError(f"label {label!r}", f"the model has only {', '.join(names)}")
    return wanted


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


def _sentences(texts: list[str], words: Words) -> tuple[list[list[str]], np.ndarray]:
    """The sentences of all the texts, and the index of each one's text, (sentences,)."""
    sentences: list[list[str]] = []
    counts, done = np.ones(len(texts), np.int64), 0
    bounds = np.cumsum([0, *map(len, words.words)])
    for row in np.flatnonzero([*map(may_split, words.words, texts)]).tolist():
        own, at = words.words[row], slice(bounds[row], bounds[row + 1])
        gaps = zip([0, *words.ends[at].tolist()], words.starts[at].tolist())
        starts = sentence_starts(own, [texts[row][i:j] for i, j in gaps])
        sentences += words.words[done:row]
        sentences += [own[i:j] for i, j in pairwise([0, *starts, len(own)])]
        counts[row], done = 1 + len(starts), row + 1
    return sentences + words.words[done:], np.arange(len(texts)).repeat(counts)


def _from_trees(parser: Parser, sentences: list[list[str]]) -> PhraseArrays:
    """The phrases of a parser that gives no labels."""
    trees = parser.parse(sentences)
    spans = [(index, *span) for index, tree in enumerate(trees) for span in tree.spans]
    sentence, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    confidence = [c for tree in trees for c in tree.confidences or [np.nan] * len(tree.spans)]
    innermost = np.ones(len(spans), bool)
    innermost[:-1] = (sentence[1:] != sentence[:-1]) | (start[1:] >= end[:-1])
    return PhraseArrays(sentence, start, end, np.zeros_like(start), np.array(confidence), innermost)
