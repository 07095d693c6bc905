"""Which nouns name something that a box could be drawn around.

The common nouns of the training captions are model-labelled in `nouns.txt`. A classifier learns
from them to label all others, from their WordNet senses and their all-MiniLM-L6-v2 embeddings.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from lexicon import labelled_nouns
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from texts import ENCODER
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from vgnsl_plugin.systems.syntax.lexicon import visibility_by_ending

_LEXICOGRAPHER_FILES = 29  # WordNet's classes of nouns, such as artifact or feeling, are 3 to 28


def sense_shares(wordnet: Path) -> dict[str, np.ndarray]:
    """For each noun, the share of each class among its senses. The first senses weigh most."""
    rows = [line.split() for line in (wordnet / "data.noun").read_text().splitlines()]
    classes = {row[0]: int(row[1]) for row in rows if len(row[0]) == 8 and row[0].isdigit()}
    shares = {}
    for line in (wordnet / "index.noun").read_text().splitlines():
        if line[0].isalpha() and (row := line.split())[0].isalpha():
            senses = [classes[offset] for offset in row[-int(row[2]) :]]
            weights = 1 / np.arange(1, len(senses) + 1) ** 1.5
            shares[row[0]] = np.bincount(senses, weights / weights.sum(), _LEXICOGRAPHER_FILES)
    return shares


@torch.no_grad()
def embed(words: list[str]) -> np.ndarray:
    """Shape: (words, 384), of unit length. `words` are fastest when sorted by length."""
    tokenizer, encoder = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    parts = []
    for first in tqdm(range(0, len(words), 256), "Embedding nouns", mininterval=5):
        pieces = tokenizer(words[first : first + 256], padding=True, return_tensors="pt")
        states = encoder(**pieces).last_hidden_state * pieces.attention_mask[..., None]
        parts.append(torch.nn.functional.normalize(states.sum(dim=1)))
    return torch.cat(parts).numpy()


def classify_nouns(seen: set[str], wordnet: Path, work: Path) -> dict[str, list[str]]:
    """The setting `nouns` of a `SyntaxParser`, for WordNet's nouns and those `seen`."""
    labels, shares = labelled_nouns(), sense_shares(wordnet)
    words = {word for word in {*seen, *shares, *labels} if word.isalpha() and len(word) < 18}
    words = sorted(sorted(words), key=len)
    cache = work / "noun_vectors.npz"
    vectors = dict(zip(*np.load(cache).values())) if cache.exists() else {}
    if missing := [word for word in words if word not in vectors]:
        vectors |= dict(zip(missing, embed(missing)))
        np.savez(cache, list(vectors), list(vectors.values()))
    unknown = np.zeros(_LEXICOGRAPHER_FILES)
    features = np.array([[*shares.get(word, unknown), *vectors[word]] for word in words])

    known = [row for row, word in enumerate(words) if labels.get(word) in ("ALWAYS", "NEVER")]
    targets = np.array([labels[words[row]] for row in known])
    classifier = LogisticRegression(C=5, max_iter=1000)
    right = cross_val_predict(classifier, features[known], targets, cv=10) == targets
    print(f"Nouns: {100 * right.mean():.1f}% of {len(known)} are right in cross-validation")
    guesses = classifier.fit(features[known], targets).predict(features)
    nouns = defaultdict(list)
    for word, name in sorted((dict(zip(words, guesses.tolist())) | labels).items()):
        if name != visibility_by_ending(word).name:
            nouns[name].append(word)
    return dict(nouns)
