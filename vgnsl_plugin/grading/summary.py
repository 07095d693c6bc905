"""What the metrics find in each caption, and the corpus scores with their intervals."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vgnsl_plugin import __version__
from vgnsl_plugin.evaluation.significance import bootstrap, compare
from vgnsl_plugin.grading.claims import Claims, claims_of, claims_of_references
from vgnsl_plugin.grading.hallucination import Classes
from vgnsl_plugin.grading.match import match, unsupported
from vgnsl_plugin.grading.spice import Counts, count_matches
from vgnsl_plugin.grading.vectors import bundled_vectors
from vgnsl_plugin.graphs import Offsets

RESAMPLES, _BATCH, _FEW = 1000, 512, 30
NOT_JAVA = "spice is over the scene graphs of graphs_en, and is not the Java parser's figure"


class Assessment(NamedTuple):
    """What the metrics found in one caption."""

    caption: Claims
    references: list[Claims]
    shares: dict[str, tuple[float, float]]  # what it adds to each numerator and denominator
    hallucinated: list[tuple[str, Offsets]]

    def cells(self) -> dict[str, Any]:
        """Its row in a table: the scores, and the facts that cost it points."""
        row: dict[str, Any] = {"caption": self.caption.text}
        row |= {name: round(n / d, 6) if d else None for name, (n, d) in self.shares.items()}
        if self.references:
            row["unsupported"] = list(map(_spelt, unsupported([self.caption], self.references)))
            row["missed"] = list(map(_spelt, unsupported(self.references, [self.caption])))
        if "chair_s" in self.shares:
            row["hallucinated"] = [name for name, _ in self.hallucinated]
        return row


def assess(
    captions: list[Any], references: list[Any], objects: list[Any], classes: Classes
) -> Iterator[Assessment]:
    """Score the `captions` against any `references`, and by CHAIR if there are true `objects`."""
    truths = classes.present(objects)
    for start in range(0, len(captions), _BATCH):
        parsed = claims_of(captions[start : start + _BATCH])
        groups = claims_of_references(references[start : start + _BATCH])
        for row, (caption, own) in enumerate(zip(parsed, groups), start):
            shares, invented = _reference_shares(caption, own) if own else {}, []
            if truths:
                truth = truths[row] | {name for one in own for name, _ in classes.mentioned(one)}
                mentioned = classes.mentioned(caption)
                invented = [(name, span) for name, span in mentioned if name not in truth]
                shares["chair_s"] = min(len(invented), 1), 1
                shares["chair_i"] = len(invented), len(mentioned)
                shares["chair_recall"] = len(truth & dict(mentioned).keys()), len(truth)
            yield Assessment(caption, own, shares, invented)


def spice_counts(caption: Claims, references: list[Claims]) -> dict[str, Counts]:
    """The counts of each of SPICE's subsets, for a `caption` against all its `references`."""
    return count_matches(caption.facts, (fact for own in references for fact in own.facts))


def summarise(systems: list[list[Assessment]], seed: int = 0) -> list[dict[str, dict[str, float]]]:
    """Each score with its interval, for one or two `systems`. For two, their differences follow."""
    # A subset of SPICE of which no reference has a tuple has no score.
    known = {name for item in systems[0] for name, (_, whole) in item.shares.items() if whole}
    names = [name for name in systems[0][0].shares if name in known or "chair" in name]
    tables = [np.array([[x for n in names for x in i.shares[n]] for i in own]) for own in systems]
    results: list[Any] = [bootstrap(table, _ratios, RESAMPLES, seed) for table in tables]
    results += [compare(tables[0], other, _ratios, RESAMPLES, seed) for other in tables[1:]]
    return [{name: found._asdict() for name, found in zip(names, own)} for own in results]


def thin_scores(items: list[Assessment]) -> list[str]:
    """A note on any scores that rest on too few of the `items` for a bootstrap."""
    warning = f"with fewer than {_FEW} images, an interval is too narrow"
    if len(items) < _FEW:
        return [warning]
    counts = {name: sum(item.shares[name][1] > 0 for item in items) for name in items[0].shares}
    thin = [f"{name} rests on {count}" for name, count in counts.items() if 0 < count < _FEW]
    return [f"{warning}: {', '.join(thin)}"] if thin else []


def signature(metrics: list[str], references: list[Any]) -> str:
    """The versions and settings on which the `metrics` depend."""
    fewest, most = min(map(len, references)), max(map(len, references))
    counts = most if fewest == most else f"{fewest}-{most}"
    models = f"parser:graphs_en(not-java)|wordnet:3.0|vectors:{bundled_vectors().checksum}"
    return f"{'+'.join(metrics)}|vgnsl:{__version__}|refs:{counts}|{models}"


def _ratios(sums: np.ndarray) -> np.ndarray:
    return sums[..., ::2] / np.maximum(sums[..., 1::2], 1)


def _spelt(fact: tuple[str, ...]) -> str:
    return (" is " if len(fact) == 2 else " ").join(fact)


def _reference_shares(caption: Claims, references: list[Claims]) -> dict[str, tuple[float, float]]:
    subsets = spice_counts(caption, references)
    shares: dict[str, tuple[float, float]] = {}
    for name, found in ("match", match(caption, references)), ("spice", subsets.pop("All").scores):
        shares |= {name + end: (x, 1) for end, x in zip(["", "_precision", "_recall"], found)}
    for subset, counts in subsets.items():  # each is a mean over the photos that have its tuples
        shares[f"spice_{subset.lower()}"] = counts.scores[0], min(counts.tp + counts.fn, 1)
    return shares
