"""The `._.` attributes. All are getters over `doc.spans`, so there is nothing else to save."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Any

from spacy.tokens import Span as DocSpan
from spacy.tokens import Token

from vgnsl_plugin.pipeline import hooks
from vgnsl_plugin.pipeline.doc_trees import Phrases, read, spans_key
from vgnsl_plugin.trees.tree import PHRASE_LABEL, WORD_LABEL, Span, Tree


def _find(item: DocSpan | Token, key: str) -> tuple[Phrases, Span]:
    """The index of the item's doc, and the item's token offsets. It must be a constituent."""
    span = (item.i, item.i + 1) if isinstance(item, Token) else (item.start, item.end)
    phrases = read(item.doc, key)
    if span[1] > len(item.doc):
        raise ValueError("This span is from before tokens were merged. Take it from the doc again")
    if span not in phrases:
        raise ValueError(
            f"Not a constituent: {item.text!r}. Constituents are the sentences as they were "
            "when parsed, and what their `constituents` and `children` give"
        )
    return phrases, span


def _labels(phrases: Phrases, span: Span) -> tuple[str, ...]:
    return (phrases.labels.get(span, PHRASE_LABEL),) if span in phrases.confidences else ()


def labels(item: DocSpan | Token, key: str) -> tuple[str, ...]:
    """The phrase's label, as a tuple of one; empty for a bare token."""
    return _labels(*_find(item, key))


def confidence(item: DocSpan, key: str) -> float | None:
    """The model's probability of the phrase, if it gives one."""
    phrases, span = _find(item, key)
    return phrases.confidences.get(span)


def parent(item: DocSpan | Token, key: str) -> DocSpan | None:
    """The smallest phrase around the item; None for a sentence."""
    above = Phrases.parent(*_find(item, key))
    return None if above is None else item.doc[above[0] : above[1]]


def children(item: DocSpan, key: str) -> Iterator[DocSpan]:
    """The phrases and bare tokens directly below the span."""
    return (item.doc[start:end] for start, end in Phrases.children(*_find(item, key)))


def constituents(item: DocSpan, key: str) -> Iterator[DocSpan]:
    """The span and all below it, single tokens included, in pre-order."""
    return (item.doc[start:end] for start, end in Phrases.constituents(*_find(item, key)))


def tree(item: DocSpan | Token, key: str) -> Tree:
    """The constituent's subtree. Whitespace tokens are dropped, unless all are whitespace."""
    phrases, root = _find(item, key)
    tokens = list(item.doc[root[0] : root[1]])
    texts = [token.text for token in tokens]
    is_leaf = [not text.isspace() for text in texts]  # a bare Vocab has no `is_space`
    if not any(is_leaf):
        is_leaf = [True] * len(tokens)
    at = [0, *accumulate(map(int, is_leaf))]
    # Each phrase's offsets among the leaves, and among the doc's tokens.
    stored = {(at[i - root[0]], at[j - root[0]]): (i, j) for i, j in phrases.within(root)}
    spans = [(start, end) for start, end in stored if end - start > 1]
    result = Tree(list(compress(texts, is_leaf)), spans, _confidences(phrases, stored, spans))
    if any(token.tag for token in tokens):
        result.tags = [token.tag_ or WORD_LABEL for token in compress(tokens, is_leaf)]
    if root in phrases.labels:
        nodes = [(start, end) for start, end in stored if end > start]
        result.labels = [(*_labels(phrases, stored[node]), *node) for node in nodes]  # type: ignore[misc]
        result.label_confidences = _confidences(phrases, stored, nodes)
    return result


def _confidences(
    phrases: Phrases, stored: dict[Span, Span], spans: list[Span]
) -> list[float] | None:
    known = [value for span in spans if (value := phrases.confidences[stored[span]]) is not None]
    return known if known and len(known) == len(spans) else None


def parse_string(item: DocSpan | Token, key: str) -> str:
    """The subtree as one line of brackets."""
    text = str(tree(item, key))
    return text if labels(item, key) else text.removeprefix(f"({PHRASE_LABEL} ")[:-1]


def to_nltk(item: DocSpan, key: str) -> Any:
    """An `nltk.Tree` whose leaves are the tokens' own texts, unescaped."""
    try:
        import nltk
    except ImportError:
        raise ImportError("to_nltk() needs NLTK: pip install nltk") from None

    flat = tree(item, key)
    nodes = flat.nodes()
    path = [nltk.Tree(PHRASE_LABEL, [])]
    for event, index in flat.walk([node[1:] for node in nodes]):
        if event == "token":
            tag = flat.tags[index] if flat.tags else WORD_LABEL
            path[-1].append(nltk.Tree(tag, [flat.tokens[index]]))
        elif event == "open":
            path[-1].append(nltk.Tree(nodes[index][0], []))
            path.append(path[-1][-1])
        else:
            path.pop()
    return path[0] if not nodes and labels(item, key) else path[0][0]


def concreteness(token: Token, key: str) -> float | None:
    """The model's concreteness of the word, if it has one."""
    component = token.vocab.cfg.get(key)  # type: ignore[attr-defined]
    if component is None:
        raise ValueError(
            "Concreteness belongs to the model and is not saved in docs. Load the docs with the "
            "vocab of a pipeline that has vgnsl_parser"
        )
    return component.parser.concreteness(token.text)


@dataclass
class _Extension:
    """A getter bound to a span group's key. It is a class because a closure can't be pickled."""

    function: Callable[[Any, str], Any]
    key: str
    fallback: Callable[[Any], Any] | None
    """Another package's getter of the same name, such as benepar's, for docs that it parsed."""

    def __call__(self, item: DocSpan | Token) -> Any:
        if self.fallback and self.key not in item.doc.spans:
            return self.fallback(item)
        return self.function(item, self.key)


_EXTENSIONS: list[tuple[Any, str, list[Callable[[Any, str], Any]]]] = [
    (DocSpan, "getter", [parse_string, constituents, children, parent, labels, confidence, tree]),
    (DocSpan, "method", [to_nltk]),
    (Token, "getter", [parse_string, parent, labels, concreteness]),
]


def register(prefix: str) -> None:
    """Set the extensions. Not done at import, which would break a later `import benepar`."""
    hooks.install(spans_key(prefix))
    for owner, kind, functions in _EXTENSIONS:
        for function in functions:
            name = prefix + function.__name__
            existing = None
            if owner.has_extension(name):
                _, method, getter, setter = owner.get_extension(name)
                existing = getter if kind == "getter" else method
                if isinstance(existing, _Extension):
                    continue
                if existing is None or setter is not None:
                    raise ValueError(
                        f"{owner.__name__}._.{name} is already in use. Rename this component's "
                        "extensions: nlp.add_pipe('vgnsl_parser', config={'prefix': 'vgnsl_'})"
                    )
            extension = _Extension(function, spans_key(prefix), existing)
            owner.set_extension(name, force=True, **{kind: extension})
