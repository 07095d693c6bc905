"""`doc.noun_chunks` from a labelled tree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from spacy.errors import Errors
from spacy.tokens import Doc

from vgnsl_plugin.pipeline.doc_trees import labelled_key, read

_LABEL = "NP"


@dataclass
class NounChunks:
    """A spaCy syntax iterator over base NPs, the NPs with no NP inside."""

    key: str
    fallback: Callable[[Any], Iterable[tuple[int, int, int]]] | None
    """The language's own iterator, for docs with a dependency parse or without labelled trees."""

    def __call__(self, doclike: Any) -> Iterable[tuple[int, int, int]]:
        doc: Doc = doclike.doc
        labelled = labelled_key(self.key) in doc.spans
        if self.fallback and (doc.has_annotation("DEP") or not labelled):
            return self.fallback(doclike)
        if not labelled:
            raise NotImplementedError(Errors.E894.format(lang=doc.vocab.lang))
        spans = read(doc, self.key).innermost(_LABEL)
        return [(start, end, doc.vocab.strings.add(_LABEL)) for start, end in spans]


def wrapped(iterator: Any, key: str) -> Any:
    """A `NounChunks` that falls back on `iterator`. Wrapping twice for one key changes nothing."""
    inner = iterator
    while isinstance(inner, NounChunks):
        if inner.key == key:
            return iterator
        inner = inner.fallback
    return NounChunks(key, iterator)
