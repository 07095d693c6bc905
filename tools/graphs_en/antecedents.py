"""Fit the layers that choose a mention's antecedent, and add them to a `graphs.safetensors`."""

import argparse
import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from examples import read_labels
from templates import make_stories
from train import save

from vgnsl_plugin.graphs.coreference import candidates
from vgnsl_plugin.graphs.network import Network
from vgnsl_plugin.graphs.reading import find_nouns
from vgnsl_plugin.meaning.analysis import analyse
from vgnsl_plugin.meaning.mentions import find_mentions

WORDS = {
    "he": "he him his himself",
    "she": "she her hers herself",
    "it": "it its itself",
    "they": "they them their theirs themselves",
    "self": "itself himself herself themselves",
    "man": "man boy guy gentleman male father son brother husband king groom businessman",
    "woman": "woman girl lady female mother daughter sister wife queen bride princess",
    "setting": """image picture photo photograph scene shot view composition background foreground
    backdrop setting frame center""",
}
OPENERS = {
    "the": "the",
    "this": "this that these those",
    "each": "each both all every",
    "a": "a an",
    "another": "another additional",
    "some": "some other several more one two three four five",
}
RELATIONS = ["nsubj nsubjpass", "ROOT", "attr", "dobj", "pobj", "poss", "appos", "compound"]
CONTRASTS = [
    "red orange yellow green blue purple pink brown black white gray grey gold silver",
    """left right top bottom upper lower front back rear middle center foreground background
    leftmost rightmost topmost bottommost nearest farthest""",
    "first second third fourth other",
    "his her its their",
    "large larger largest big bigger small smaller smallest little tall short",
]
HIDDEN, NETWORKS, DECAY = 16, 4, 0.5
_FILES = {"18": "person", "05": "animal"}  # WordNet's numbers for noun.person and noun.animal
_PEOPLE = "person people figure individual couple crowd children men women"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with index.noun")
    options.add_argument("model", type=Path, help="the file that train.py wrote")
    arguments = options.parse_args()
    network, lists = Network(arguments.model), cue_lists(arguments.wordnet)
    rows = read_labels(arguments.data) + make_stories(300, random.Random(0))
    arrays = fit(*choices(rows, network, lists))
    save(arguments.model, network.settings | {"cues": lists}, network.arrays | arrays)


def cue_lists(wordnet: Path) -> dict[str, Any]:
    """The groups that `candidates` reads. People and animals are so in their first sense."""

    def rows(name: str) -> list[list[str]]:
        lines = (wordnet / name).read_text().splitlines()
        return [line.split() for line in lines if not line.startswith(" ")]

    kind_of = {row[0]: _FILES.get(row[1]) for row in rows("data.noun")}
    nouns = {"person": _PEOPLE.split(), "animal": ["animal", "animals", "creature"]}
    for lemma, _, senses, *rest in rows("index.noun"):
        if lemma.isalpha() and (kind := kind_of[rest[-int(senses)]]):
            nouns[kind] += [lemma, lemma + "s"]
    knows = analyse([]).parser.knows
    living = {kind: " ".join(sorted({*filter(knows, own)})) for kind, own in nouns.items()}
    lists = {"words": WORDS | living, "openers": OPENERS}
    return lists | {"relations": RELATIONS, "contrasts": CONTRASTS}


def choices(
    rows: list[dict[str, Any]], network: Network, lists: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair whose later mention is labelled: that mention, the cues and whether it's right.

    The labels leave out what can't be seen, so a pronoun without a label has no antecedent in them.
    """
    a = analyse([row["caption"] for row in rows], states=True)
    nouns, _ = find_nouns(a, network, find_mentions(a))
    entities: dict[tuple[int, int], set[int]] = {}
    for text, row in enumerate(rows):
        for number, entity in enumerate(row["entities"]):
            for _, end in entity["mentions"]:
                entities.setdefault((text, end), set()).add(number)
    places = zip(a.text[nouns.last].tolist(), a.end[nouns.last].tolist())
    labels = [entities.get(place, set()) for place in places]
    own, other, cues = candidates(a, nouns, lists)
    right = np.array([bool(labels[i] & labels[j]) for i, j in zip(own, other)])
    usable = np.array([*map(bool, labels)])[own] | a.has_tag("PRON")[nouns.last[own]]
    return own[usable], cues[usable], right[usable]


def fit(own: np.ndarray, cues: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
    """Maximise the probability of a right antecedent, or of none, which scores 0.

    Several small networks are fitted side by side, and their mean is stored as one.
    """
    torch.manual_seed(0)
    mention = torch.from_numpy(np.unique(own, return_inverse=True)[1])
    inputs, wanted = torch.from_numpy(cues), torch.from_numpy(right)[:, None]
    first = torch.nn.Linear(cues.shape[1], NETWORKS * HIDDEN)
    second = torch.nn.Parameter(torch.randn(NETWORKS, HIDDEN) / 4)

    def total(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(int(mention.max()) + 1, values.shape[1]).index_add(0, mention, values)

    is_new = total(wanted.float()) == 0
    optimiser = torch.optim.Adam([*first.parameters(), second], 0.03)
    for _ in range(200):
        scores = (first(inputs).relu().view(-1, NETWORKS, HIDDEN) * second).sum(2)
        odds = scores.clamp(-30, 30).exp()
        loss = ((1 + total(odds)).log() - (is_new + total(odds * wanted)).log()).sum()
        optimiser.zero_grad()
        (loss + DECAY * (first.weight.square().sum() + second.square().sum())).backward()
        optimiser.step()
    arrays = {"cues": first.weight.T, "cues_bias": first.bias, "antecedent_bias": torch.zeros(1)}
    arrays["antecedent"] = second.view(-1, 1) / NETWORKS
    return {name: array.detach().numpy() for name, array in arrays.items()}


if __name__ == "__main__":
    main()
