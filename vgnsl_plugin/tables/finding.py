"""From a batch of raw texts to the columns of their phrases."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.meaning.analysis import DEFAULT_MODEL
from vgnsl_plugin.meaning.texts import TextBatch
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.labelled import LabelledParser, PhraseArrays
from vgnsl_plugin.parsers.loading import loaded
from vgnsl_plugin.tables.batches import as_table, span_columns, with_ids
from vgnsl_plugin.tables.writers import Columns, Schema
from vgnsl_plugin.trees.tree import PHRASE_LABEL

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

    Args:
        texts: A list, or a column of pandas, NumPy or Arrow. A null or empty text has no phrases.
        ids: A value of the column `id` for each text; by default its index.
        model: A parser, or its name or path. It is loaded once a process.
        labels: Keep only the phrases with these labels.
        innermost: Keep only those with no phrase of the same label inside, but for a possessor.
        language: The tokenizer's language; by default the model's.

    Returns:
        A dict of the columns `id`, `start` and `end` (in characters), `label`, `text`, `confidence`
        (NaN if the model has none) and `innermost`.

    >>> find_phrases(["A dog on a red sofa", None], labels=["NP"], innermost=True)["text"]
    array(['A dog', 'a red sofa'], dtype=object)
    """
    parser = loaded(model)
    names = label_names(parser)
    wanted = np.isin(names, checked_labels(labels, names))
    batch = TextBatch(texts, parser, language)
    found = (
        parser.phrases(batch.sentences)
        if isinstance(parser, LabelledParser)
        else _from_trees(parser, batch.sentences)
    )
    keep = wanted[found.label] & (found.innermost | (not innermost))
    found = PhraseArrays(*(column[keep] for column in found))

    first_word = batch.bounds[found.sentence]
    columns = span_columns(batch, first_word + found.start, first_word + found.end - 1) | {
        "label": np.array(names, object)[found.label],
        "confidence": found.confidence.astype(float).round(3),
        "innermost": found.innermost,
    }
    return with_ids(columns, SCHEMA, ids, len(batch.texts))


def phrase_table(texts: Iterable[str | None], ids: Any = None, **options: Any) -> Any:
    """`find_phrases` as a `pyarrow.Table`. Its types never vary, and Arrow `ids` keep theirs.

    Args:
        texts, ids, options: The arguments of `find_phrases`.

    Returns:
        A table with one row for each phrase.

    >>> phrase_table(["A dog on a sofa"], labels=["PP"])["text"].to_pylist()
    ['on a sofa']
    """
    return as_table(find_phrases, SCHEMA, texts, ids, **options)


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


def _from_trees(parser: Parser, sentences: list[list[str]]) -> PhraseArrays:
    """The phrases of a parser that gives no labels."""
    trees = parser.parse(sentences)
    spans = [(index, *span) for index, tree in enumerate(trees) for span in tree.spans]
    sentence, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    confidence = [c for tree in trees for c in tree.confidences or [np.nan] * len(tree.spans)]
    innermost = np.ones(len(spans), bool)
    innermost[:-1] = (sentence[1:] != sentence[:-1]) | (start[1:] >= end[:-1])
    return PhraseArrays(sentence, start, end, np.zeros_like(start), np.array(confidence), innermost)
