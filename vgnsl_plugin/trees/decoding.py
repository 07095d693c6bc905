"""Binary trees from simple descriptions. Every function returns spans in pre-order."""

from collections.abc import Iterable, Sequence

from vgnsl_plugin.trees.tree import Span, in_preorder


def attach_on_top(body: int, length: int) -> list[Span]:
    """The spans that attach the tokens from `body` on, one at a time, above all earlier ones."""
    return [(0, end) for end in range(length, max(body, 1), -1)]


def from_gap_order(length: int, gaps: Iterable[int]) -> list[Span]:
    """The tree that closes the gaps in this order; gap `i` lies between tokens `i` and `i + 1`."""
    start_of = list(range(length))  # by a constituent's last token
    last_of = list(range(length))  # by its first
    spans = []
    for gap in gaps:
        start, last = start_of[gap], last_of[gap + 1]
        start_of[last], last_of[start] = start, last
        spans.append((start, last + 1))
    return in_preorder(spans)


def from_distances(distances: Sequence[float]) -> list[Span]:
    """Algorithm 1 of the paper: split at the largest distance, the leftmost among equals.

    Args:
        distances: (tokens - 1,), the syntactic distance between each token and the next.

    Returns:
        The half-open spans of the binary tree, parents first.

    >>> from_distances([0.1, 0.9, 0.3])
    [(0, 4), (0, 2), (2, 4)]
    """
    gaps = sorted(range(len(distances)), key=lambda gap: (distances[gap], -gap))
    return from_gap_order(len(distances) + 1, gaps)


def from_merges(positions: Sequence[int]) -> list[Span]:
    """The tree of merges given as positions in the shrinking sequence."""
    gaps = list(range(len(positions)))
    return from_gap_order(len(positions) + 1, [gaps.pop(position) for position in positions])
