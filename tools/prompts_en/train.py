"""Train the tagger prompts_en. Its model card says where the texts come from."""

import argparse
import json
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from examples import Example, captions, labelled, lines, run_on
from model import Model
from torch.nn.functional import binary_cross_entropy_with_logits

from vgnsl_plugin.meaning.analysis import DEFAULT_MODEL, Analysis
from vgnsl_plugin.meaning.prompts import WEIGHTS, cue_rows, cues_of
from vgnsl_plugin.meaning.texts import TextBatch
from vgnsl_plugin.parsers.loading import loaded
from vgnsl_plugin.tables import find_objects

sys.path.append(str(Path(__file__).parents[1] / "phrases_en"))
from visible_nouns import embed

BATCH = 32
Batch = tuple[torch.Tensor, ...]  # the words, cues and targets of texts of one length


class Untagged(Analysis):
    """An analysis that keeps what the tagger would read, and finds no object in a prompt."""

    def tag_objects(self, tokens: np.ndarray) -> np.ndarray:
        self.cues = cues_of(self, np.arange(len(self.tokens)))
        return np.zeros(len(tokens))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("prompts", type=Path, nargs="+", help="files with one prompt a line")
    options.add_argument("--epochs", type=int, default=16)
    options.add_argument("--captions", type=int, default=6000, help="from each plain corpus")
    arguments = options.parse_args()
    rng = random.Random(0)
    torch.manual_seed(0)

    prompts = [line for path in arguments.prompts for line in lines(path)]
    texts = prompts + lines(arguments.data / "prompts/conceptual_captions.txt")
    examples = [example for own in labelled(texts, "train").values() for example in own]
    examples += run_on(examples) + captions(arguments.data, arguments.captions, rng)
    parser = loaded(DEFAULT_MODEL)
    a = Untagged(TextBatch([example.text for example in examples], parser), parser)

    counts = Counter(word for text in prompts for word in {*re.findall(r"[^\W_]+", text.lower())})
    words = {*a.lower, *parser.network.codes.words, *(w for w, n in counts.items() if n > 1)}
    words = sorted(sorted(words), key=len)
    cues = sorted({f"{kind} {name}" for kind, (names, _) in a.cues.items() for name in names})
    model = Model(embed(words), len(cues))
    fit(model, encoded(a, examples, words, cues), arguments.epochs, rng)

    arrays = {name: np.ascontiguousarray(x, np.float16) for name, x in model.arrays().items()}
    header = {"settings": json.dumps({"words": words, "cues": cues})}
    WEIGHTS.write_bytes(safetensors.numpy.save(arrays, header))
    for source, own in labelled(texts, "dev").items():
        print_scores(source, own)


def encoded(a: Untagged, examples: list[Example], words: list[str], cues: list[str]) -> list[Batch]:
    """Each text's word ids (tokens,), cue ids (tokens, kinds) and targets (tokens,)."""
    word_ids, cue_ids = ({name: at for at, name in enumerate(own, 1)} for own in (words, cues))
    ends = zip(a.text.tolist(), a.end.tolist())
    columns = (
        torch.tensor([word_ids[word] for word in a.lower]),
        torch.from_numpy(cue_rows(a.cues, cue_ids).T),
        torch.tensor([examples[text].targets.get(end, 0.0) for text, end in ends]),
    )
    return [*zip(*(column.split(np.diff(a.text_bounds).tolist()) for column in columns))]


def batches(texts: list[Batch], rng: random.Random) -> list[Batch]:
    """The texts of a batch have one length, so nothing is padded."""
    by_length = defaultdict(list)
    for text in rng.sample(texts, len(texts)):
        by_length[len(text[0])].append(text)
    by_length.pop(0, None)
    groups = [own[i : i + BATCH] for own in by_length.values() for i in range(0, len(own), BATCH)]
    return [tuple(map(torch.stack, zip(*group))) for group in rng.sample(groups, len(groups))]


def fit(model: Model, texts: list[Batch], epochs: int, rng: random.Random) -> None:
    """Train with AdamW, at a rate that rises briefly and then falls to zero."""
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    steps = epochs * len(batches(texts, rng))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 4e-3, steps, pct_start=0.1, anneal_strategy="linear"
    )
    for epoch in range(1, epochs + 1):
        total = 0.0
        for words, cues, targets in batches(texts, rng):
            loss = binary_cross_entropy_with_logits(model(words, cues), targets, reduction="sum")
            optimiser.zero_grad()
            (loss / 500).backward()  # about the tokens of a full batch
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(texts):.3f} a text", flush=True)


def print_scores(source: str, examples: list[Example]) -> None:
    """Score the rows of `vgnsl objects`, with the new tagger. Borderline chunks don't count."""
    found = find_objects([example.text for example in examples])
    rows = [examples[row].targets.get(end, 0) for row, end in zip(found["id"], found["end"])]
    right, wanted = rows.count(1), sum([*own.targets.values()].count(1) for own in examples)
    precision, recall = right / (right + rows.count(0)), right / wanted
    print(f"{source}, {len(examples)} texts: precision {precision:.1%}, recall {recall:.1%}")


if __name__ == "__main__":
    main()
