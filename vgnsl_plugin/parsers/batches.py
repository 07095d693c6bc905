"""Turning the arrays that a kernel returns into `Tree`s."""

from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.trees.tree import Tree

# Short spans are shared tuples: making them anew took longer than the parsing.
_SHORT = 64
_SHARED = np.empty(_SHORT * _SHORT, object)
for _index in range(len(_SHARED)):
    _SHARED[_index] = divmod(_index, _SHORT)


def to_trees(
    sentences: Sequence[Sequence[str]], spans: np.ndarray, confidences: np.ndarray | None = None
) -> list[Tree]:
    """Binary trees from `spans` (phrases, 2): a sentence of n tokens has n - 1, in pre-order."""
    if spans.max(initial=0) < _SHORT:
        pairs = _SHARED[spans[:, 0] * _SHORT + spans[:, 1]].tolist()
    else:
        pairs = list(zip(*spans.T.tolist()))
    values = None if confidences is None else confidences.tolist()
    trees, end = [], 0
    for tokens in sentences:
        start, end = end, end + (len(tokens) or 1) - 1
        trees.append(Tree(tokens, pairs[start:end], None if values is None else values[start:end]))
    return trees


def check_tokenised(sentences: Sequence[Sequence[str]]) -> None:
    """Refuse raw strings, which would silently be parsed letter by letter."""
    if len(sentences) and isinstance(sentences[0], str):
        raise TypeError("parse() takes lists of tokens, such as [['a', 'cat', 'sleeps']]")
