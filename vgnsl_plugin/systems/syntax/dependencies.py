"""From the scores of arcs to a dependency tree for each sentence."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from vgnsl_plugin.kernels.compiling import kernel
from vgnsl_plugin.kernels.products import add_product
from vgnsl_plugin.kernels.tiles import COLUMNS

DISTANCES, CHUNK_PLACES = 15, 5
"""The number of distance buckets, and of a token's places in a noun chunk."""


@register_jitable(inline="always")
def distance_bucket(offset: Any) -> Any:
    """The bucket of `head - dependent`: each offset up to 4, then up to 7, up to 15, and beyond.

    A root is its own head, so it has the middle bucket. Takes numbers or arrays.
    """
    size = np.abs(offset)
    return DISTANCES // 2 + np.sign(offset) * (np.minimum(size, 5) + (size > 7) + (size > 15))


@kernel
def best_heads(layer: np.ndarray, size: int, distances: int, bounds: np.ndarray) -> np.ndarray:
    """Each token's head in the best projective tree with one root, as a row of `layer`.

    The score of an arc is query[dependent] · relu(key[head]), plus the dependent's own score for
    an arc of that direction and length.

    layer: (tokens, ·). Its first `size` columns are the query, and the next `size` the key.
        The scores of the distance buckets start at column `distances`.
    bounds: (sentences + 1,), the rows at which the sentences start and end. None is empty.
    """
    heads = np.empty(len(layer), np.int64)
    longest = np.diff(bounds).max()
    buckets = distance_bucket(np.arange(-longest, longest))
    for sentence in range(len(bounds) - 1):
        first, length = bounds[sentence], bounds[sentence + 1] - bounds[sentence]
        own, strips = layer[first : first + length], -(-length // COLUMNS)
        keys = np.zeros((strips, size, COLUMNS), np.float32)
        queries = np.empty((length, size), np.float32)
        arcs = np.zeros((length, strips * COLUMNS), np.float32)
        for token in range(length):
            for i in range(size):
                queries[token, i] = own[token, i]
                keys[token // COLUMNS, i, token % COLUMNS] = max(own[token, size + i], 0)
            for head in range(length):
                arcs[token, head] = own[token, distances + buckets[longest + head - token]]
        add_product(arcs, queries, keys)
        heads[first : first + length] = first + best_tree(arcs, length)
    return heads


@kernel
def best_tree(arcs: np.ndarray, length: int) -> np.ndarray:
    """The same as `eisner`, but faster: mostly, each token's best head already makes a tree."""
    heads, missing = np.zeros(length, np.int64), np.zeros(length, np.int64)
    for token in range(length):
        best, score = 0, arcs[token, 0]
        for head in range(1, length):
            if arcs[token, head] > score:
                best, score = head, arcs[token, head]
        heads[token] = best
        missing[best] += best != token
    # A tree is projective if joining neighbours builds it. `missing` counts unjoined dependents.
    stack, height = np.empty(length, np.int64), 0
    for token in range(length):
        top = token
        while height:
            below = stack[height - 1]
            if heads[top] == below and not missing[top]:
                top = below
            elif heads[below] != top or missing[below]:
                break
            missing[top] -= 1
            height -= 1
        stack[height] = top
        height += 1
    return heads if height == 1 and heads[stack[0]] == stack[0] else eisner(arcs, length)


@kernel
def eisner(arcs: np.ndarray, length: int) -> np.ndarray:
    """Eisner's (1996) algorithm, O(n³): the heads (length,) of the best projective tree.

    `arcs[dependent, head]` is an arc's score, and `arcs[i, i]` that of i as the only root.
    """
    # complete[h, e]: h with all its descendants from h to e, which may be on either side.
    # by_end[e, h] is the same, so that every inner loop runs along a row.
    # linked[h, d]: an arc from h to d, with all that lies between them.
    complete, by_end, linked = np.zeros((3, length, length), np.float32)
    for width in range(1, length):
        for i in range(length - width):
            j = i + width
            inner = _best_sum(complete[i, i:j], complete[j, i + 1 : j + 1])
            linked[i, j], linked[j, i] = inner + arcs[j, i], inner + arcs[i, j]
            rightwards = _best_sum(linked[i, i + 1 : j + 1], by_end[j, i + 1 : j + 1])
            complete[i, j] = by_end[j, i] = rightwards
            complete[j, i] = by_end[i, j] = _best_sum(linked[j, i:j], by_end[i, i:j])

    heads = np.empty(length, np.int64)
    root = int(np.argmax(by_end[0] + by_end[length - 1] + np.diag(arcs)[:length]))
    heads[root] = root
    pending = [(root, 0), (root, length - 1)]
    while pending:
        head, end = pending.pop()
        if head != end:
            i, j = (head + 1, end + 1) if head < end else (end, head)
            child = i + _best_place(linked[head, i:j], by_end[end, i:j])
            heads[child], i, j = head, min(head, child), max(head, child)
            split = i + _best_place(complete[i, i:j], complete[j, i + 1 : j + 1])
            pending += [(child, end), (i, split), (j, split + 1)]
    return heads


@kernel
def _best_sum(a: np.ndarray, b: np.ndarray) -> np.float32:
    best = a[0] + b[0]
    for i in range(1, len(a)):
        best = max(best, a[i] + b[i])
    return best


@kernel
def _best_place(a: np.ndarray, b: np.ndarray) -> int:
    best = 0
    for i in range(1, len(a)):
        if a[i] + b[i] > a[best] + b[best]:
            best = i
    return best
