"""The texts that prompts_en learns from, each with the ends of its objects."""

import csv
import hashlib
import json
import random
from pathlib import Path
from typing import NamedTuple

from vgnsl_plugin.files import read_lines
from vgnsl_plugin.tables import find_objects

LABELS = Path(__file__).with_name("labels.tsv")


class Example(NamedTuple):
    """`targets` has the probability of each character offset at which an object's head ends."""

    text: str
    targets: dict[int, float]


def lines(path: Path) -> list[str]:
    return [line.strip() for line in read_lines(path)]


def checksum(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()[:12]


def labelled(texts: list[str], split: str) -> dict[str, list[Example]]:
    """The model-labelled examples of each source. Their texts must be among the `texts`."""
    by_checksum, examples = {checksum(text): text for text in texts}, {}
    rows = csv.DictReader(lines(LABELS), delimiter="\t")
    for row in (row for row in rows if row["split"] == split):
        if row["sha1"] not in by_checksum:
            raise SystemExit(f"No file has the text of the {row['source']} label {row['sha1']}")
        targets = dict.fromkeys(map(int, (row["borderline"] or "").split()), 0.5)
        targets |= dict.fromkeys(map(int, (row["objects"] or "").split()), 1.0)
        examples.setdefault(row["source"], []).append(Example(by_checksum[row["sha1"]], targets))
    return examples


def run_on(examples: list[Example]) -> list[Example]:
    """Copies without commas of the examples that have some, since many users type none."""
    return [Example(text.replace(",", " "), targets) for text, targets in examples if "," in text]


def captions(data: Path, count: int, rng: random.Random) -> list[Example]:
    """`count` plain sentences from each of three corpora, which the rules label.

    They teach the tagger that a caption has the same objects with and without its full stop.
    """
    long, factual = (
        [json.loads(line)["caption"] for line in read_lines(data / name)]
        for name in ("long_captions/train.jsonl.gz", "graphs/factual_train.jsonl")
    )
    sentences = [part for text in long for part in text.split(". ")]
    texts = [
        text.strip(" .\n")
        for corpus in (sentences, factual, lines(data / "coco_objects/train_caps.txt"))
        for text in rng.sample(corpus, count)
    ]
    found = find_objects([text + " ." for text in texts])
    examples = [Example(text, {}) for text in texts]
    for row, end in zip(found["id"], found["end"].tolist()):
        examples[row].targets[end] = 1.0
    return examples
