"""The accuracy of phrases_en on long captions, beside spaCy's small model. Both read raw text.

The reference is en_core_web_trf, so it is model-labelled. It takes minutes, so it is kept in
`--cache`. The labels of `visual` are model-labelled too: see `visual_labels.tsv`.
"""

import argparse
import csv
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc, DocBin, Token

from vgnsl_plugin.tables import find_objects


def reference(texts: list[str], model: str, cache: Path) -> list[Doc]:
    if not cache.exists():
        docs = spacy.load(model, exclude=["ner"]).pipe(texts, batch_size=8)
        cache.parent.mkdir(parents=True, exist_ok=True)
        DocBin(docs=docs).to_disk(cache)
    return list(DocBin().from_disk(cache).get_docs(spacy.blank("en").vocab))


def chunks_of(doc: Doc) -> dict[tuple[int, int], str]:
    """Each noun chunk's characters, and its head's lemma."""
    return {(c.start_char, c.end_char): c.root.lemma_.lower() for c in doc.noun_chunks}


def chunk_scores(gold: list[Doc], found: list[dict]) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for wanted, own in zip(map(chunks_of, gold), found, strict=True):
        shared = wanted.keys() & own.keys()
        counts.update(matched=len(shared), total=len(wanted) + len(own))
        counts.update(lemmas=sum(wanted[span] == own[span] for span in shared))
    return {
        "noun-chunk F1": 200 * counts["matched"] / counts["total"],
        "the head's lemma, in matching chunks": 100 * counts["lemmas"] / counts["matched"],
    }


def token_scores(gold: list[Doc], docs: list[Doc]) -> dict[str, float]:
    """As in spaCy's scorer, attachment leaves out punctuation. Nothing counts whitespace."""
    pairs = [
        (a, b) for x, y in zip(gold, docs) for a, b in zip(x, y, strict=True) if not a.is_space
    ]
    arcs = [(a, b) for a, b in pairs if a.dep_ != "punct"]

    def percent(tokens: list[tuple[Token, Token]], key: Callable[[Token], object]) -> float:
        return 100 * sum(key(a) == key(b) for a, b in tokens) / len(tokens)

    return {
        "tags": percent(pairs, lambda token: token.tag),
        "parts of speech": percent(pairs, lambda token: token.pos),
        "lemmas": percent(pairs, lambda token: token.lemma),
        "unlabelled attachment": percent(arcs, lambda token: token.head.i),
        "labelled attachment": percent(arcs, lambda token: (token.head.i, token.dep)),
    }


def print_visual(found: dict[str, Any]) -> None:
    """Chunks are matched by their end, where the head is. One that we missed is not visual."""
    ours = dict(zip(zip(found["id"].tolist(), found["end"].tolist()), found["visual"].tolist()))
    with open(Path(__file__).with_name("visual_labels.tsv"), encoding="utf-8") as file:
        rows = list(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t"))
    pairs = [(r["visual"] == "1", ours.get((int(r["id"]), int(r["end"])), False)) for r in rows]
    for name, value in (("visual", True), ("not visual", False)):
        wanted, said = (sum(pair[side] == value for pair in pairs) for side in (0, 1))
        f1 = 200 * pairs.count((value, value)) / (wanted + said)
        print(f"F1 of {name}: {f1:.1f} ({wanted} of {len(pairs)} chunks)")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder with long_captions/")
    options.add_argument("--model", default="phrases_en")
    options.add_argument("--cache", type=Path, default=Path("runs/long_captions_dev.spacy"))
    arguments = options.parse_args()
    lines = (arguments.data / "long_captions/dev.jsonl").read_text("utf-8").splitlines()
    texts, ids = ([json.loads(line)[key] for line in lines] for key in ("caption", "id"))
    gold = reference(texts, "en_core_web_trf", arguments.cache)

    ours = spacy.blank("en")
    ours.add_pipe("vgnsl_parser", config={"model": arguments.model})
    columns = []
    for nlp in (ours, spacy.load("en_core_web_sm", exclude=["ner"])):
        docs = list(nlp.pipe(texts))
        columns.append(chunk_scores(gold, [*map(chunks_of, docs)]) | token_scores(gold, docs))
    print("| | ours | en_core_web_sm |")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]:.1f} | {columns[1][name]:.1f} |")

    found = find_objects(texts, ids, model=arguments.model, visual_only=False)
    rows: dict[int, dict] = {number: {} for number in ids}
    for number, start, end, lemma in zip(*(found[k] for k in ("id", "start", "end", "lemma"))):
        rows[number][start, end] = lemma.lower()
    for name, value in chunk_scores(gold, [*rows.values()]).items():
        print(f"vgnsl objects --all, {name}: {value:.1f}")
    print_visual(found)


if __name__ == "__main__":
    main()
