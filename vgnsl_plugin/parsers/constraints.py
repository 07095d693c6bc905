"""Constraints on a chart: the spans that a caller forces, and tokens that stay together."""

from collections.abc import Sequence
from operator import index
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.files import InputError
from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell
from vgnsl_plugin.text.punctuation import BRACKETS, PAIRING, body_length, is_punctuation, pairs
from vgnsl_plugin.trees.tree import Span, in_preorder

FORBIDDEN, REQUIRED = -1, 1


class Constraint(NamedTuple):
    """A span that no phrase may cross."""

    start: int
    end: int
    required: bool  # it must be a phrase, even in a flat tree
    paired: bool  # its first and last token belong together, as brackets do


Constraints = Sequence[Constraint]


def find_constraints(
    sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None
) -> list[Constraints]:
    """Each sentence's constraints, which never cross. A forced span overrules a pair."""
    if spans is None:
        return [() if PAIRING.isdisjoint(tokens) else _of(tokens, []) for tokens in sentences]
    if len(spans) != len(sentences):
        raise InputError("spans", f"{len(spans)} lists were given for {len(sentences)} sentences")
    return [
        _of(tokens, _checked(forced, len(tokens), f"spans[{number}]"))
        for number, (tokens, forced) in enumerate(zip(sentences, spans))
    ]


def _checked(spans: Sequence[Span], length: int, source: str) -> list[Span]:
    try:
        distinct = {(index(start), index(end)) for start, end in spans}
    except (TypeError, ValueError):
        raise InputError(source, "must be a list of (start, end) token offsets") from None
    path = [(0, length)]
    for start, end in sorted(distinct, key=lambda span: (span[0], -span[1])):
        if not 0 <= start < end <= length:
            raise InputError(source, f"{(start, end)} is not a span of {length} tokens")
        while path[-1][1] <= start:
            path.pop()
        if end > path[-1][1]:
            raise InputError(source, f"{path[-1]} and {(start, end)} cross")
        path.append((start, end))
    return sorted(distinct - {(0, length)})


def _of(tokens: Sequence[str], forced: list[Span]) -> Constraints:
    return [Constraint(start, end, True, False) for start, end in forced] + [
        Constraint(start, end, tokens[start] in BRACKETS, True)
        for start, end in pairs(tokens)
        if all((i <= start < j) == (i < end <= j) for i, j in forced)
    ]


def constrained_body(tokens: Sequence[str], constraints: Constraints) -> int:
    """The number of tokens before the final punctuation that no constraint covers."""
    if not constraints:
        return body_length(tokens)
    return max(body_length(tokens), *(constraint.end for constraint in constraints))


def within(constraints: Constraints, start: int, end: int) -> Constraints:
    """The constraints of a piece of the sentence, counted from its start."""
    return [
        Constraint(i - start, j - start, *rest)
        for i, j, *rest in constraints
        if start <= i and j <= end
    ]


def constraint_charts(
    constraints: Sequence[Constraints], lengths: np.ndarray, binary: bool
) -> np.ndarray:
    """Charts (cells,) of `FORBIDDEN`, `REQUIRED` or 0, for binary or for flat trees.

    In a binary tree, a pair of quotes and the words between them are both phrases. A flat tree
    need not have either, but may not have a phrase with only one of the quotes.
    """
    rows = [(number, *row) for number, own in enumerate(constraints) if own for row in own]
    return _mark(np.array(rows, np.int64).reshape(-1, 5), lengths, binary)


@kernel
def _mark(rows: np.ndarray, lengths: np.ndarray, binary: bool) -> np.ndarray:
    """`rows` is (constraints, 5): a sentence's index, then the fields of a `Constraint`."""
    sizes = cell(0, lengths + 1)
    bases, marks = np.cumsum(sizes) - sizes, np.zeros(sizes.sum(), np.int8)
    for row in rows:
        sentence, start, end, required, paired = row[0], row[1], row[2], row[3], row[4]
        for j in range(1, lengths[sentence] + 1):
            for i in range(j):
                forbidden = i < start < j < end or start < i < end < j
                if paired and (i <= start < j) != (i < end <= j):
                    # In a binary tree, one bracket has to join the content first.
                    joins = j - i == 1 or (i, j) == (start, end - 1) or (i, j) == (start + 1, end)
                    forbidden = not (binary and joins)
                if forbidden:
                    marks[bases[sentence] + cell(i, j)] = FORBIDDEN
        if required:
            marks[bases[sentence] + cell(start, end)] = REQUIRED
    return marks


def cut_long(
    tokens: Sequence[str], whole: Span, constraints: Constraints
) -> tuple[list[Span], dict[Span, list[int]]]:
    """Cut a span into pieces of at most `MAX_LENGTH` tokens, after punctuation where possible.

    A constraint stays in one piece unless it is too long itself. Returns the pieces from left to
    right, and a map from each span that was cut to the starts of its parts.
    """
    if whole[1] - whole[0] <= MAX_LENGTH:
        return [whole], {}
    kept = [(start, end) for start, end, _, _ in constraints]
    kept += [(start + 1, end - 1) for start, end, _, paired in constraints if paired]
    pieces, parts = [], {}
    pending = [(whole, in_preorder(kept))]
    while pending:
        (low, high), inner = pending.pop()
        if high - low <= MAX_LENGTH:
            pieces.append((low, high))
            continue
        inner = [(i, j) for i, j in inner if low <= i and j <= high and j - i < high - low]
        free = np.ones(high + 1, bool)
        for start, end in inner:
            free[start + 1 : end] = False
        cuts = [low]
        while cuts[-1] < high:
            cuts.append(_next_cut(tokens, cuts[-1], high, free))
        parts[low, high] = cuts[:-1]
        pending += [(part, inner) for part in zip(cuts[-2::-1], cuts[:0:-1])]
    return pieces, parts


def _next_cut(tokens: Sequence[str], start: int, high: int, free: np.ndarray) -> int:
    limit = start + MAX_LENGTH
    if high <= limit:
        return high
    ends = [end for end in range(limit, start, -1) if free[end]]
    if not ends:
        return limit + int(free[limit:].argmax())
    late = (end for end in ends if end > start + MAX_LENGTH // 4)
    return next((end for end in late if is_punctuation(tokens[end - 1])), ends[0])
