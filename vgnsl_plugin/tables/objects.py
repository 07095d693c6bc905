"""From a batch of raw texts to the columns of the things that they mention."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from vgnsl_plugin.files import PathLike
from vgnsl_plugin.meaning import chunks
from vgnsl_plugin.meaning.analysis import DEFAULT_MODEL, Analysis, analyse
from vgnsl_plugin.meaning.mentions import Mentions, find_mentions
from vgnsl_plugin.meaning.naming import word_lemmas
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.tables.batches import as_table, span_columns, with_ids
from vgnsl_plugin.tables.writers import Columns, Schema

SCHEMA: Schema = {"start": int, "end": int, "text": str, "confidence": float}
SCHEMA |= {"head": str, "lemma": str, "modifiers": list[str], "number": int}
SCHEMA |= {"mention_start": int, "mention_end": int, "visual": bool}
SCHEMA |= {"name": str, "negated": bool}


def find_objects(
    texts: Iterable[str | None],
    ids: Iterable[Any] | None = None,
    *,
    model: Parser | PathLike = DEFAULT_MODEL,
    visual_only: bool = True,
) -> Columns:
    """The noun chunks of the texts, as NumPy columns of equal length, in the order of the text.

    Args:
        texts, ids, model: As for `find_phrases`. The model must give heads.
        visual_only: Whether to keep only the chunks that a box could be drawn around.

    Returns:
        A dict of the columns `id` and those of `SCHEMA`, which `docs/phrases.md` describes. `name`
        is the one to count and join on.

    >>> found = find_objects(["Two small red boats on a lake"])
    >>> found["name"].tolist(), found["modifiers"].tolist(), found["number"].tolist()
    (['boat', 'lake'], [['small', 'red'], []], [2, None])
    """
    analysis = analyse(texts, model)
    found, batch, word = find_mentions(analysis), analysis.batch, analysis.word
    if visual_only:
        found = Mentions(*(column[found.visual] for column in found))
    first, last = word[found.first], word[found.last]
    mention_start, mention_end = batch.offsets(
        first, word[chunks.mention_ends(analysis, found.head)]
    )
    columns = span_columns(batch, first, last) | {
        "confidence": chunks.confidences(analysis, analysis.left[found.head], found.head).round(3),
        "head": np.array(batch.words, object)[word[found.head]],
        "lemma": word_lemmas(analysis, found.head),
        "modifiers": _modifiers(analysis, found.head),
        "number": found.number,
        "mention_start": mention_start,
        "mention_end": mention_end,
        "visual": found.visual,
        "name": found.name,
        "negated": found.negated,
    }
    return with_ids(columns, SCHEMA, ids, len(analysis.texts))


def object_table(texts: Iterable[str | None], ids: Any = None, **options: Any) -> Any:
    """`find_objects` as a `pyarrow.Table`. Its types never vary, and Arrow `ids` keep theirs.

    Args:
        texts, ids, options: The arguments of `find_objects`.

    Returns:
        A table with one row for each object.

    >>> object_table(["Two hot dogs"]).select(["name", "number"]).to_pylist()
    [{'name': 'hot dog', 'number': 2}]
    """
    return as_table(find_objects, SCHEMA, texts, ids, **options)


def _modifiers(analysis: Analysis, heads: np.ndarray) -> np.ndarray:
    """A list of the modifiers' texts for each of the `heads`."""
    owners, first, last = chunks.modifiers(analysis, heads)
    texts = analysis.batch.plain_texts(first, last)
    bounds = owners.searchsorted(np.arange(len(heads) + 1)).tolist()
    return np.fromiter((texts[i:j] for i, j in pairwise(bounds)), object, len(heads))
