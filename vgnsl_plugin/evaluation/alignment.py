"""Pairing the trees of a gold file with those of a predicted one, as a stream."""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from vgnsl_plugin.files import InputError, PathLike, stream_lines
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.trees.escaping import escape, read_leaf
from vgnsl_plugin.trees.tree import Tree
from vgnsl_plugin.trees.tree_files import stream_trees

logger = logging.getLogger(__name__)


def aligned_trees(
    gold_path: PathLike, predicted_path: PathLike, convention: str, encoding: str | None = None
) -> Iterator[tuple[Tree, Tree]]:
    """Pairs (gold, predicted). Their tokens must agree, except for punctuation under `pcfg`.

    A tree whose text is only split into other tokens is moved onto the gold tokens.
    A failed parse, which parsers write as `(())`, becomes a tree with no phrases.
    """
    golds, guesses = (
        stream_trees(stream_lines(path, encoding), path) for path in (gold_path, predicted_path)
    )
    count = failures = first_failure = resplit = first_resplit = 0
    upcoming = next(guesses, None)
    for gold_line, gold in golds:
        if not gold.tokens:
            if upcoming and not upcoming[1].tokens:
                upcoming = next(guesses, None)
            continue
        if upcoming is None:
            total = count + 1 + sum(bool(tree.tokens) for _, tree in golds)
            raise InputError(predicted_path, f"holds {count} trees, but {gold_path} holds {total}")
        line, tree = upcoming
        if not tree.tokens:
            tree = Tree(gold.tokens, [])
            failures, first_failure = failures + 1, first_failure or line
        elif difference := _difference(gold.tokens, tree.tokens):
            words = ([t for t in side.tokens if not is_punctuation(t)] for side in (gold, tree))
            words_agree = not _difference(*words)
            if moved := _on_tokens(tree, gold.tokens):
                tree, resplit, first_resplit = moved, resplit + 1, first_resplit or line
            elif not (words_agree and convention == "pcfg"):
                cause = f"the tokens don't line up: {difference} in {gold_path}, line {gold_line}"
                hint = "; only punctuation differs, which --convention pcfg ignores" * words_agree
                raise InputError(predicted_path, cause + hint, line)
        count += 1
        yield gold, tree
        upcoming = next(guesses, None)
    if not count:
        raise InputError(gold_path, "holds no trees")
    if upcoming and (left := bool(upcoming[1].tokens) + sum(bool(t.tokens) for _, t in guesses)):
        raise InputError(
            predicted_path, f"holds {count + left} trees, but {gold_path} holds {count}"
        )
    if failures:
        message = "%s: empty parses (%d, the first on line %d) score as trees with no phrases"
        logger.warning(message, predicted_path, failures, first_failure)
    if resplit:
        message = (
            "%s: trees of other tokens (%d, the first on line %d) are moved onto the gold ones"
        )
        logger.warning(message, predicted_path, resplit, first_resplit)


def _on_tokens(tree: Tree, tokens: Sequence[str]) -> Tree | None:
    """The tree over `tokens`, or None if they spell another text. Each follows its first letter."""
    ours, theirs = (list(map(_as_written, side)) for side in (tree.tokens, tokens))
    if "".join(ours) != "".join(theirs):
        return None
    starts = [0, *accumulate(map(len, theirs))]
    edge = [bisect_left(starts, offset) for offset in (0, *accumulate(map(len, ours)))]
    moved = Tree.from_spans(tokens, [(edge[start], edge[end]) for start, end in tree.spans])
    if tree.labels is not None:
        moved.labels = [(name, edge[i], edge[j]) for name, i, j in tree.labels if edge[i] < edge[j]]
    return moved


def _difference(gold: Sequence[str], predicted: Sequence[str]) -> str | None:
    for number, (expected, token) in enumerate(zip(gold, predicted), 1):
        # The authors' code prints <unk> for words outside its list.
        if token not in (expected, "<unk>") and _as_written(token) != _as_written(expected):
            return f"token {number} is {token!r} here and {expected!r}"
    if len(gold) != len(predicted):
        return f"{len(predicted)} tokens here and {len(gold)}"
    return None


def _as_written(token: str) -> str:
    """What is left of a token after it is written as a leaf, read and normalised."""
    return normalise(read_leaf(escape(token)))
