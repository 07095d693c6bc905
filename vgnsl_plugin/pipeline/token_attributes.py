"""Tags, parts of speech, lemmas and dependencies on a doc's tokens."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise

import numpy as np
from spacy.attrs import DEP, HEAD, LEMMA, POS, TAG
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc

from vgnsl_plugin.parsers.syntax import DependencyParser
from vgnsl_plugin.text.markup import hide_markup
from vgnsl_plugin.trees.tree import Span

MARKUP_TAG, MARKUP_RELATION = "XX", "meta"

Row = tuple[str, str, str, str, int]
"""A token's tag, part of speech, lemma and relation, and the index of its head."""


def without_markup(doc: Doc, texts: list[str]) -> list[str]:
    """The tokens' `texts`, with whitespace in place of markup: `owl:1.3` becomes `owl`."""
    text = doc.text
    if (clean := hide_markup(text)) == text:
        return texts
    parts = (clean[token.idx : token.idx + len(token)] for token in doc)
    return [part if part.isspace() else part.split()[-1] for part in parts]


def analyse(
    parser: DependencyParser,
    docs: Sequence[Doc],
    texts: Sequence[list[str]],
    sentences: Sequence[list[Span]],
) -> list[list[Row]]:
    """A row for each token of each doc, given each doc's token `texts` and its `sentences`."""
    kept = [
        [[at for at in range(start, end) if not own[at].isspace()] for start, end in spans]
        for own, spans in zip(texts, sentences)
    ]
    tokens = [own[at] for own, indices in zip(texts, kept) for at in chain(*indices)]
    indices = [*chain.from_iterable(kept)]
    found = parser.analyse(tokens, np.array([*map(len, indices)], np.int64))
    heads = np.fromiter(chain.from_iterable(indices), np.int64)[found.head].tolist()
    tags, lemma = parser.tags, cache(parser.lemma)
    predicted: Iterator[Row] = (
        (tags[tag][0], tags[tag][1], lemma(token, tag), parser.relations[relation], head)
        for token, tag, relation, head in zip(
            tokens, found.tag.tolist(), found.relation.tolist(), heads
        )
    )
    analyses = []
    for doc, spans, own in zip(docs, sentences, kept):
        rows = dict(zip(chain(*own), predicted))
        if len(rows) < len(doc):
            for span, words in zip(spans, own):
                _attach_skipped(doc, span, words, rows)
        analyses.append([rows[at] for at in range(len(doc))])
    return analyses


def _attach_skipped(doc: Doc, sentence: Span, words: list[int], rows: dict[int, Row]) -> None:
    """Hang whitespace and markup from the lowest head that covers the words on both sides."""
    start, end = sentence
    root = next((at for at in words if rows[at][-1] == at), start)
    for before, after in pairwise([start - 1, *words, end]):
        head = root
        if start <= before < after - 1 and after < end:
            above = _ancestors(before, rows)
            head = next(at for at in _ancestors(after, rows) if at in above)
        for at in range(before + 1, after):
            is_space = doc[at].is_space
            tags = ("_SP", "SPACE") if is_space else (MARKUP_TAG, "X")
            relation = "dep" if is_space and before >= start else MARKUP_RELATION
            rows[at] = (*tags, doc[at].text, "ROOT" if at == root else relation, head)


def _ancestors(at: int, rows: dict[int, Row]) -> list[int]:
    path = [at]
    while (head := rows[path[-1]][-1]) != path[-1]:
        path.append(head)
    return path


def set_attributes(doc: Doc, rows: list[Row]) -> None:
    """Fill in what no earlier component has set. A doc with any dependencies keeps its own."""
    if not rows:
        return
    add, attributes = doc.vocab.strings.add, [TAG, POS, LEMMA, DEP, HEAD]
    values = [(add(t), IDS[p], add(lemma), add(r)) for t, p, lemma, r, _ in rows]
    offsets = np.array([row[-1] for row in rows]) - np.arange(len(rows))
    ours = np.column_stack([np.array(values, np.uint64), offsets.astype(np.uint64)])
    if doc.has_annotation(DEP) or doc.has_annotation(HEAD):
        attributes, ours = attributes[:3], ours[:, :3]
    earlier = doc.to_array(attributes)
    doc.from_array(attributes, np.where(earlier, earlier, ours))  # type: ignore[arg-type]
