"""Training examples: texts whose facts are tied to tokens."""

import csv
import gzip
import json
import random
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vgnsl_plugin.graphs.notation import read_notation
from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.counting import count_of

LABELS = Path(__file__).parent / "labels"
Span = tuple[int, int]
"""The first and the last token."""

_NEGATION = re.compile(r"\b(no|not|without)\b|n't")
_POSSESSIVES = {"his", "her", "its", "their"}


@dataclass
class Example:
    """A text's objects and facts. Each object and attribute comes with the way it is written."""

    objects: dict[Span, str] = field(default_factory=dict)
    attributes: list[tuple[Span, str, Span]] = field(default_factory=list)
    relations: list[tuple[Span, str, Span]] = field(default_factory=list)
    unknown: set[int] = field(default_factory=set)
    """Tokens of which the labels say nothing."""


def read_lines(path: Path) -> list[dict[str, Any]]:
    """The rows of a JSON Lines file, which may be compressed."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def read_factual(data: Path, rng: random.Random) -> list[dict[str, Any]]:
    """FACTUAL's training rows, without negation, which its graphs leave out or assert.

    A third are written as sentences, so that capitals and full stops tell the network nothing.
    """
    rows = read_lines(data / "graphs/factual_train.jsonl")
    rows = [row for row in rows if not _NEGATION.search(row["caption"])]
    for row in rows:
        if rng.random() < 1 / 3:
            text = re.sub(r" (?=[,.]|'s)", "", row["caption"]).rstrip(".")
            row["caption"] = text[:1].upper() + text[1:] + "." * (rng.random() < 0.8)
    return rows


def read_labels(data: Path) -> list[dict[str, Any]]:
    """The model-labelled graphs, each with the `caption` that has its checksum."""
    texts = [row["caption"] for row in read_lines(data / "long_captions/train.jsonl.gz")]
    with open(data / "prompts/parti.tsv", encoding="utf-8") as file:
        texts += [row[0] for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    by_checksum = {zlib.crc32(text.encode()): text for text in texts}
    rows = [row for path in sorted(LABELS.glob("*.jsonl")) for row in read_lines(path)]
    for row in (row for row in rows if "caption" not in row):
        if row["crc32"] not in by_checksum:
            raise SystemExit(f"{data} lacks the text of the {row['source']} label {row['id']}")
        row["caption"] = by_checksum[row["crc32"]]
    return rows


def is_held_out(number: int, row: dict[str, Any]) -> bool:
    """Every eighth long caption of `read_labels` is kept from the network, to choose thresholds."""
    return number % 8 == 0 and row["source"] not in ("written", "parti")


def from_labels(a: Analysis, text: int, row: dict[str, Any]) -> Example:
    """The example for text number `text` of `a`, from a `row` of labels with character offsets."""
    first, end = a.text_bounds[text : text + 2]
    starts, ends = a.start[first:end], a.end[first:end]

    def tokens(span: list[int]) -> Span:
        last = max(starts.searchsorted(span[1]) - 1, 0)
        return int(first + min(ends.searchsorted(span[0], "right"), last)), int(first + last)

    def written(span: list[int]) -> str:
        return row["caption"][span[0] : span[1]].lower()

    example = Example({tokens(m): written(m) for e in row["entities"] for m in e["mentions"]})
    for fact in row["attributes"]:
        left, right = tokens(fact["span"])
        right -= right > left and a.lower[right] == "of"
        example.attributes.append((tokens(fact["subject"]), fact["value"], (left, right)))
    for fact in row["relations"]:
        example.relations.append(
            (tokens(fact["subject"]), fact["predicate"], tokens(fact["object"]))
        )
    return example


def from_notation(a: Analysis, text: int, row: dict[str, Any]) -> Example | None:
    """The example for a `row` of FACTUAL, or None if its graph has an object that the text lacks.

    FACTUAL writes a noun's second bearer as `man:1`, and never a pronoun.
    """
    tokens = range(*a.text_bounds[text : text + 2])
    facts = read_notation(re.sub(r"\bp?v:(?!\d)|v(?=:\d)", "", row["marked_graph"]))
    names = {part for fact in facts for part in (fact[:1] if fact[1:2] == ("is",) else fact[::2])}
    places: dict[str, Span] = {}
    for name in sorted(names, key=lambda name: (-len(name.partition(":")[0]), name)):
        found = _find(a, tokens, name.partition(":")[0])
        taken = {at for left, right in places.values() for at in range(left, right + 1)}
        free = [span for span in found if span[1] not in taken]
        free.sort(key=lambda span: a.parser.relations[a.relation[span[1]]] == "compound")
        if not free and not (found and ":" in name):
            return None
        places[name] = (free or found)[0]
    example = Example({span: name.partition(":")[0] for name, span in places.items()})
    for subject, predicate, other in (fact for fact in facts if len(fact) == 3):
        own = places[subject]
        if predicate != "is":
            example.relations.append((own, predicate, places[other]))
        elif found := [s for s in _find(a, tokens, other.removesuffix(" of")) if s[1] != own[1]]:
            nearest = min(found, key=lambda span: abs(span[1] - own[0] + 1))
            example.attributes.append((own, other, nearest))
    for at in tokens:
        if a.lower[at] in _POSSESSIVES:
            owned = [
                f for f in example.relations if f[2][1] == a.head[at] and f[1] in ("have", "wear")
            ]
            example.relations += [((at, at), *fact[1:]) for fact in owned[:1]]
            example.objects[at, at] = a.lower[at]
        elif a.parser.tags[a.tag[at]][0] == "PRP":
            example.unknown.add(at)
    return example


def learn_spellings(a: Analysis, examples: list[Example]) -> dict[str, str]:
    """The phrases that graphs mostly write otherwise than captions do, as `surf board`."""
    counts: dict[str, Counter[str]] = {}
    for example in examples:
        values = [(span, value) for _, value, span in example.attributes]
        for (first, last), form in [*example.objects.items(), *values]:
            phrase = a.texts[a.text[first]][a.start[first] : a.end[last]].lower()
            counts.setdefault(phrase, Counter())[form] += 1
    spellings = {}
    for phrase, forms in sorted(counts.items()):
        form, count = forms.most_common(1)[0]
        is_alike = _letters(form) == _letters(phrase) or form == f"{phrase} of"
        if form != phrase and is_alike and count >= max(2, 0.6 * forms.total()):
            spellings[phrase] = form
    return spellings


def _letters(phrase: str) -> str:
    return phrase.replace(" ", "").replace("-", "")


def _find(a: Analysis, tokens: range, phrase: str) -> list[Span]:
    """Where the phrase stands: letter for letter, or else as a number or another form of a word."""
    wanted, found = _letters(phrase), []
    for first in tokens:
        letters = ""
        for last in range(first, tokens.stop):
            letters += _letters(a.lower[last])
            if not letters or not wanted.startswith(letters):
                break
            if letters == wanted:
                found.append((first, last))
                break
    if found:
        return found
    if phrase.isdigit():
        return [(at, at) for at in tokens if count_of(a.lower[at], True) == int(phrase)]
    forms = {wanted + "s", wanted + "es", wanted.removesuffix("s"), wanted.removesuffix("en")}
    return [(at, at) for at in tokens if a.lower[at] in forms]
