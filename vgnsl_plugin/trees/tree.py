"""The tree type."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

Span = tuple[int, int]
"""Half-open token offsets."""


@dataclass(slots=True)
class Tree:
    """A constituency tree, held flat so that no depth can exhaust the stack.

    `spans` are the distinct phrases of two or more tokens, parents before children and left to
    right, the whole sentence first. `confidences`, where the parser has them, go with `spans`.
    Trees from a treebank also have `labels`, as (label, start, end) with one-word phrases and
    unary chains included, and may have part-of-speech `tags`.

    >>> str(Tree.from_spans(["a", "cat", "sleeps"], [(0, 2)]))
    '(X (X (XX a) (XX cat)) (XX sleeps))'
    """

    tokens: Sequence[str]
    spans: list[Span]
    confidences: list[float] | None = None
    labels: list[tuple[str, int, int]] | None = None
    tags: Sequence[str] | None = None

    @classmethod
    def from_spans(cls, tokens: Sequence[str], spans: Iterable[Span]) -> "Tree":
        """A tree from nested spans in any order; the whole sentence is added."""
        return cls(tokens, in_preorder([*spans, (0, len(tokens))]))

    def walk(self) -> Iterator[tuple[str, int]]:
        """Events in reading order: ("open" or "close", index of a span), ("token", position)."""
        open_spans: list[int] = []
        upcoming = 0
        for position in range(len(self.tokens)):
            while upcoming < len(self.spans) and self.spans[upcoming][0] == position:
                open_spans.append(upcoming)
                yield "open", upcoming
                upcoming += 1
            yield "token", position
            while open_spans and self.spans[open_spans[-1]][1] == position + 1:
                yield "close", open_spans.pop()

    def __str__(self) -> str:
        from vgnsl_plugin.trees.writing import to_brackets

        return to_brackets(self)

    def _repr_svg_(self) -> str:
        """The picture that a notebook shows."""
        from vgnsl_plugin.trees.drawing import to_svg

        return to_svg(self)


def in_preorder(spans: Iterable[Span]) -> list[Span]:
    """The distinct spans of two or more tokens, parents first and left to right."""
    phrases = {(start, end) for start, end in spans if end - start > 1}
    return sorted(phrases, key=lambda span: (span[0], -span[1]))
