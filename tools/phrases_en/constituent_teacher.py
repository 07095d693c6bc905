"""Step 2 of rebuilding phrases_en: teach all-MiniLM-L6-v2 constituents, and let it label texts.

The teacher is a span classifier (Kitaev and Klein 2018) on the fine-tuned encoder. It learns from
the example trees, and writes its own trees of the other texts to the work folder.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from options import parse_options
from texts import ENCODER, LABELS, example_trees, plain_sentences
from torch import Tensor, nn
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from vgnsl_plugin import read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.parsers.charts import MAX_LENGTH, chart_offsets
from vgnsl_plugin.parsers.spans.flat_trees import Scores, span_places
from vgnsl_plugin.systems.labeller.examples import label_with, to_targets
from vgnsl_plugin.systems.labeller.network import phrase_loss

EPOCHS, BATCH_TOKENS, SPAN_DIM = 3, 400, 192


class Teacher(nn.Module):
    def __init__(self, bfloat16: bool) -> None:
        super().__init__()
        self.bfloat16 = bfloat16
        self.tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        # Both settings are for speed: on a CPU, the defaults take half as long again.
        self.encoder = AutoModel.from_pretrained(
            ENCODER, attention_probs_dropout_prob=0.0, attn_implementation="eager"
        )
        self.encoder.embeddings.word_embeddings.requires_grad_(False)
        self.fenceposts = nn.Linear(2 * self.encoder.config.hidden_size, 2 * SPAN_DIM)
        self.widths = nn.Parameter(torch.zeros(MAX_LENGTH, SPAN_DIM))
        self.phrase, self.label = nn.Linear(SPAN_DIM, 1), nn.Linear(SPAN_DIM, len(LABELS))

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """The span layer (cells, `SPAN_DIM`). A fencepost reads the word pieces on both sides."""
        pieces = self.tokenizer(
            [*map(list, sentences)], is_split_into_words=True, padding=True, return_tensors="pt"
        )
        with torch.autocast("cpu", enabled=self.bfloat16):
            states = self.encoder(**pieces).last_hidden_state.float()
        after = []
        for row, tokens in enumerate(sentences):
            words = [word for word in pieces.word_ids(row) if word is not None]
            after.append(row * states.shape[1] + 1 + np.searchsorted(words, range(len(tokens) + 1)))
        states, right = states.flatten(0, 1), torch.from_numpy(np.concatenate(after))
        posts = self.fenceposts(torch.cat([states[right - 1], states[right]], dim=1))
        starts, ends = posts.chunk(2, dim=1)
        left, right = torch.from_numpy(span_places(np.array([*map(len, sentences)]))).T
        widths = self.widths.index_select(0, right - left - 1)
        return (starts.index_select(0, left) + ends.index_select(0, right) + widths).relu_()

    def loss(self, sentences: Sequence[Sequence[str]], targets: Tensor) -> Tensor:
        return phrase_loss(self.phrase, self.label, self(sentences), targets)

    @torch.no_grad()
    def score(self, sentences: Sequence[Sequence[str]], lengths: np.ndarray) -> Scores:
        hidden = torch.cat([self(sentences[i : i + 32]) for i in range(0, len(sentences), 32)])
        return Scores(
            self.phrase(hidden)[:, 0].numpy(),
            lambda places: self.label(hidden[places[:, 0].copy()]).detach().numpy(),
        )


def train(teacher: Teacher, data: Path) -> None:
    """Captions are simple and many, so the first two epochs each take half of them."""
    prose, captions = example_trees(data)
    targets, rng = to_targets(prose + captions, LABELS), random.Random(0)
    offsets, labels = chart_offsets(targets.lengths), torch.from_numpy(targets.labels).long()
    batches = []
    for epoch in range(EPOCHS):
        by_length = defaultdict(list)
        for row in rng.sample(range(len(targets.tokens)), len(targets.tokens)):
            if targets.trees[row] < len(prose) or epoch == EPOCHS - 1 or row % 2 == epoch:
                by_length[targets.lengths[row]].append(row)
        own = [
            part
            for length, rows in by_length.items()
            for part in np.array_split(rows, -(-len(rows) * length // BATCH_TOKENS))
        ]
        batches += rng.sample(own, len(own))

    heads = [p for name, p in teacher.named_parameters() if not name.startswith("encoder")]
    groups = [{"params": teacher.encoder.parameters(), "lr": 2e-4}, {"params": heads, "lr": 2e-3}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.06 * len(batches)), 1 - step / len(batches))
    )
    teacher.train()
    for rows in tqdm(batches, "Training", mininterval=5):
        optimizer.zero_grad()
        wanted = torch.cat([labels[offsets[row] : offsets[row + 1]] for row in rows])
        (teacher.loss([targets.tokens[row] for row in rows], wanted) / BATCH_TOKENS).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    options = parse_options(__doc__, offer_bfloat16=True)
    torch.manual_seed(0)
    teacher, weights = Teacher(options.bfloat16), options.work / "constituent_teacher.pt"
    if weights.exists():
        teacher.load_state_dict(torch.load(weights))
    else:
        train(teacher, options.data)
        torch.save(teacher.state_dict(), weights)
    teacher.eval()
    if options.bfloat16:
        teacher.encoder.bfloat16()

    for name in ("coco/dev", "prose/dialogue", "prose/review"):
        gold = sorted(read_trees(options.data / f"{name}_trees.txt"), key=lambda t: len(t.tokens))
        scores = score_trees(gold, label_with(teacher.score, [t.tokens for t in gold], LABELS))
        print(name, *(f"{key} {scores[key]:.1f}" for key in ("f1", "labelled_f1", "base_np_f1")))
    for name, sentences in plain_sentences(options.data):
        ordered = sorted(sorted(sentences), key=len)
        with open(options.work / f"{name}_trees.txt", "w", encoding="utf-8") as file:
            for first in tqdm(range(0, len(ordered), 1024), name, mininterval=5):
                trees = label_with(teacher.score, ordered[first : first + 1024], LABELS)
                print(*trees, sep="\n", file=file)


if __name__ == "__main__":
    main()
