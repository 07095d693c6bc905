"""From a batch of raw texts to the columns of the things that they mention."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np

from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.syntax import DependencyParser, Visibility
from vgnsl_plugin.tables.batches import DEFAULT_MODEL, TextBatch, as_table, loaded
from vgnsl_plugin.tables.counting import count_of
from vgnsl_plugin.tables.mentions import Chunks, chunk_confidences, find_chunks
from vgnsl_plugin.tables.visual import among, are_visual
from vgnsl_plugin.tables.writers import Columns, Schema
from vgnsl_plugin.text.compounds import split_compounds

SCHEMA: Schema = {"start": int, "end": int, "text": str, "confidence": float}
SCHEMA |= {"head": str, "lemma": str, "modifiers": list[str], "number": int}
SCHEMA |= {"mention_start": int, "mention_end": int, "visual": bool}


def find_objects(
    texts: Iterable[str | None],
    ids: Iterable[Any] | None = None,
    *,
    model: Parser | PathLike = DEFAULT_MODEL,
    visual_only: bool = True,
) -> Columns:
    """The noun chunks of the texts, as NumPy columns of equal length, in the order of the text.

    `texts`, `ids`, `model` and the columns `id`, `start`, `end`, `text` and `confidence` are as for
    `find_phrases`. The others are the `head` noun, its `lemma`, its `modifiers` (a list), its
    `number` (or None), the `mention_start` and `mention_end` of the whole referring expression, and
    `visual`: whether a box could be drawn around it. `visual_only` keeps just those.

    >>> found = find_objects(["Two small red boats on a lake"])
    >>> found["lemma"].tolist(), found["modifiers"].tolist(), found["number"].tolist()
    (['boat', 'lake'], [['small', 'red'], []], [2, None])
    """
    parser = model if isinstance(model, Parser) else loaded(model)
    if not isinstance(parser, DependencyParser):
        cause = f"gives no heads, so it can't find objects; use {DEFAULT_MODEL}"
        raise InputError(f"the {parser.kind} model", cause)
    batch = TextBatch(texts, ids, parser)
    words = [*chain.from_iterable(batch.sentences)]
    tokens, firsts = split_compounds(words)
    analysis = parser.analyse(tokens, np.diff(firsts[batch.bounds]))
    chunks, modifiers = find_chunks(parser, analysis, among({"of", "Of", "OF"}, tokens))

    # From here on, a hyphenated word is one word again. -1 stays -1.
    word_at = np.append(np.arange(len(words)).repeat(np.diff(firsts)), -1)
    spans = Chunks(*(word_at[column] for column in chunks))
    word_array, tags = np.array(words, object), analysis.tag[chunks.head]
    heads, plural = word_array[spans.head], np.array([t[-1] == "S" for t, _ in parser.tags])[tags]
    lemmas, kinds = _look_up(parser, heads, tags)
    relations = analysis.relation[chunks.head]
    visual = are_visual(parser, word_array, batch.bounds, spans, kinds, tags, relations)
    keep = visual.copy() if visual_only else np.ones(len(visual), bool)
    keep[1:] &= spans.start[1:] > spans.head[:-1]  # two chunks may share a hyphenated word
    rows, spans = np.flatnonzero(keep), Chunks(*(column[keep] for column in spans))

    numbers, counted = np.full(len(rows), None), np.flatnonzero(spans.number_last >= 0)
    numerals = batch.plain_texts(spans.number_start[counted], spans.number_last[counted])
    numbers[counted] = [*map(count_of, numerals, plural[rows[counted]])]
    mention_start, mention_end = batch.offsets(spans.start, spans.mention_last)
    columns = batch.columns(spans.start, spans.head) | {
        "confidence": chunk_confidences(analysis.chunk_logits, chunks)[rows].round(3),
        "head": heads[rows],
        "lemma": lemmas[rows],
        "modifiers": _modifiers(batch, modifiers[:, 0], word_at[modifiers[:, 1:]], rows, spans),
        "number": numbers,
        "mention_start": mention_start,
        "mention_end": mention_end,
        "visual": visual[rows],
    }
    return batch.typed(columns, SCHEMA)


def object_table(texts: Iterable[str | None], ids: Any = None, **options: Any) -> Any:
    """`find_objects` as a `pyarrow.Table`. Its types never vary, and Arrow `ids` keep theirs."""
    return as_table(find_objects, SCHEMA, texts, ids, **options)


def _look_up(
    parser: DependencyParser, heads: np.ndarray, tags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lemma and the `Visibility` of each head. All have shape (chunks,)."""
    distinct: dict[tuple[str, int], int] = {}
    pairs = zip(heads.tolist(), tags.tolist())
    index = np.array([distinct.setdefault(pair, len(distinct)) for pair in pairs], np.int64)
    lemmas = [parser.lemma(*pair) for pair in distinct]
    kinds = [
        Visibility.NEVER if parser.tags[tag][1] == "PRON" else parser.visibility(lemma)
        for lemma, (_, tag) in zip(lemmas, distinct)
    ]
    return np.array(lemmas, object)[index], np.array(kinds, np.int64)[index]


def _modifiers(
    batch: TextBatch, owners: np.ndarray, words: np.ndarray, rows: np.ndarray, kept: Chunks
) -> np.ndarray:
    """A list of modifiers for each of the `kept` chunks, which are the `rows` of all chunks.

    `owners` (modifiers,) has each modifier's chunk, and `words` its first and last word.
    """
    wanted = np.isin(owners, rows)
    owners, (first, last) = rows.searchsorted(owners[wanted]), words[wanted].T
    wanted = last < kept.head[owners]  # not the "t" of "t-shirt"
    wanted[1:] &= first[1:] > last[:-1]  # nor the "white" of "black-and-white" once more
    texts = batch.plain_texts(first[wanted], last[wanted])
    bounds = owners[wanted].searchsorted(np.arange(len(rows) + 1)).tolist()
    return np.fromiter((texts[i:j] for i, j in pairwise(bounds)), object, len(rows))
