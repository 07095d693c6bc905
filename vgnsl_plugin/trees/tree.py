"""The tree type."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from vgnsl_plugin.trees.escaping import escape

PHRASE_LABEL, WORD_LABEL = "X", "XX"

Span = tuple[int, int]
"""Half-open token offsets."""


@dataclass(slots=True)
class Tree:
    """A constituency tree, held flat so that no depth can exhaust the stack.

    `spans` are the distinct phrases of two or more tokens, parents before children and left to
    right, the whole sentence first. `confidences`, where the parser has them, go with `spans`.
    Trees from a treebank also have `labels`, as (label, start, end) with one-word phrases and
    unary chains included, and may have part-of-speech `tags`. A labelled parse has `labels` too,
    in pre-order and one for each span, and `label_confidences` that go with them.

    >>> str(Tree.from_spans(["a", "cat", "sleeps"], [(0, 2)]))
    '(X (X (XX a) (XX cat)) (XX sleeps))'
    """

    tokens: Sequence[str]
    spans: list[Span]
    confidences: list[float] | None = None
    labels: list[tuple[str, int, int]] | None = None
    tags: Sequence[str] | None = None
    label_confidences: list[float] | None = None

    @classmethod
    def from_spans(cls, tokens: Sequence[str], spans: Iterable[Span]) -> "Tree":
        """A tree from nested spans in any order; the whole sentence is added."""
        return cls(tokens, in_preorder([*spans, (0, len(tokens))]))

    def nodes(self) -> list[tuple[str, int, int]]:
        """The phrases that are printed, in pre-order: a labelled parse's `labels`, else `X`s."""
        if self.labels is not None and self.label_confidences is not None:
            return self.labels
        return [(PHRASE_LABEL, start, end) for start, end in self.spans]

    def walk(self, spans: Sequence[Span] | None = None) -> Iterator[tuple[str, int]]:
        """Events in reading order: ("open" or "close", index of a span), ("token", position).

        `spans`, in pre-order, stand in for the tree's own, and may be of one token.
        """
        spans = self.spans if spans is None else spans
        open_spans: list[int] = []
        upcoming = 0
        for position in range(len(self.tokens)):
            while upcoming < len(spans) and spans[upcoming][0] == position:
                open_spans.append(upcoming)
                yield "open", upcoming
                upcoming += 1
            yield "token", position
            while open_spans and spans[open_spans[-1]][1] == position + 1:
                yield "close", open_spans.pop()

    def __str__(self) -> str:
        """`(X (X (XX a) (XX cat)) (XX sleeps))`, as NLTK and EVALB read it; "" for no tokens."""
        parts, nodes = [], self.nodes()
        for event, index in self.walk([node[1:] for node in nodes]):
            if event == "token":
                tag = escape(self.tags[index] or WORD_LABEL) if self.tags else WORD_LABEL
                word = escape(self.tokens[index])
                # A final backslash would hide the closing bracket from some readers.
                parts.append(f" ({tag} {word} )" if word[-1] == "\\" else f" ({tag} {word})")
            else:
                parts.append(f" ({nodes[index][0]}" if event == "open" else ")")
        text = "".join(parts)[1:]
        return f"({PHRASE_LABEL} {text})" if self.tokens and not nodes else text

    def _repr_svg_(self) -> str:
        """The picture that a notebook shows."""
        from vgnsl_plugin.trees.drawing import to_svg

        return to_svg(self)


def in_preorder(spans: Iterable[Span]) -> list[Span]:
    """The distinct spans of two or more tokens, parents first and left to right."""
    phrases = {(start, end) for start, end in spans if end - start > 1}
    return sorted(phrases, key=lambda span: (span[0], -span[1]))
