"""Step 2 of rebuilding grading_en: train word vectors on which MSCOCO captions share a photo."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import torch
from storing import write_vectors
from torch import nn
from torch.nn import functional
from tqdm import trange
from transformers import AutoModel, AutoTokenizer

from vgnsl_plugin.corpora.formats import read_captions
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.grading.vectors import WORD
from vgnsl_plugin.grading.wordnet import bundled_wordnet

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
WIDTH, PHOTOS_A_STEP, STEPS, SCALE = 128, 256, 1500, 14
AS_LEMMA = 0.2  # the share of words that are replaced by their lemmas, as graphs spell them
KEPT = 0.6  # the length of the teacher's part of a vector, relative to the learnt part

Photo = list[list[str]]


def read_photos(path: Path) -> list[Photo]:
    """The words of each caption of each photo."""
    photos = defaultdict(list)
    for caption in read_captions(Source(path)).captions:
        photos[caption.image].append(WORD.findall(caption.text.lower()))
    return list(photos.values())


def lemma_of(word: str) -> str:
    """The shortest dictionary form of the word as a noun or a verb."""
    forms = [form for part in ("noun", "verb") for form in bundled_wordnet().lemmas(word, part)]
    return min((form for form in forms if len(form) > 2), key=len, default=word)


def is_known(word: str) -> bool:
    """Whether WordNet has the word in some form."""
    return len(bundled_wordnet().senses(word)) > 1


def choose_words(photos: list[Photo], wordnet: Path) -> list[str]:
    """The captions' words and their lemmas, then the dictionary forms of other common words."""
    counts = Counter(word for photo in photos for caption in photo for word in caption)
    words = {word for word, count in counts.items() if count > 1 or is_known(word)}
    words |= set(map(lemma_of, words)) | set(map(str, range(101)))
    # cntlist.rev names the senses that occur in WordNet's tagged texts.
    common = [line.partition("%")[0] for line in (wordnet / "cntlist.rev").read_text().splitlines()]
    common += AutoTokenizer.from_pretrained(TEACHER, revision=REVISION).get_vocab()
    return sorted(words | {lemma_of(word) for word in common if word.isalpha() and is_known(word)})


@torch.no_grad()
def embed_alone(words: list[str]) -> torch.Tensor:
    """The teacher's unit vector for each word by itself, less their mean. Shape: (words, 384)."""
    tokenizer = AutoTokenizer.from_pretrained(TEACHER, revision=REVISION)
    teacher = AutoModel.from_pretrained(TEACHER, revision=REVISION).eval()
    pieces = tokenizer(words)["input_ids"]
    vectors = torch.zeros(len(words), teacher.config.hidden_size)
    for length in set(map(len, pieces)):  # words of equal length need no padding
        for rows in torch.tensor([i for i, p in enumerate(pieces) if len(p) == length]).split(512):
            batch = torch.tensor([pieces[row] for row in rows])
            vectors[rows] = teacher(batch).last_hidden_state.mean(dim=1)
    vectors = functional.normalize(vectors)
    return vectors - vectors.mean(dim=0)


class Vectors(nn.Module):
    """A word's vector is the teacher's, plus a network of that, plus rows for it and its lemma.

    The network carries what the captions teach over to the words that no caption has.
    """

    def __init__(self, words: list[str], taught: torch.Tensor) -> None:
        super().__init__()
        rows = {word: row for row, word in enumerate(words)}
        self.lemmas = torch.tensor([rows.get(lemma_of(word), rows[word]) for word in words])
        self.taught = taught
        self.start = principal_components(taught)
        self.network = nn.Sequential(
            nn.Linear(taught.shape[1], 256), nn.GELU(), nn.Linear(256, WIDTH)
        )
        self.own, self.shared = (
            nn.Embedding.from_pretrained(torch.zeros(len(words), WIDTH), False, sparse=True)
            for _ in range(2)
        )

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        learnt = self.own(rows) + self.shared(self.lemmas[rows])
        return self.start[rows] + self.network(4 * self.taught[rows]) + learnt


def train(photos: list[Photo], words: list[str], taught: torch.Tensor) -> np.ndarray:
    """Teach two captions of a photo to pick each other out. Returns (words, WIDTH)."""
    torch.manual_seed(0)
    draw, model = np.random.default_rng(0), Vectors(words, taught)
    rows = {word: row for row, word in enumerate(words)}
    numbered = [
        [[rows[word] for word in dict.fromkeys(caption) if word in rows] for caption in photo]
        for photo in photos
        if len(photo) > 1
    ]
    weights = np.array([len(photo) for photo in numbered]) / sum(map(len, numbered))
    optimizers = [
        torch.optim.Adam(model.network.parameters(), 2e-3),
        torch.optim.SparseAdam([model.own.weight, model.shared.weight], 1e-3),
    ]
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0, STEPS) for each in optimizers]
    for _ in trange(STEPS, disable=None):
        chosen = draw.choice(len(numbered), PHOTOS_A_STEP, replace=False, p=weights)
        captions = [numbered[i][j] for i in chosen for j in draw.permutation(len(numbered[i]))[:2]]
        flat = torch.tensor([row for caption in captions for row in caption])
        flat = torch.where(torch.rand(len(flat)) < AS_LEMMA, model.lemmas[flat], flat)
        distinct, places = flat.unique(return_inverse=True)
        starts = torch.tensor([0, *map(len, captions[:-1])]).cumsum(0)
        sums = functional.embedding_bag(places, model(distinct), starts, mode="sum")
        units = functional.normalize(sums)
        logits, right = SCALE * units[::2] @ units[1::2].T, torch.arange(PHOTOS_A_STEP)
        loss = functional.cross_entropy(logits, right) + functional.cross_entropy(logits.T, right)
        loss.backward()
        for optimizer, schedule in zip(optimizers, schedules):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    vectors = with_start(model(torch.arange(len(words))).detach(), model.start).numpy()
    for digits, name in enumerate(NUMBERS.split()):  # graphs write counts in digits
        vectors[rows[str(digits)]] = vectors[rows[name]]
    return vectors


def with_start(learnt: torch.Tensor, start: torch.Tensor) -> torch.Tensor:
    """Set the teacher's directions beside the learnt vectors, and reduce both to (words, WIDTH).

    Training alone forgets the likenesses that MSCOCO has no use for, as of `ball` and `sphere`.
    """
    kept = KEPT * functional.normalize(start) * learnt.norm(dim=1, keepdim=True)
    return principal_components(torch.hstack([learnt, kept]))


def principal_components(vectors: torch.Tensor) -> torch.Tensor:
    """The `vectors` in the WIDTH directions in which they are longest."""
    return vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -WIDTH:]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("captions", type=Path, help="such as MSCOCO's captions_train2014.json")
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with cntlist.rev")
    options.add_argument("output", type=Path)
    arguments = options.parse_args()
    photos = read_photos(arguments.captions)
    words = choose_words(photos, arguments.wordnet)
    write_vectors(arguments.output, words, train(photos, words, embed_alone(words)))


if __name__ == "__main__":
    main()
