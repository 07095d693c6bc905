"""Fit the weights of the cues of coreference to the labels' chains of mentions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from vgnsl_plugin.graphs.coreference import Choices, noun_choices, pronoun_choices
from vgnsl_plugin.graphs.network import Network
from vgnsl_plugin.graphs.nodes import find_nodes
from vgnsl_plugin.meaning.analysis import analyse
from vgnsl_plugin.meaning.mentions import find_mentions

_FILES = {"18": "people", "05": "animals"}  # WordNet's numbers for noun.person and noun.animal
_PEOPLE = [
    "person",
    "people",
    "figure",
    "individual",
    "couple",
    "crowd",
    "children",
    "men",
    "women",
]


def living_nouns(wordnet: Path) -> dict[str, list[str]]:
    """The nouns, with their regular plurals, whose first sense is a person or an animal."""

    def rows(name: str) -> list[list[str]]:
        lines = (wordnet / name).read_text().splitlines()
        return [line.split() for line in lines if not line.startswith(" ")]

    kind_of = {row[0]: _FILES.get(row[1]) for row in rows("data.noun")}
    nouns = {"people": [*_PEOPLE], "animals": ["animal", "animals", "creature"]}
    for lemma, _, senses, *rest in rows("index.noun"):
        if lemma.isalpha() and (kind := kind_of[rest[-int(senses)]]):
            nouns[kind] += [lemma, lemma + "s"]
    parser = analyse([]).parser
    return {kind: sorted({*filter(parser.knows, own)}) for kind, own in nouns.items()}


def fit_cues(rows: list[dict[str, Any]], network: Network) -> dict[str, float]:
    """Maximise the probability that each mention in the labelled `rows` gets a right antecedent."""
    a = analyse([row["caption"] for row in rows], states=True)
    mentions = find_mentions(a)
    nodes = find_nodes(a, mentions, network.predict(a, mentions))
    entities = {
        (text, end): number
        for text, row in enumerate(rows)
        for number, entity in enumerate(row["entities"])
        for _, end in entity["mentions"]
    }
    places = zip(a.text[nodes.last].tolist(), a.end[nodes.last].tolist())
    entity = np.array([entities.get(place, -1) for place in places])
    both = noun_choices(a, nodes), pronoun_choices(a, nodes, network.settings)
    return {name: weight for choices in both for name, weight in _fit(choices, entity).items()}


def _fit(choices: Choices, entity: np.ndarray) -> dict[str, float]:
    """`entity` (nodes,) is each node's labelled entity, or -1. Column 0 is for no antecedent."""
    own = entity[choices.nodes, None]
    right = choices.allowed & (entity[choices.earlier] == own)
    labelled = own[:, 0] >= 0
    right = torch.from_numpy(np.hstack([~right.any(axis=1, keepdims=True), right])[labelled])
    cues = np.stack(
        [np.broadcast_to(cue, choices.allowed.shape) for cue in choices.cues.values()], 2
    )
    features, allowed = (
        torch.from_numpy(cues[labelled]),
        torch.from_numpy(choices.allowed[labelled]),
    )
    weights = torch.zeros(len(choices.cues), dtype=torch.float64, requires_grad=True)

    def scores() -> torch.Tensor:
        return torch.nn.functional.pad((features @ weights).masked_fill(~allowed, -1e4), (1, 0))

    def loss() -> torch.Tensor:
        weights.grad = None
        likelihood = scores().log_softmax(1).masked_fill(~right, -1e4).logsumexp(1).sum()
        total = 0.1 * weights.square().sum() - likelihood
        total.backward()
        return total

    torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe").step(loss)
    accuracy = right.gather(1, scores().argmax(1, keepdim=True)).double().mean()
    print(f"antecedents of {len(right)} training mentions: {accuracy:.1%} right")
    return dict(zip(choices.cues, weights.detach().numpy().round(2).tolist()))
