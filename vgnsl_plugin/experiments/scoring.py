"""Scoring chosen checkpoints: the only use of gold trees."""

import json
import statistics
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from allennlp.common.plugins import import_plugins
from allennlp.models import Model

from vgnsl_plugin.evaluation.brackets import PAPER_LABELS, BracketScorer, score_trees
from vgnsl_plugin.evaluation.significance import compare_runs
from vgnsl_plugin.experiments.checkpoints import Checkpoint, archive_at, parser_at
from vgnsl_plugin.experiments.plans import Row, Section
from vgnsl_plugin.experiments.runs import Run, fingerprint, read_json, write_json
from vgnsl_plugin.experiments.typesetting import Record
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.training.models.fitted import FittedModel
from vgnsl_plugin.trees.tree import Tree


def scores_of(run: Run, epoch: int, row: Row, gold: dict[str, list[Tree]]) -> dict[str, float]:
    """An epoch's validation metrics, and its bracket scores on `row.test`, which are cached."""
    logged = read_json(run.folder / f"metrics_epoch_{epoch - 1}.json")
    names = {"r1": "validation_image_to_text_r1", "perplexity": "validation_perplexity"}
    scores = {name: logged[key] for name, key in names.items() if key in logged}
    if row.test is None:
        return scores
    path = _cache(run, epoch, row).with_suffix(".json")
    if not path.exists():
        _score(run, epoch, row, gold[row.test])
    found = read_json(path)
    by_label = found["vgnsl"]["recall_by_label"]
    scores |= {label: by_label[label] for label in PAPER_LABELS if label in by_label}
    scores |= {name: found["vgnsl"][name] for name in ("f1", "sentence_f1")}
    return scores | {"pcfg_f1": found["pcfg"]["f1"]}


def add_differences(
    section: Section,
    rows: list[Record],
    chosen: list[list[Checkpoint]],
    gold: dict[str, list[Tree]],
) -> None:
    """Give each measured row its `difference` in F1 from its reference row, with an interval."""
    counts = [_counts(row, checkpoints, gold) for row, checkpoints in zip(section.rows, chosen)]
    for number, row in enumerate(section.rows):
        other = section.reference_of(row)
        if other is None or (ours := counts[number]) is None or (theirs := counts[other]) is None:
            continue
        rows[number]["difference"] = None
        if other != number:
            folders = [[run.folder for run, _ in chosen[n]] for n in (number, other)]
            found = compare_runs(theirs, ours, same_runs=folders[0] == folders[1])
            rows[number]["difference"] = {"from": section.rows[other].label} | found._asdict()


def _counts(row: Row, chosen: list[Checkpoint], gold: dict[str, list[Tree]]) -> np.ndarray | None:
    """What `compare_runs` takes; None if there is no second seed to show a system's spread."""
    if row.test is None or not chosen or (len(chosen) == 1 and _is_random(chosen[0][0])):
        return None
    paths = [_cache(run, epoch, row).with_suffix(".npy") for run, epoch in chosen]
    for path, (run, epoch) in zip(paths, chosen):
        if not path.exists():
            try:
                _score(run, epoch, row, gold[row.test])
            except InputError:  # the scores were kept, but the weights deleted
                return None
    return np.stack([np.load(path) for path in paths])


def _is_random(run: Run) -> bool:
    import_plugins()
    model, loader = run.config["model"], run.config.get("data_loader", {})
    is_fitted = issubclass(Model.resolve_class_name(model["type"])[0], FittedModel)
    draws_data = loader.get("image_fraction", 1) < 1 or loader.get("shuffle_images", False)
    return not is_fitted or draws_data or model.get("shape") == "random"


def _cache(run: Run, epoch: int, row: Row) -> Path:
    decoding = zlib.crc32(json.dumps(row.decoding, sort_keys=True).encode())
    return run.folder / "scores" / f"{epoch}-{fingerprint(row.test or '')}-{decoding:x}"


def _score(run: Run, epoch: int, row: Row, gold: list[Tree]) -> None:
    """Parse the test sentences, and cache their scores and each one's counts."""
    trees = parser_at(run, epoch, row.decoding).parse([tree.tokens for tree in gold])
    scorer, path = BracketScorer("vgnsl"), _cache(run, epoch, row)
    counts = np.array(list(map(scorer.add, gold, trees)), np.int32)
    scores = {"vgnsl": scorer.scores(), "pcfg": score_trees(gold, trees, "pcfg")}
    write_json(path.with_suffix(".json"), scores)
    with replacing(path.with_suffix(".npy")) as partial, partial.open("wb") as stream:
        np.save(stream, counts)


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
