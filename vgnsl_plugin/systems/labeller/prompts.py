"""Example trees in the style of image generators' prompts, made of captions' trees and tags."""

import random
from collections import Counter
from collections.abc import Sequence

from vgnsl_plugin.text.punctuation import body_length, is_punctuation
from vgnsl_plugin.trees.tree import Tree, in_preorder

_LIST, _ASIDE = "FRAG", "PRN"


def make_prompts(
    captions: Sequence[Tree], tags: Sequence[Tree], count: int, rng: random.Random
) -> list[Tree]:
    """Captions among comma-separated tags, and captions with a tag in brackets.

    The model should learn what commas do, and not memorise the given tags. So some tags are short
    phrases of the captions, and some words are replaced by rare ones.
    """
    captions = [_part(tree, 0, body_length(tree.tokens) or 1, root=True) for tree in captions]
    kinds = {label for tag in tags for label, _, _ in (tag.labels or ())[:1]} & {"NP", "ADJP"}
    counts = Counter(token for tree in captions for token in tree.tokens)
    rare = [word for word, seen in counts.items() if seen < 3 and word.isalpha()]
    common = {word for word, _ in counts.most_common(20)}

    def tag() -> Tree:
        chosen, source = rng.choice(tags), rng.choice(captions)
        short = [(i, j) for label, i, j in source.labels or () if label in kinds and j - i < 5]
        if short and rng.random() < 0.6:
            start, end = rng.choice(short)
            words = source.tokens[start:end]
            # With an "and" inside, it would look like the end of a list.
            if common.isdisjoint(words[1:]) and not any(map(is_punctuation, words)):
                chosen = _part(source, start, end)
                if len(words) > 1 and words[0].lower() in common and rng.random() < 0.8:
                    chosen = _phrase(words[1:], _label(chosen))  # without its article
        tokens = [
            rng.choice(rare) if rare and len(word) > 3 and rng.random() < 0.2 else word
            for word in chosen.tokens
        ]
        return Tree(tokens, chosen.spans, labels=chosen.labels)

    def prompt() -> Tree:
        caption, kind = rng.choice(captions), rng.random()
        if kind < 0.1:
            return _with_aside(caption, _joined(_ASIDE, ["(", tag(), ")"]), rng)
        items = [tag() for _ in range(rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 8]))]
        items.insert(
            0 if kind < 0.85 else rng.randrange(len(items)), caption if kind < 0.94 else tag()
        )
        return _joined(_LIST, [part for item in items for part in (",", item)][1:])

    return [prompt() for _ in range(count)]


def _label(tree: Tree) -> str:
    return tree.labels[0][0] if tree.labels else _LIST


def _tree(tokens: Sequence[str], labels: list[tuple[str, int, int]]) -> Tree:
    labels.sort(key=lambda node: (node[1], -node[2]))
    return Tree(tokens, in_preorder((start, end) for _, start, end in labels), labels=labels)


def _phrase(tokens: Sequence[str], label: str) -> Tree:
    return _tree(tokens, [(label, 0, len(tokens))])


def _part(tree: Tree, start: int, end: int, root: bool = False) -> Tree:
    """The tokens from `start` to `end`, with their phrases, and if asked the root's label."""
    inside = [(n, i - start, j - start) for n, i, j in tree.labels or () if start <= i and j <= end]
    return _tree(tree.tokens[start:end], [(_label(tree), 0, end - start)] * root + inside)


def _joined(label: str, parts: Sequence[Tree | str]) -> Tree:
    tokens: list[str] = []
    labels = []
    for part in parts:
        tree = Tree([part], []) if isinstance(part, str) else part
        labels += [(name, i + len(tokens), j + len(tokens)) for name, i, j in tree.labels or ()]
        tokens += tree.tokens
    return _tree(tokens, [(label, 0, len(tokens)), *labels])


def _with_aside(tree: Tree, aside: Tree, rng: random.Random) -> Tree:
    """`aside` joins a base NP: (NP (NP a woman) (PRN ( left )))."""
    nodes = tree.labels or []
    nouns = [(i, j) for label, i, j in nodes if label == "NP"]
    base = [a for a, b in zip(nouns, [*nouns[1:], (len(tree.tokens), 0)]) if b[0] >= a[1]]
    if not base:
        return tree
    (start, end), size = rng.choice(base), len(aside.tokens)
    labels = [
        (label, i + size * (i >= end), j + size * (j > end or (j == end and i < start)))
        for label, i, j in nodes
    ]
    labels += [
        ("NP", start, end + size),
        *((n, i + end, j + end) for n, i, j in aside.labels or ()),
    ]
    return _tree([*tree.tokens[:end], *aside.tokens, *tree.tokens[end:]], labels)
