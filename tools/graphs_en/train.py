"""Train the network of graphs_en. `antecedents.py` then adds what resolves its mentions."""

import argparse
import json
import random
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from batches import Batch, Vocabulary, make_batches
from examples import (
    Example,
    from_labels,
    from_notation,
    is_held_out,
    learn_spellings,
    read_factual,
    read_labels,
    read_lines,
)
from model import Model
from templates import make_captions

from vgnsl_plugin.graphs.network import FORMAT, VERSION
from vgnsl_plugin.meaning.analysis import Analysis, analyse
from vgnsl_plugin.meaning.mentions import find_mentions
from vgnsl_plugin.systems.syntax.features import embedding_rows

CASES = Path(__file__).parents[2] / "tests/graphs/cases.jsonl"
REPEATS = 2  # how often an epoch shows each model-labelled text


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("output", type=Path, help="the file to write")
    options.add_argument("--epochs", type=int, default=20)
    options.add_argument("--synthetic", type=int, default=8000, help="how many made-up captions")
    arguments = options.parse_args()
    rng = random.Random(0)
    torch.manual_seed(0)

    factual, labelled = read_factual(arguments.data, rng), read_labels(arguments.data)
    labelled = [row for n, row in enumerate(labelled) if not is_held_out(n, row)]
    made_up = make_captions(arguments.synthetic, common_nouns(arguments.data), rng)
    tests = {_plain(case["caption"]) for case in read_lines(CASES)}
    rows = [
        row for row in factual + labelled * REPEATS + made_up if _plain(row["caption"]) not in tests
    ]
    a = analyse([row["caption"] for row in rows], states=True)
    found = [
        (from_labels if "entities" in row else from_notation)(a, n, row)
        for n, row in enumerate(rows)
    ]
    examples: dict[int, Example] = {n: example for n, example in enumerate(found) if example}
    print(f"FACTUAL {len(factual)}, model-labelled {len(labelled)}, left out {found.count(None)}")

    vocabulary, batches = make_batches(a, examples, rng)
    model = Model(a, vocabulary, _first_embeddings(a, vocabulary))
    fit(model, batches, arguments.epochs, rng)
    spellings = learn_spellings(a, [*examples.values()])
    settings = {"words": vocabulary.words, "endings": vocabulary.endings, "spellings": spellings}
    save(arguments.output, settings, model.arrays() | {"keys": vocabulary.keys})


def common_nouns(data: Path) -> list[list[str]]:
    """The singular and the plural nouns that name objects in at least two long captions."""
    a = analyse([row["caption"] for row in read_lines(data / "long_captions/train.jsonl.gz")])
    mentions = find_mentions(a)
    heads = mentions.head[mentions.visual]
    counts = [Counter(a.lower[heads[a.has_tag(tag)[heads]]]) for tag in ("NN", "NNS")]
    return [sorted(n for n, count in own.items() if count > 1 and n.isalpha()) for own in counts]


def fit(model: Model, batches: list[Batch], epochs: int, rng: random.Random) -> None:
    """Train with AdamW, at a rate that rises briefly and then falls to zero."""
    optimiser = torch.optim.AdamW(
        model.parameters(), 4e-3, (0.9, 0.98), weight_decay=0.05, fused=True
    )
    steps = epochs * len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda n: min((n + 1) / 200, 1 - n / steps)
    )
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in rng.sample(batches, len(batches)):
            loss = model.loss(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        seconds = time.process_time()
        print(f"epoch {epoch}: loss {total / len(batches):.4f}, {seconds:.0f} CPU s", flush=True)


def save(path: Path, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Write the form that `Network.load` reads, with floats in 16 bits."""
    stored = {
        name: np.ascontiguousarray(array, np.float16 if array.dtype.kind == "f" else None)
        for name, array in arrays.items()
    }
    header = {"format": FORMAT, "version": str(VERSION), "settings": json.dumps(settings)}
    path.write_bytes(safetensors.numpy.save(stored, header))


def _first_embeddings(a: Analysis, vocabulary: Vocabulary) -> np.ndarray:
    """The parser's embeddings of the words, after a row for unknown ones."""
    network = a.parser.network  # type: ignore[attr-defined]
    rows = embedding_rows(network.codes.encode(["", *vocabulary.words]))
    vectors = network.arrays["embeddings"][rows].sum(axis=1)
    return (vectors - vectors.mean(axis=0)) / vectors.std() / 2


def _plain(text: str) -> str:
    return re.sub(r"\W", "", text.lower())


if __name__ == "__main__":
    main()
