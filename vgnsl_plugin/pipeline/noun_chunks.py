"""`doc.noun_chunks` from a labelled tree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

from spacy.errors import Errors
from spacy.tokens import Doc

from vgnsl_plugin.parsers.labelled import innermost_nouns
from vgnsl_plugin.pipeline.doc_trees import labelled_key, read
from vgnsl_plugin.pipeline.token_attributes import MARKUP_RELATION, MARKUP_TAG

_LABEL = "NP"


@dataclass
class NounChunks:
    """A spaCy syntax iterator over the NPs with no NP inside but a possessor."""

    key: str
    fallback: Callable[[Any], Iterable[tuple[int, int, int]]] | None
    """The language's own iterator, for docs with a dependency parse or without labelled trees."""

    def __call__(self, doclike: Any) -> Iterable[tuple[int, int, int]]:
        doc: Doc = doclike.doc
        labelled = labelled_key(self.key) in doc.spans
        if self.fallback and (doc.has_annotation("DEP") or not labelled):
            return ((_after_markup(doc, i, j), j, label) for i, j, label in self.fallback(doclike))
        if not labelled:
            raise NotImplementedError(Errors.E894.format(lang=doc.vocab.lang))
        nouns = [(0, i, j, doc[j - 1].text) for i, j in read(doc, self.key).with_label(_LABEL)]
        label = doc.vocab.strings.add(_LABEL)
        return [(i, j, label) for _, i, j, _ in compress(nouns, innermost_nouns(nouns))]


def _after_markup(doc: Doc, start: int, end: int) -> int:
    """A list's marker can only hang from the item's root, but it is no part of the chunk."""
    while start < end - 1 and doc[start].dep_ == MARKUP_RELATION:
        if not doc[start].is_space and doc[start].tag_ != MARKUP_TAG:
            break
        start += 1
    return start


def wrapped(iterator: Any, key: str) -> Any:
    """A `NounChunks` that falls back on `iterator`. Wrapping twice for one key changes nothing."""
    inner = iterator
    while isinstance(inner, NounChunks):
        if inner.key == key:
            return iterator
        inner = inner.fallback
    return NounChunks(key, iterator)
