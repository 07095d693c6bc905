"""How trees are kept in a doc: in span groups, which every way of saving a doc preserves.

`doc.spans[key]` holds each sentence and each phrase in pre-order. A confidence is kept as a
span's `kb_id`, such as "0.875": `Doc.from_docs` drops a group's `attrs`, and `Doc.to_json` a
span's `id`.

- Version 1, for unlabelled trees: the spans are labelled X and have the confidences.
- Version 2, for labelled trees: the spans have their labels, and no `kb_id`, which displaCy would
  show as a link. `doc.spans[key + "_v2"]` has the same spans with the confidences.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import repeat
from weakref import WeakKeyDictionary

from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.tokens import Span as DocSpan

from vgnsl_plugin.pipeline.retokenizing import refit
from vgnsl_plugin.trees.tree import PHRASE_LABEL, Span

_STEPS = 1000
_CONFIDENCE_TEXTS = [f"{step / _STEPS:.3f}" for step in range(_STEPS + 1)]


def spans_key(prefix: str) -> str:
    """The name of the span group that holds a component's trees."""
    return f"{prefix}constituents"


def labelled_key(key: str) -> str:
    """The name of the group that holds the confidences of labelled trees."""
    return f"{key}_v2"


def store(
    doc: Doc,
    key: str,
    spans: Sequence[Span],
    confidences: Sequence[float] | None,
    labels: Sequence[str] | None,
) -> None:
    """Put the spans, in pre-order, into `doc.spans[key]`. Confidences keep three decimals."""
    texts: Iterable[str | int] = repeat(0)
    if confidences is not None:
        texts = [_CONFIDENCE_TEXTS[round(value * _STEPS)] for value in confidences]

    def store_group(name: str, names: Iterable[str | int], kb_ids: Iterable[str | int]) -> None:
        # By position, since a keyword doubles the cost of making a span.
        doc.spans[name] = [
            DocSpan(doc, start, end, label, None, None, kb_id)
            for (start, end), label, kb_id in zip(spans, names, kb_ids)
        ]

    if labels is None:
        store_group(key, repeat(doc.vocab.strings.add(PHRASE_LABEL)), texts)
        if labelled_key(key) in doc.spans:
            del doc.spans[labelled_key(key)]
    else:
        store_group(key, labels, repeat(0))
        store_group(labelled_key(key), labels, texts)


@cache
def _confidence_by_id() -> dict[int, float]:
    return {get_string_id(text): float(text) for text in _CONFIDENCE_TEXTS}


class Phrases:
    """An index of a doc's stored constituents, by their (start, end) token offsets.

    `confidences` has every phrase, and `labels` those of labelled trees.
    """

    def __init__(self, doc: Doc, key: str) -> None:
        self._group = doc.spans[key]
        stored, labelled = _by_offsets(doc, key), _by_offsets(doc, labelled_key(key))
        self._sizes = (len(doc), len(self._group))
        self.labels = {at: span.label_ for at, span in stored.items() if at in labelled}
        self.confidences = {
            at: _confidence_by_id().get(labelled.get(at, span).kb_id) for at, span in stored.items()
        }
        self._order = sorted(stored, key=_preorder)

    @cached_property
    def _links(self) -> tuple[dict[Span, Span], dict[Span, list[Span]]]:
        """Maps from each constituent, single tokens included, to its parent and its children."""
        parents: dict[Span, Span] = {}
        children: dict[Span, list[Span]] = {span: [] for span in self._order}
        path: list[Span] = []
        for span in _with_tokens(self._order, 0, self._sizes[0]):
            while path and path[-1][1] <= span[0]:
                path.pop()
            if path:
                parents[span] = path[-1]
                children[path[-1]].append(span)
            path.append(span)
        return parents, children

    def is_current(self, doc: Doc, key: str) -> bool:
        """Whether the doc still has the span group from which this index was made."""
        return self._sizes == (len(doc), len(self._group)) and doc.spans.get(key) is self._group

    def __contains__(self, span: Span) -> bool:
        return span in self.confidences or span in self._links[0]

    def parent(self, span: Span) -> Span | None:
        """The smallest phrase around the constituent; None for a sentence."""
        return self._links[0].get(span)

    def children(self, span: Span) -> list[Span]:
        """The phrases and bare tokens directly below the constituent."""
        return self._links[1].get(span, [])

    def within(self, span: Span) -> list[Span]:
        """The phrases of this constituent's subtree, itself included, in pre-order."""
        first = bisect_left(self._order, _preorder(span), key=_preorder)
        return self._order[first : bisect_left(self._order, (span[1], 0), first)]

    def constituents(self, span: Span) -> list[Span]:
        """`within`, and the single tokens too."""
        return _with_tokens(self.within(span), *span)

    def with_label(self, label: str) -> list[Span]:
        """The phrases with this label, in pre-order."""
        return [span for span in self._order if self.labels.get(span) == label]


def _by_offsets(doc: Doc, key: str) -> dict[Span, DocSpan]:
    return {(span.start, span.end): span for span in doc.spans.get(key, ()) if len(span)}


def _preorder(span: Span) -> tuple[int, int]:
    return span[0], -span[1]


def _with_tokens(spans: list[Span], start: int, end: int) -> list[Span]:
    return sorted({*spans, *((at, at + 1) for at in range(start, end))}, key=_preorder)


_INDEXED: WeakKeyDictionary[Doc, dict[str, Phrases]] = WeakKeyDictionary()


def read(doc: Doc, key: str) -> Phrases:
    """The index of the doc's trees. It is cached, so a look-up takes constant time."""
    indexed = _INDEXED.setdefault(doc, {})
    if key not in indexed or not indexed[key].is_current(doc, key):
        _check_layout(doc, key)
        follow_tokens(doc, key)  # it may have been retokenised in a process without our hooks
        indexed[key] = Phrases(doc, key)
    return indexed[key]


def follow_tokens(doc: Doc, key: str) -> None:
    """Move the doc's trees, if it has any, to its present tokens."""
    _INDEXED.get(doc, {}).pop(key, None)
    for name in (key, labelled_key(key)):
        if name in doc.spans:
            refit(doc.spans[name])


def _check_layout(doc: Doc, key: str) -> None:
    if key not in doc.spans:
        raise ValueError(
            f"This doc has no trees in doc.spans[{key!r}]. Process it with a pipeline that has "
            "the component: nlp.add_pipe('vgnsl_parser'). Span.as_doc() leaves trees behind, so "
            "parse its result again: nlp.get_pipe('vgnsl_parser')(span.as_doc())"
        )
    for name in doc.spans:
        if (match := re.fullmatch(rf"{re.escape(key)}_v(\d+)", name)) and int(match[1]) > 2:
            raise ValueError(f"doc.spans[{name!r}] is of a newer format; upgrade vgnsl_plugin")
