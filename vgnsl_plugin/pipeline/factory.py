"""The factory and scorer that spaCy's entry point loads. They import the component lazily."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spacy.language import FactoryMeta, Language
from spacy.util import registry

_ASSIGNS = [
    "doc.spans",
    "doc.sents",
    "token.is_sent_start",
    "span._.children",
    "span._.confidence",
    "span._.constituents",
    "span._.labels",
    "span._.parent",
    "span._.parse_string",
    "span._.to_nltk",
    "span._.tree",
    "token._.concreteness",
    "token._.labels",
    "token._.parent",
    "token._.parse_string",
]


@registry.scorers("vgnsl_plugin.scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    """The component's default scorer."""
    from vgnsl_plugin.pipeline.scorer import score_constituents

    return score_constituents


@Language.factory(
    "vgnsl_parser",
    assigns=_ASSIGNS,
    default_config={"model": None, "prefix": "", "scorer": {"@scorers": "vgnsl_plugin.scorer.v1"}},
    # The parser doesn't learn in `spacy train`, so its score has no say in the best checkpoint.
    default_score_weights={"constituents_f": 0.0, "constituents_p": None, "constituents_r": None},
)
def make_parser(
    nlp: Language, name: str, model: str | None, prefix: str, scorer: Callable | None
) -> Any:
    """Build the `ConstituencyParser` for `nlp.add_pipe("vgnsl_parser")`."""
    from vgnsl_plugin.pipeline.component import ConstituencyParser

    component = ConstituencyParser(
        nlp.vocab, name, model=model, prefix=prefix, scorer=scorer, assigns=_ASSIGNS
    )
    nlp._pipe_meta = _OwnMeta.expecting(nlp._pipe_meta, name, prefix, component.assigns)
    return component


class _OwnMeta(dict[str, FactoryMeta]):
    """A pipeline's meta by component, in which ours has its prefix and what its model assigns.

    spaCy declares those for a factory, not for a component, and `add_pipe` stores them only after
    the factory has returned.
    """

    _expected: tuple[str, str, list[str]] | None = None

    @classmethod
    def expecting(
        cls, metas: dict[str, FactoryMeta], name: str, prefix: str, assigns: list[str]
    ) -> "_OwnMeta":
        new = cls(metas)
        new._expected = name, prefix, assigns
        return new

    def __setitem__(self, name: str, meta: FactoryMeta) -> None:
        if self._expected and (name, meta.factory) == (self._expected[0], "vgnsl_parser"):
            (_, prefix, assigns), self._expected = self._expected, None
            weights = {prefix + k: v for k, v in (meta.default_score_weights or {}).items()}
            meta = replace(meta, scores=[*weights], default_score_weights=weights, assigns=assigns)
        super().__setitem__(name, meta)


@Language.factory("vgnsl_graph", assigns=["doc.spans", "doc._.scene_graph"])
def make_graph(nlp: Language, name: str) -> Any:
    """Build the `GraphComponent` for `nlp.add_pipe("vgnsl_graph")`."""
    from vgnsl_plugin.pipeline.graph_component import GraphComponent

    if nlp.lang not in ("en", "xx"):
        raise ValueError(f"vgnsl_graph reads only English, not {nlp.lang!r}")
    return GraphComponent()
