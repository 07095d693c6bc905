"""A synthetic corpus of scenes, with features, captions and true trees, for trying things out."""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from vgnsl_plugin.files import PathLike

_PEOPLE = ["man", "woman", "boy", "girl", "cook", "farmer", "sailor", "dancer", "painter", "clown"]
_ANIMALS = ["dog", "cat", "horse", "goat", "bear", "fox", "rabbit", "duck", "monkey", "pig"]
_THINGS = ["ball", "kite", "box", "basket", "drum", "rope", "bottle", "book", "ladder", "wagon"]
_CLOTHES = ["hat", "coat", "scarf", "shirt", "vest", "cape"]
_PLACES = {
    "in": ["park", "kitchen", "garden", "forest", "barn"],
    "on": ["beach", "street", "bridge", "hill", "porch"],
    "near": ["lake", "fence", "tower", "fountain", "tent"],
}
_COLOURS = ["red", "blue", "green", "yellow", "purple", "pink"]
_FUR = ["black", "white", "brown", "grey", "spotted"]
_LOOKS = ["young", "tall", "happy", "tired", "bearded"]
_SIZES = ["small", "large"]
_WEATHER = ["sunny", "dark", "snowy", "quiet", "crowded"]
# Each verb as "it ...", "they ..." and "is ...".
_INTRANSITIVE = [
    ("runs", "run", "running"),
    ("sits", "sit", "sitting"),
    ("jumps", "jump", "jumping"),
    ("sleeps", "sleep", "sleeping"),
    ("stands", "stand", "standing"),
    ("walks", "walk", "walking"),
]
_TRANSITIVE = [
    ("holds", "hold", "holding"),
    ("carries", "carry", "carrying"),
    ("pushes", "push", "pushing"),
    ("pulls", "pull", "pulling"),
    ("watches", "watch", "watching"),
    ("drops", "drop", "dropping"),
]

_SPLITS = {"train": 1500, "dev": 100}
_CAPTIONS_PER_SCENE = 5
_WIDTH = 96
_NOISE = 0.3
_REGIONS, _REGION_WIDTH = 6, 28
_T = TypeVar("_T")

_README = """# Demo corpus (synthetic)

Only the two photos here are real. `tools.demo_corpus.write_demo_corpus`
generated the corpus with seed {seed}. Its files show that training works; a score on them says
nothing about real language.

| file | content |
|---|---|
| `train_caps.txt`, `dev_caps.txt` | {captions} consecutive captions a scene, tokenised |
| `train_ims.npy`, `dev_ims.npy` | {train} and {dev} scenes, {width} float16 features each |
| `train_regions.npy`, `dev_regions.npy` | the same scenes, with each thing in a region of its own |
| `dev_trees.txt` | the labelled trees from which the dev captions were read off |
| `synthetic_*` | made-up word ratings and vectors for the baselines, from `tools/demo_ratings.py` |
| `coffee.jpg`, `camera.jpg` | photos for `vgnsl ground`, by Rachel Michetti and by Lav Varshney. \
Both are CC0, from scikit-image's samples |

A scene has one or two actors, an action, a place, and maybe clothes and an object. Its features
are the sum of a fixed random vector for each of those and their attributes, plus noise. Each
caption mentions some of them.
"""


@dataclass
class _Entity:
    noun: str
    adjectives: list[str]
    clothes: "_Entity | None" = None


@dataclass
class _Scene:
    actors: list[_Entity]
    verb: tuple[str, str, str]
    thing: _Entity | None
    preposition: str
    place: _Entity


def write_demo_corpus(folder: PathLike, seed: int = 0) -> None:
    """Write the corpus in the authors' layout. A seed gives the same bytes on every Python."""
    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)
    generator, painter = _Generator(seed), _Generator(seed + 1)
    for split, count in _SPLITS.items():
        scenes = [generator.scene() for _ in range(count)]
        np.save(target / f"{split}_ims.npy", np.array(list(map(generator.features, scenes)), "<f2"))
        np.save(target / f"{split}_regions.npy", np.array(list(map(painter.regions, scenes))))
        trees = [tree for scene in scenes for tree in generator.trees(scene)]
        _write(target / f"{split}_caps.txt", [re.sub(r"\(\w+ |\)", "", tree) for tree in trees])
        if split == "dev":
            _write(target / "dev_trees.txt", trees)
    readme = _README.format(seed=seed, captions=_CAPTIONS_PER_SCENE, width=_WIDTH, **_SPLITS)
    _write(target / "README.md", readme.splitlines())


def _write(path: Path, lines: list[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def _phrase(label: str, *parts: str | None) -> str:
    return f"({label} {' '.join(filter(None, parts))})"


class _Generator:
    """Draws only through `random()`, the one method whose sequence Python promises to keep."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random
        self._vectors: dict[str, np.ndarray] = {}

    def _pick(self, items: list[_T]) -> _T:
        return items[int(self._random() * len(items))]

    def _chance(self, probability: float) -> bool:
        return self._random() < probability

    def _vector(self) -> np.ndarray:
        return np.array([2 * self._random() - 1 for _ in range(_WIDTH)])

    def scene(self) -> _Scene:
        actors = [self._actor() for _ in range(2 if self._chance(0.2) else 1)]
        thing = None
        if self._chance(0.55):
            thing = _Entity(self._pick(_THINGS), [self._pick(_SIZES), self._pick(_COLOURS)])
        verbs = _TRANSITIVE if thing else _INTRANSITIVE
        preposition = self._pick(list(_PLACES))
        place = _Entity(self._pick(_PLACES[preposition]), [self._pick(_WEATHER)])
        return _Scene(actors, self._pick(verbs), thing, preposition, place)

    def _actor(self) -> _Entity:
        if self._chance(0.45):
            return _Entity(self._pick(_ANIMALS), [self._pick(_SIZES), self._pick(_FUR)])
        clothes = _Entity(self._pick(_CLOTHES), [self._pick(_COLOURS)])
        return _Entity(self._pick(_PEOPLE), [self._pick(_LOOKS)], clothes)

    def features(self, scene: _Scene) -> np.ndarray:
        # As in a real encoder, objects show most, then attributes, then actions.
        weighted = [(scene.verb[0], 0.35)]
        clothes = [actor.clothes for actor in scene.actors]
        for entity in filter(None, [*scene.actors, *clothes, scene.thing, scene.place]):
            weighted += [(entity.noun, 1.0), *((word, 0.5) for word in entity.adjectives)]
        total = _NOISE * self._vector()
        for concept, weight in weighted:
            if concept not in self._vectors:
                self._vectors[concept] = self._vector()
            total += weight * self._vectors[concept]
        return total

    def regions(self, scene: _Scene) -> np.ndarray:
        """(regions, width), in bytes to keep the file small. Spare regions hold only noise."""
        clothes = [actor.clothes for actor in scene.actors]
        entities = filter(None, [*scene.actors, *clothes, scene.thing, scene.place])
        rows = [self.features(_Scene([], scene.verb, None, "", entity)) for entity in entities]
        rows += [self._vector() for _ in range(_REGIONS - len(rows))]
        rows.sort(key=lambda _: self._random())
        return (40 * np.array(rows)[:, :_REGION_WIDTH]).round().astype(np.int8)

    def trees(self, scene: _Scene) -> list[str]:
        distinct: dict[str, None] = {}
        while len(distinct) < _CAPTIONS_PER_SCENE:
            distinct[self._caption(scene)] = None
        return list(distinct)

    def _caption(self, scene: _Scene) -> str:
        subject = self._noun_phrase(scene.actors[0])
        plural = len(scene.actors) == 2 and self._chance(0.8)
        if plural:
            subject = _phrase(
                "NP", subject, _phrase("CC", "and"), self._noun_phrase(scene.actors[1])
            )
        thing = self._noun_phrase(scene.thing) if scene.thing else None
        place = _phrase("PP", _phrase("IN", scene.preposition), self._noun_phrase(scene.place))
        where = None if thing and self._chance(0.45) else place
        singular_verb, plural_verb, participle = scene.verb
        ongoing = _phrase("VP", _phrase("VBG", participle), thing, where)
        style = self._random()
        if style < 0.1:
            return _phrase("NP", subject, place)
        if style < 0.35:
            return _phrase("NP", subject, ongoing)
        if style < 0.6:
            auxiliary = _phrase("VBP", "are") if plural else _phrase("VBZ", "is")
            return _phrase("S", subject, _phrase("VP", auxiliary, ongoing))
        verb = _phrase("VBP", plural_verb) if plural else _phrase("VBZ", singular_verb)
        return _phrase("S", subject, _phrase("VP", verb, thing, where))

    def _noun_phrase(self, entity: _Entity) -> str:
        determiner = _phrase("DT", self._pick(["a"] * 6 + ["the"] * 3 + ["this"]))
        adjectives = [_phrase("JJ", word) for word in entity.adjectives if self._chance(0.35)]
        base = _phrase("NP", determiner, *adjectives, _phrase("NN", entity.noun))
        if entity.clothes and self._chance(0.3):
            preposition = _phrase("IN", self._pick(["in", "with"]))
            wearing = _phrase("PP", preposition, self._noun_phrase(entity.clothes))
            return _phrase("NP", base, wearing)
        return base
