"""Example trees as targets for a span scorer, and a scorer's results on held-out ones."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.parsers.charts import cell, chart_offsets
from vgnsl_plugin.parsers.constraints import find_constraints
from vgnsl_plugin.parsers.labelled import to_labelled_trees
from vgnsl_plugin.parsers.spans.decoding import (
    Scorer,
    calibrated,
    decode_pieces,
    find_phrase_arrays,
    with_joins,
)
from vgnsl_plugin.parsers.spans.flat_trees import EVIDENCE
from vgnsl_plugin.parsers.spans.pieces import Pieces, to_pieces
from vgnsl_plugin.systems.labeller.lbfgs import minimise
from vgnsl_plugin.trees.tree import Span, Tree

UNCALIBRATED = np.eye(EVIDENCE, dtype=np.float32)[0]


class Targets(NamedTuple):
    """The pieces of example trees, and the label of each of their spans."""

    tokens: list[Sequence[str]]
    lengths: np.ndarray
    trees: np.ndarray  # Shape: (pieces,); which tree each is from
    labels: np.ndarray  # Shape: (cells,); each span's label, or -1 if it is no phrase


def lowest_labels(tree: Tree) -> dict[Span, str]:
    """Each phrase's label: the lowest of a unary chain."""
    return {(start, end): label for label, start, end in tree.labels or ()}


def labels_in(trees: Sequence[Tree]) -> list[str]:
    """The most frequent first."""
    counts = Counter(label for tree in trees for label in lowest_labels(tree).values())
    return sorted(counts, key=lambda label: (-counts[label], label))


def pieces_of(sentences: Sequence[Sequence[str]]) -> Pieces:
    """The pieces in which a parser reads these sentences."""
    return to_pieces(sentences, find_constraints(sentences, None))


def to_targets(trees: Sequence[Tree], labels: Sequence[str]) -> Targets:
    """The trees in the pieces that a parser would see. A body takes its sentence's label."""
    pieces = pieces_of([tree.tokens for tree in trees])
    lengths = np.fromiter(map(len, pieces.tokens), np.int64, len(pieces.tokens))
    offsets = chart_offsets(lengths).tolist()
    targets, ids = np.full(offsets[-1], -1, np.int16), {name: i for i, name in enumerate(labels)}
    places = pieces.places.tolist()
    for (text, first, root_end, _), length, base in zip(places, lengths.tolist(), offsets):
        named = lowest_labels(trees[text])
        for (start, end), label in named.items():
            # Some treebanks put the final punctuation inside the last phrases.
            if first <= start < first + length and end <= root_end:
                targets[base + cell(start - first, min(end - first, length))] = ids[label]
        if (first, root_end) in named:
            targets[base + cell(0, length)] = ids[named[first, root_end]]
    return Targets(pieces.tokens, lengths, pieces.places[:, 0], targets)


def label_with(
    scorer: Scorer, sentences: Sequence[Sequence[str]], labels: Sequence[str]
) -> list[Tree]:
    """A scorer's trees, with uncalibrated confidences."""
    names = with_joins(labels)
    phrases = find_phrase_arrays(scorer, names, UNCALIBRATED, sentences)
    return to_labelled_trees(sentences, phrases, names)


def calibrate(trials: Sequence[tuple[Scorer, Sequence[Tree]]], labels: Sequence[str]) -> np.ndarray:
    """Regress whether a phrase is right on its evidence, over trees that its scorer never saw.

    A penalty draws the weights to `UNCALIBRATED`, so that a few examples can't mislead it.
    """
    rows, outcomes = [], []
    for scorer, trees in trials:
        targets = to_targets(trees, labels)
        decoded = decode_pieces(scorer, pieces_of([tree.tokens for tree in trees]))
        piece, start, end = decoded.spans.T
        cells = chart_offsets(targets.lengths)[piece] + cell(start, end)
        rows.append(decoded.evidence)
        outcomes.append(targets.labels[cells] == decoded.labels)
    evidence, right = np.concatenate(rows).astype(float), np.concatenate(outcomes)

    def objective(shift: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ (UNCALIBRATED + shift)
        loss = np.logaddexp(0, logits).sum() - logits[right].sum() + 2 * shift @ shift
        return loss, (calibrated(evidence, UNCALIBRATED + shift) - right) @ evidence + 4 * shift

    return (UNCALIBRATED + minimise(objective, np.zeros(EVIDENCE), 100)).astype(np.float32)
