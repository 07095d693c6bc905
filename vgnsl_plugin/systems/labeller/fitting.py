"""A linear labeller from example trees, cross-validated and calibrated. Needs no torch."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.calibration import score_confidences
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.charts import cell
from vgnsl_plugin.systems.labeller import linear
from vgnsl_plugin.systems.labeller.examples import calibrate, labels_in, to_targets
from vgnsl_plugin.systems.labeller.features import Features, chart_features, grammars_in
from vgnsl_plugin.systems.labeller.linear import LinearScorer
from vgnsl_plugin.systems.labeller.parser import PhraseParser
from vgnsl_plugin.systems.labeller.recurrent import RecurrentScorer
from vgnsl_plugin.trees.tree import Tree

FOLDS, ENOUGH_HELD_OUT = 5, 1000

Trial = tuple[LinearScorer | RecurrentScorer, Sequence[Tree]]
"""A scorer, and example trees that it never saw."""


class Fitted(NamedTuple):
    """A labeller, and its scores on the examples that were held out."""

    parser: PhraseParser
    scores: dict[str, Any]
    """Of `score_trees` and `score_confidences`, on held-out examples."""


def fit_labeller(grammar: Parser, examples: Sequence[Tree]) -> Fitted:
    """Hold out folds in turn, until `ENOUGH_HELD_OUT` trees have been; then fit all examples."""
    labels = labels_in(examples)
    targets, grammars = to_targets(examples, labels), grammars_in(grammar)
    batches = [slice(first, first + 256) for first in range(0, len(targets.tokens), 256)]
    parts = [chart_features(grammars, targets.tokens[b], targets.lengths[b]) for b in batches]
    features = Features(*map(np.concatenate, zip(*parts)))
    del parts
    ranks = shuffled_ranks(examples)

    def fit_without(fold: int) -> LinearScorer:
        kept = ranks[targets.trees] % FOLDS != fold
        cells, words = kept.repeat(cell(0, targets.lengths + 1)), kept.repeat(targets.lengths)
        own = Features(features.spans[cells], features.words[words])
        weights = linear.fit(own, targets.lengths[kept], targets.labels[cells], len(labels))
        return LinearScorer(grammar, weights)

    count = min(FOLDS, ranks.max() + 1, -(-ENOUGH_HELD_OUT * FOLDS // len(examples)))
    folds = tqdm([*range(count), -1], "Fitting", unit="fit", delay=2, leave=False)
    *scorers, final = map(fit_without, folds)
    held_out = [[t for t, rank in zip(examples, ranks) if rank % FOLDS == f] for f in range(count)]
    return finish(final, list(zip(scorers, held_out)), labels, ranks.max() + 1, grammar.language)


def shuffled_ranks(trees: Sequence[Tree]) -> np.ndarray:
    """Each tree's place in a fixed shuffle. Trees of one sentence share theirs, and so a fold."""
    keys = [" ".join(tree.tokens).lower() for tree in trees]
    distinct = sorted(set(keys))
    random.Random(0).shuffle(distinct)
    rank = {key: index for index, key in enumerate(distinct)}
    return np.array([rank[key] for key in keys])


def finish(
    scorer: LinearScorer | RecurrentScorer,
    trials: Sequence[Trial],
    labels: Sequence[str],
    examples: int,
    language: str | None,
) -> Fitted:
    """Make `scorer` a parser, with a calibration and scores from the held-out trees of `trials`."""
    calibration = calibrate(trials, labels)
    gold, predicted = [tree for _, trees in trials for tree in trees], []
    for tried, trees in trials:
        predicted += PhraseParser(tried, labels, calibration, 0).parse([t.tokens for t in trees])
    parser = PhraseParser(scorer, labels, calibration, int(examples))
    parser.language = language
    return Fitted(parser, score_trees(gold, predicted) | score_confidences(gold, predicted))
