"""Wrappers for the two places where spaCy forgets span groups, and offers no callback.

They are installed with the extensions, never at import, and touch only our own groups.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import spacy.tokens.doc
from spacy import displacy
from spacy.tokens import Doc, Span
from spacy.tokens._retokenize import Retokenizer

from vgnsl_plugin.pipeline import doc_trees

_KEYS: list[str] = []


def install(key: str) -> None:
    """Make `doc.retokenize()` and displaCy's span view follow the trees in `doc.spans[key]`."""
    if not _KEYS:
        spacy.tokens.doc.Retokenizer = _TreeRetokenizer  # type: ignore[attr-defined,misc]
        displacy.render = _drawing_trees(displacy.render)
    if key not in _KEYS:
        _KEYS.append(key)


class _TreeRetokenizer(Retokenizer):
    def __init__(self, doc: Doc) -> None:
        super().__init__(doc)
        self._doc = doc

    def __exit__(self, *error: Any) -> None:
        try:
            super().__exit__(*error)
        finally:  # a split can fail after the merges are done
            for key in _KEYS:
                doc_trees.follow_tokens(self._doc, key)


def _drawing_trees(render: Callable[..., str]) -> Callable[..., str]:
    @wraps(render)
    def wrapper(docs: Any, style: str = "dep", *args: Any, **kwargs: Any) -> str:
        if style == "span":
            items = [docs] if isinstance(docs, Doc | Span | dict) else docs
            docs = [_as_doc(item) if isinstance(item, Span) else item for item in items]
            names = {name for doc in docs if isinstance(doc, Doc) for name in doc.spans}
            ours = [key for key in _KEYS if key in names]
            # displaCy's default group is "sc". Where there is none, it would draw nothing.
            if ours and "sc" not in names and len(args) < 4:  # the fourth is `options`
                kwargs["options"] = {"spans_key": ours[0], **kwargs.get("options", {})}
        return render(docs, style, *args, **kwargs)

    return wrapper


def _as_doc(span: Span) -> Doc:
    """`span.as_doc()`, with the phrases that lie inside the span."""
    doc = span.as_doc()
    for key in _KEYS:
        if key in span.doc.spans:
            doc.spans[key] = [
                Span(doc, p.start - span.start, p.end - span.start, p.label, kb_id=p.kb_id)
                for p in span.doc.spans[key]
                if span.start <= p.start and p.end <= span.end
            ]
    return doc
