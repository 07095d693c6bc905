"""Splitting tokenised texts into the pieces that get a chart each.

A piece is a sentence's body, its tokens before the final punctuation, or a part of a long body.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.parsers.charts import MAX_LENGTH
from vgnsl_plugin.parsers.constraints import Constraints, constrained_body, cut_long, within
from vgnsl_plugin.text.punctuation import body_length, is_punctuation
from vgnsl_plugin.trees.tree import Span

_STOPS = frozenset(".!?。！？")


class Pieces(NamedTuple):
    """The pieces of a batch of texts, in order. Every piece has a token."""

    tokens: list[Sequence[str]]
    constraints: list[Constraints]
    places: np.ndarray
    """Shape: (pieces, 4). The text, the piece's start in it, the end of its root, which may take
    in final punctuation, and whether it is a phrase only because it was cut out."""
    joins: np.ndarray
    """Shape: (joins, 3). The text, start and end of each phrase that holds several pieces."""


def to_pieces(texts: Sequence[Sequence[str]], constraints: Sequence[Constraints]) -> Pieces:
    """Split tokenised `texts` at the stops that none of their `constraints` covers."""
    bodies, kept = [], []
    places: list[int] = []
    joins: list[int] = []
    for number, (tokens, own) in enumerate(zip(texts, constraints)):
        body = tokens[: constrained_body(tokens, own) if own else body_length(tokens) or 1]
        if len(body) <= MAX_LENGTH and (len(body) == 1 or _STOPS.isdisjoint(body)):
            if len(body):
                bodies.append(body)
                kept.append(own)
                places += number, 0, len(tokens), 0
            continue
        sentences = list(_sentences(tokens, len(body), own))
        if len(sentences) > 1:
            joins += number, 0, len(tokens)
        for start, end, stop in sentences:
            stop = stop if len(sentences) > 1 else len(tokens)
            cuts, parts = cut_long(tokens, (start, end), own)
            whole = {(start, stop)} if parts else set()
            for span in whole | {c[:2] for c in own if c.required and c[:2] in parts}:
                joins += number, *span
            for i, j in cuts:
                inner = within(own, i, j)
                if length := constrained_body(tokens[i:j], inner) if parts else j - i:
                    bodies.append(tokens[i : i + length])
                    kept.append(inner)
                    places += number, i, i + length if parts else stop, bool(parts)
    return Pieces(
        bodies,
        kept,
        np.array(places, np.int64).reshape(-1, 4),
        np.array(joins, np.int64).reshape(-1, 3),
    )


def _sentences(
    tokens: Sequence[str], body: int, constraints: Constraints
) -> Iterator[tuple[int, int, int]]:
    """Each sentence's start, the end of its body, and the end of its full stop."""
    covered = np.zeros(len(tokens), bool)
    spans: list[Span] = [constraint[:2] for constraint in constraints]
    for start, end in spans:
        covered[start:end] = True
    start = end = stop = 0
    for at, token in enumerate(tokens):
        if at < body and (covered[at] or not is_punctuation(token)):
            if stop > end:
                yield start, end, stop
                start = at
            end = stop = at + 1
        elif end and token in _STOPS:
            stop = at + 1
    yield start, end, stop
