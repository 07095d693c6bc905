"""Score predicted trees against gold trees, or test whether two parsers' scores differ."""

import argparse
import json
import logging
from array import array
from pathlib import Path
from typing import Any

from vgnsl_plugin.cli.caption_options import add_encoding_option, whole_number
from vgnsl_plugin.evaluation.alignment import aligned_trees
from vgnsl_plugin.evaluation.brackets import CONVENTIONS, PAPER_LABELS, BracketScorer
from vgnsl_plugin.files import InputError

logger = logging.getLogger(__name__)

_REPORTED = ("f1", "precision", "recall", "sentence_f1", "labelled_f1", "base_np_f1")
_CONVENTION_NOTES = {
    "vgnsl": "punctuation kept, whole-sentence span counted",
    "pcfg": "punctuation and whole-sentence span dropped",
}
_FEW_SENTENCES = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", help="file of gold trees")
    parser.add_argument(
        "predicted", help="file of predicted trees or spans, or - for standard input"
    )
    parser.add_argument("other", nargs="?", help="a second parser's file, to compare with it")
    parser.add_argument(
        "--convention",
        choices=CONVENTIONS,
        default="vgnsl",
        help="; ".join(f"{name}: {note}" for name, note in _CONVENTION_NOTES.items())
        + " (default: vgnsl)",
    )
    parser.add_argument(
        "--seed", type=whole_number(0), default=0, help="of a comparison's resampling (default: 0)"
    )
    parser.add_argument("--json", action="store_true", help="print every score as JSON")
    add_encoding_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if [arguments.gold, arguments.predicted, arguments.other].count("-") > 1:
        raise InputError("-", "standard input can stand for only one of the files")
    if arguments.other is None:
        scores, report = _score(arguments, arguments.predicted)[0], _report
    else:
        scores, report = _compare(arguments), _comparison_report
    print(json.dumps(scores, indent=2) if arguments.json else report(scores))


def _score(arguments: argparse.Namespace, path: str) -> tuple[dict[str, Any], array]:
    """The file's scores and, for a comparison, its sentences' counts laid end to end."""
    from tqdm import tqdm

    scorer, counts = BracketScorer(arguments.convention), array("i")
    pairs = aligned_trees(arguments.gold, path, scorer.convention, arguments.encoding)
    for gold, predicted in tqdm(pairs, unit=" trees", delay=2, leave=False, disable=None):
        found = scorer.add(gold, predicted)
        if arguments.other:
            counts.extend(found)
    return scorer.scores(), counts


def _compare(arguments: argparse.Namespace) -> dict[str, Any]:
    import numpy as np

    from vgnsl_plugin.evaluation.significance import RESAMPLES, compare_parses

    if arguments.gold == "-" or Path(arguments.gold).is_fifo():
        raise InputError(arguments.gold, "is read twice in a comparison, so it must be a file")
    (a, first), (b, second) = (_score(arguments, p) for p in (arguments.predicted, arguments.other))
    if a["sentences"] < _FEW_SENTENCES:
        logger.warning("With under %d sentences the interval is too narrow.", _FEW_SENTENCES)
    found = compare_parses(np.reshape(first, (-1, 2)), np.reshape(second, (-1, 2)), arguments.seed)
    return {
        "a": {"file": arguments.predicted} | a,
        "b": {"file": arguments.other} | b,
        **found._asdict(),
        "resamples": RESAMPLES,
        "seed": arguments.seed,
    }


def _heading(scores: dict[str, Any]) -> list[str]:
    return [
        f"convention   {scores['convention']} ({_CONVENTION_NOTES[scores['convention']]})",
        f"sentences    {scores['sentences']}",
    ]


def _report(scores: dict[str, Any]) -> str:
    lines = [
        *_heading(scores),
        "spans        {matched} matched, {gold} gold, {predicted} predicted".format(**scores),
        *(f"{name:<13}{scores[name]:.2f}" for name in _REPORTED if name in scores),
    ]
    by_label = scores["recall_by_label"]
    lines += [
        f"recall {label:<6}{by_label[label]:.2f}" for label in PAPER_LABELS if label in by_label
    ]
    return "\n".join(lines)


def _comparison_report(scores: dict[str, Any]) -> str:
    lines = [
        *_heading(scores["a"]),
        "f1 of A      {f1:.2f} ({file})".format(**scores["a"]),
        "f1 of B      {f1:.2f} ({file})".format(**scores["b"]),
        "B - A        {difference:+.2f}, 95% interval {low:+.2f} to {high:+.2f}".format(**scores),
        "p-value      {p_value:.4f}".format(**scores),
    ]
    return "\n".join(lines)
