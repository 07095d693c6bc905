"""Bracket scores, in percent, under both conventions of the literature."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.trees.tree import PHRASE_LABEL, Span, Tree

CONVENTIONS = ("vgnsl", "pcfg")
PAPER_LABELS = ("NP", "VP", "PP", "ADJP")

_Phrase = tuple[str, int, int]


class BracketScorer:
    """Running counts of predicted against gold spans.

    `vgnsl` keeps punctuation and counts the whole sentence as a span; `pcfg` does neither.
    """

    def __init__(self, convention: str = "vgnsl") -> None:
        if convention not in CONVENTIONS:
            raise ValueError(f"unknown convention {convention!r}; choose from {CONVENTIONS}")
        self.convention = convention
        self._totals: Any = Counter()  # a ratio is kept as its "part" and its "whole"

    @property
    def sentences(self) -> int:
        return self._totals["sentences"]

    def add(self, gold: Tree, predicted: Tree) -> tuple[int, int]:
        """Count one sentence, and return the numerator and denominator of its F1.

        Its trees must have equally many tokens, or equally many words under `pcfg`.
        """
        sizes = len(gold.tokens), len(predicted.tokens)
        gold_spans, predicted_spans = set(gold.spans), set(predicted.spans)
        labels, guesses = gold.labels or [], predicted.labels or []
        if self.convention == "pcfg":
            at, own = _words_before(gold), _words_before(predicted)
            if sizes[0] == sizes[1] and own[-1] != at[-1]:  # <unk> may stand for punctuation
                own = at
            gold_spans, labels = _renumber(gold_spans, labels, at)
            predicted_spans, guesses = _renumber(predicted_spans, guesses, own)
            sizes = at[-1], own[-1]
        if sizes[0] != sizes[1]:
            raise ValueError(f"the gold tree has {sizes[0]} tokens, the other {sizes[1]}")
        if not gold.tokens:
            return 0, 0

        matched = len(gold_spans & predicted_spans)
        total = len(gold_spans) + len(predicted_spans)
        totals = self._totals
        totals.update(
            sentences=1, matched=matched, gold=len(gold_spans), predicted=len(predicted_spans)
        )
        totals["sentence_f1"] += 2 * matched / total if total else 1.0
        totals["gold has labels"] += _has_labels(gold)
        totals["predicted has labels"] += _has_labels(predicted)
        for name, select in _LABELLED_SCORES.items():
            expected, found = select(labels), select(guesses)
            totals[name, "part"] += 2 * len(expected & found)
            totals[name, "whole"] += len(expected) + len(found)
        for label in {label for label, _, _ in labels}:
            spans = {(start, end) for other, start, end in labels if other == label}
            one_word = sum(end - start == 1 for start, end in spans)
            hits = len(spans & predicted_spans)
            totals["recall", label, "part"] += (hits + one_word) / len(spans)
            totals["recall", label, "whole"] += 1
            totals["corpus_recall", label, "part"] += hits
            totals["corpus_recall", label, "whole"] += len(spans) - one_word
        return 2 * matched, total

    def merge(self, other: "BracketScorer") -> None:
        """Add the counts of another part of the same corpus."""
        self._totals.update(other._totals)

    def scores(self) -> dict[str, Any]:
        """The counts and scores so far. docs/evaluation.md defines each key."""
        totals = self._totals
        scores: dict[str, Any] = {"convention": self.convention}
        scores |= {name: totals[name] for name in ("sentences", "matched", "gold", "predicted")}
        scores["f1"] = _percent(2 * totals["matched"], totals["gold"] + totals["predicted"])
        scores["precision"] = _percent(totals["matched"], totals["predicted"])
        scores["recall"] = _percent(totals["matched"], totals["gold"])
        scores["sentence_f1"] = _percent(totals["sentence_f1"], totals["sentences"])
        if totals["gold has labels"] and totals["predicted has labels"]:
            scores |= {k: _percent(totals[k, "part"], totals[k, "whole"]) for k in _LABELLED_SCORES}
        labels = sorted({key[1] for key in totals if key[0] == "recall"})
        for name in ("recall", "corpus_recall"):
            scores[f"{name}_by_label"] = {
                label: _percent(totals[name, label, "part"], whole)
                for label in labels
                if (whole := totals[name, label, "whole"])
            }
        return scores


def score_trees(
    gold: Iterable[Tree], predicted: Iterable[Tree], convention: str = "vgnsl"
) -> dict[str, Any]:
    """Score `predicted` against `gold`, tree by tree, in the named scoring `convention`.

    Returns what `vgnsl score --json` prints, as a dict.

    >>> tokens = ["a", "cat", "sleeps"]
    >>> left, right = Tree(tokens, [(0, 3), (0, 2)]), Tree(tokens, [(0, 3), (1, 3)])
    >>> score_trees([left], [right])["f1"]
    50.0
    """
    scorer = BracketScorer(convention)
    for pair in zip(gold, predicted, strict=True):
        scorer.add(*pair)
    return scorer.scores()


def _has_labels(tree: Tree) -> bool:
    return any(label != PHRASE_LABEL for label, _, _ in tree.labels or ())


def _lowest_labels(phrases: list[_Phrase]) -> set[_Phrase]:
    """Spans of two or more tokens, each with the lowest label of its unary chain."""
    lowest = {(start, end): label for label, start, end in phrases if end - start > 1}
    return {(label, *span) for span, label in lowest.items()}


def _base_noun_phrases(phrases: list[_Phrase]) -> set[_Phrase]:
    """The NPs with no NP inside. In pre-order, one inside would come next."""
    nps = sorted((p for p in phrases if p[0] == "NP"), key=lambda p: (p[1], -p[2]))
    return {np for np, after in zip(nps, [*nps[1:], None]) if not after or after[1] >= np[2]}


_LABELLED_SCORES = {"labelled_f1": _lowest_labels, "base_np_f1": _base_noun_phrases}


def _words_before(tree: Tree) -> list[int]:
    """For each token boundary, its position once punctuation is deleted."""
    return [0, *accumulate(int(not is_punctuation(token)) for token in tree.tokens)]


def _renumber(
    spans: set[Span], phrases: list[_Phrase], at: list[int]
) -> tuple[set[Span], list[_Phrase]]:
    """The spans and phrases, renumbered without punctuation, less the whole sentence."""
    return (
        {(at[i], at[j]) for i, j in spans if 1 < at[j] - at[i] < at[-1]},
        [(label, at[i], at[j]) for label, i, j in phrases if 0 < at[j] - at[i] < at[-1]],
    )


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0
