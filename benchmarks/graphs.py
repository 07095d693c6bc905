"""The accuracy and the speed of graphs_en, beside SceneGraphParser on spaCy's small model.

The peer needs `pip install SceneGraphParser` and `en_core_web_sm`. `--no-peer` leaves it out.
"""

import argparse
import csv
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from factual_scores import set_match, spice

from vgnsl_plugin.graphs import SceneGraph, scene_graphs
from vgnsl_plugin.graphs.notation import write_notation

COREFERENCE = Path(__file__).parent / "labels/coreference.tsv"


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def peer_notation(graph: dict[str, Any]) -> str:
    """SceneGraphParser's result in FACTUAL's notation, with its lemmas and without articles."""
    names = [entity["head"].lower() for entity in graph["entities"]]
    facts: list[tuple[str, ...]] = [
        (name, "is", modifier["span"].lower())
        for name, entity in zip(names, graph["entities"])
        for modifier in entity["modifiers"]
        if modifier["dep"] != "det"
    ]
    for relation in graph["relations"]:
        predicate = relation["lemma_relation"].lower()
        facts.append((names[relation["subject"]], predicate, names[relation["object"]]))
    used = {end for fact in facts for end in fact[::2]}
    return write_notation(dict.fromkeys(facts + [(name,) for name in names if name not in used]))


def accuracy(parse: Callable[[list[str]], list[str]], data: Path, split: str) -> dict[str, float]:
    scores = {}
    for corpus, metrics in {"factual": [set_match, spice], "discosg": [spice]}.items():
        rows = read_lines(data / f"graphs/{corpus}_{split}.jsonl")
        graphs, gold = parse([row["caption"] for row in rows]), [row["graph"] for row in rows]
        for metric in metrics:
            scores[f"{corpus}_{split}: {metric.__name__}"] = 100 * mean(map(metric, graphs, gold))
    return scores


def has_right_entity(graph: SceneGraph, end: int, antecedents: set[int]) -> bool:
    """Whether the mention that ends at `end` is in the graph, and belongs to the right entity.

    Its entity's nearest earlier noun must end at one of the `antecedents`. If there are none, the
    entity must have no earlier noun.
    """
    chains = [e.mentions for e in graph.objects if any(m.span.end == end for m in e.mentions)]
    earlier = [[m.span.end for m in own if not m.pronoun and m.span.end < end] for own in chains]
    return bool(chains) and all(
        own[-1] in antecedents if own else not antecedents for own in earlier
    )


def coreference(rows: list[dict[str, Any]]) -> dict[str, float]:
    graphs = dict(zip((str(r["id"]) for r in rows), scene_graphs(r["caption"] for r in rows)))
    lines = [line for line in COREFERENCE.read_text().splitlines() if not line.startswith("#")]
    results: dict[str, list[bool]] = {}
    for label in csv.DictReader(lines, delimiter="\t"):
        ends = {int(span.partition("-")[2]) for span in (label["antecedents"] or "").split()}
        right = has_right_entity(graphs[label["id"]], int(label["end"]), ends)
        for kind in "mention", label["kind"]:
            results.setdefault(kind, []).append(right)
    return {f"right entity: {len(own)} {kind}s": 100 * mean(own) for kind, own in results.items()}


def speed(parse: Callable[[list[str]], Any], texts: list[str]) -> dict[str, float]:
    """The texts are new to the parser, but for a few that warm it up."""
    parse(texts[:5])
    start = time.process_time()
    parse(texts[5:])
    return {"long captions a CPU second": len(texts[5:]) / (time.process_time() - start)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--split", default="dev", help="of FACTUAL and DiscoSG (default: dev)")
    options.add_argument("--no-peer", action="store_true")
    arguments = options.parse_args()
    data, split = arguments.data, arguments.split
    long = read_lines(data / "long_captions/dev.jsonl")
    texts = [row["caption"] for row in long]

    ours, theirs = speed(scene_graphs, texts), {}
    ours |= accuracy(lambda own: [*map(str, scene_graphs(own))], data, split) | coreference(long)
    if not arguments.no_peer:
        import sng_parser

        parse = sng_parser.Parser("spacy", model="en_core_web_sm").parse
        theirs = speed(lambda own: [*map(parse, own)], texts)
        theirs |= accuracy(lambda own: [peer_notation(parse(text)) for text in own], data, split)
    print("| | `graphs_en` | SceneGraphParser |\n|---|---|---|")
    for name, value in ours.items():
        print(f"| {name} | {value:.1f} | {f'{theirs[name]:.1f}' if name in theirs else ''} |")


if __name__ == "__main__":
    main()
