"""How trees are kept in a doc: as one span group, which every way of saving a doc preserves.

The group holds each sentence and each phrase in pre-order, labelled X. A confidence is kept as
the span's `kb_id`, such as "0.875", because `Doc.from_docs` drops a group's `attrs`. A later
layout must use another key or label, so that stored docs stay readable.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from weakref import WeakKeyDictionary, ref

import srsly
from spacy.strings import get_string_id
from spacy.tokens import Doc, SpanGroup
from spacy.tokens import Span as DocSpan

from vgnsl_plugin.trees.tree import Span
from vgnsl_plugin.trees.writing import PHRASE_LABEL

_STEPS = 1000
_CONFIDENCE_TEXTS = [f"{step / _STEPS:.3f}" for step in range(_STEPS + 1)]
_STORED_SPAN = struct.Struct(
    ">QQQllll"
)  # spaCy's: id, kb_id, label, two token and two char offsets
_RETOKENISED = (
    "Tokens were merged or split after vgnsl_parser ran, so its trees no longer fit. Put it after "
    "the component that retokenises, or run it again: nlp.get_pipe('vgnsl_parser')(doc)"
)


def spans_key(prefix: str) -> str:
    return f"{prefix}constituents"


def store(doc: Doc, key: str, spans: Sequence[Span], confidences: Sequence[float] | None) -> None:
    label = doc.vocab.strings.add(PHRASE_LABEL)
    if confidences is None:
        phrases = [DocSpan(doc, start, end, label) for start, end in spans]
    else:
        phrases = [
            DocSpan(doc, start, end, label, kb_id=_CONFIDENCE_TEXTS[round(confidence * _STEPS)])
            for (start, end), confidence in zip(spans, confidences)
        ]
    doc.spans[key] = SpanGroup(doc, name=key, spans=phrases)


@cache
def _confidence_by_id() -> dict[int, float]:
    return {get_string_id(text): float(text) for text in _CONFIDENCE_TEXTS}


class Phrases:
    """The stored phrases of one doc, indexed. It holds offsets only, so the doc can be freed."""

    def __init__(self, doc: Doc, key: str) -> None:
        group = doc.spans[key]
        self._doc = ref(doc)
        self._group = group
        self._sizes = (len(doc), len(group))
        self.confidences: dict[Span, float | None] = {}
        self._characters: dict[Span, Span] = {}
        # A group's spans take their characters from the present tokens. Only its bytes keep the
        # offsets from when it was filled, which is what shows that the tokens have changed.
        for data in srsly.msgpack_loads(group.to_bytes())["spans"]:
            _, kb_id, _, start, end, start_char, end_char = _STORED_SPAN.unpack(data)
            if start < end:
                self.confidences[start, end] = _confidence_by_id().get(kb_id)
                self._characters[start, end] = (start_char, end_char)
        self._parents: dict[Span, Span | None] = {}
        self._children: dict[Span, list[Span]] = {span: [] for span in self.confidences}
        self._link()

    def _link(self) -> None:
        path: list[Span] = []
        tokens = {(at, at + 1) for at in range(self._sizes[0])}
        for span in sorted({*self.confidences, *tokens}, key=lambda s: (s[0], -s[1])):
            self._check(span)
            while path and path[-1][1] <= span[0]:
                path.pop()
            if path:
                if span[1] > path[-1][1]:
                    raise ValueError(f"The stored phrases {path[-1]} and {span} cross")
                self._children[path[-1]].append(span)
            if path or span in self.confidences:
                self._parents[span] = path[-1] if path else None
            if span in self.confidences:
                path.append(span)

    def _check(self, span: Span) -> Span:
        """The span, if it still covers the characters that it did when it was stored."""
        doc = self._doc()
        if doc is not None and (characters := self._characters.get(span)):
            if span[1] > len(doc):
                raise ValueError(_RETOKENISED)
            last = doc[span[1] - 1]
            if characters != (doc[span[0]].idx, last.idx + len(last)):
                raise ValueError(_RETOKENISED)
        return span

    def is_current(self, doc: Doc, key: str) -> bool:
        return doc.spans[key] is self._group and (len(doc), len(self._group)) == self._sizes

    def __contains__(self, span: Span) -> bool:
        return self._check(span) in self._parents

    def parent(self, span: Span) -> Span | None:
        parent = self._parents[span]
        return parent and self._check(parent)

    def children(self, span: Span) -> list[Span]:
        return [self._check(child) for child in self._children.get(span, ())]

    def descend(self, span: Span) -> Iterator[Span]:
        """The span and all below it, tokens included, in pre-order."""
        stack = [span]
        while stack:
            span = stack.pop()
            yield span
            stack.extend(reversed(self.children(span)))


_INDEXED: WeakKeyDictionary[Doc, dict[str, Phrases]] = WeakKeyDictionary()


def phrases_of(doc: Doc, key: str) -> Phrases:
    """The doc's index, built on first use, so that a look-up costs the same in any size of doc."""
    if key not in doc.spans:
        raise ValueError(
            f"This doc has no trees in doc.spans[{key!r}]. Process it with a pipeline that has "
            "the component: nlp.add_pipe('vgnsl_parser')"
        )
    indexed = _INDEXED.setdefault(doc, {})
    if key not in indexed or not indexed[key].is_current(doc, key):
        indexed[key] = Phrases(doc, key)
    return indexed[key]
