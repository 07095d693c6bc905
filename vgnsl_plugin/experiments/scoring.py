"""Scoring chosen checkpoints: the only use of gold trees."""

import json
import statistics
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from vgnsl_plugin.evaluation.brackets import CONVENTIONS, PAPER_LABELS, score_trees
from vgnsl_plugin.experiments.checkpoints import Checkpoint, archive_at, parser_at
from vgnsl_plugin.experiments.plans import Row
from vgnsl_plugin.experiments.runs import Run, fingerprint, read_json, write_json
from vgnsl_plugin.experiments.typesetting import Record
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.trees.tree import Tree


def scores_of(run: Run, epoch: int, row: Row, gold: dict[str, list[Tree]]) -> dict[str, float]:
    """An epoch's validation metrics, and its bracket scores on `row.test`, which are cached."""
    logged = read_json(run.folder / f"metrics_epoch_{epoch - 1}.json")
    names = {"r1": "validation_image_to_text_r1", "perplexity": "validation_perplexity"}
    scores = {name: logged[key] for name, key in names.items() if key in logged}
    if row.test is None:
        return scores
    decoding = zlib.crc32(json.dumps(row.decoding, sort_keys=True).encode())
    path = run.folder / "scores" / f"{epoch}-{fingerprint(row.test)}-{decoding:x}.json"
    if not path.exists():
        trees = parser_at(run, epoch, row.decoding).parse([tree.tokens for tree in gold[row.test]])
        write_json(path, {name: score_trees(gold[row.test], trees, name) for name in CONVENTIONS})
    found = read_json(path)
    by_label = found["vgnsl"]["recall_by_label"]
    scores |= {label: by_label[label] for label in PAPER_LABELS if label in by_label}
    scores |= {name: found["vgnsl"][name] for name in ("f1", "sentence_f1")}
    return scores | {"pcfg_f1": found["pcfg"]["f1"]}


def add_concreteness(section: Record, chosen: list[list[Checkpoint]], gold: list[Tree]) -> None:
    """Add each run's word scores, and Pearson's r between rows over the frequent words."""
    rows = section["rows"]
    words = section["frequent_words"] = frequent_words(tree.tokens for tree in gold)
    for row, checkpoints in zip(rows, chosen):
        for found, checkpoint in zip(row["runs"], checkpoints):
            parser = load_parser(archive_at(*checkpoint))
            found["concreteness"] = {w: parser.concreteness(w) for w in words + section["words"]}
    scores = [[[run["concreteness"][w] for w in words] for run in row["runs"]] for row in rows]
    for row, ours in zip(rows, scores):
        row["correlations"] = []
        for theirs in scores:
            pairs = [(a, a) for a in ours] if ours is theirs else product(ours, theirs)
            known = [r for a, b in pairs if (r := pearson(a, b)) is not None]
            row["correlations"].append(statistics.fmean(known) if known else None)


def frequent_words(sentences: Iterable[Sequence[str]], count: int = 100) -> list[str]:
    """The most frequent words, normalised, without punctuation."""
    words = Counter(normalise(token) for tokens in sentences for token in tokens)
    return [word for word, _ in words.most_common() if not is_punctuation(word)][:count]


def pearson(first: Sequence[float | None], second: Sequence[float | None]) -> float | None:
    """Pearson's r over the places where both have a value; None if it is undefined there."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
        return None
    return statistics.correlation(*zip(*pairs))
