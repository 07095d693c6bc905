"""Choosing among the candidate places of a caption's things, all at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from vgnsl_plugin.grounding.protocol import Candidates
from vgnsl_plugin.grounding.things import Thing

# These weights are in logits.
_SIDE = 4.0  # for the photo's whole width towards the side that the caption names
_ORDER = 2.0  # for lying to the left of, or above, the thing that the caption says
_TOUCH = 0.5  # for holding what tells a thing from its rivals, as in "the man with a hat"
_PLURAL = 1.0  # how far a further instance of an uncounted plural may fall behind the first
_NOWHERE = 50.0  # for leaving a thing without a place; sharing a rival's place costs more
_SAME = 0.8  # the share of the smaller box within the other, at which two boxes are one instance
_BEAM = 256


def choose(things: Sequence[Thing], places: Sequence[Candidates]) -> list[list[int]]:
    """For each thing, the indices of its instances among its `places`. Rivals never share one."""
    rivals = [
        (i, j)
        for (i, first), (j, second) in combinations(enumerate(things), 2)
        if first.query.name == second.query.name != "" and not _may_be_among(second, first)
    ]
    chosen = [
        [at] * (at < len(own.boxes)) for at, own in zip(_search(things, places, rivals), places)
    ]
    for i, (thing, own, instances) in enumerate(zip(things, places, chosen)):
        if thing.count == 1 or not instances:
            continue
        group = [i, *(k for pair in rivals if i in pair for k in pair if k != i)]
        for at, logit in enumerate(own.logits):
            is_close = thing.count or logit >= own.logits[instances[0]] - _PLURAL
            taken = np.concatenate([places[k].boxes[chosen[k]] for k in group])
            is_free = _overlaps(own.boxes[[at]], taken).max() < _SAME and at not in instances
            if is_close and is_free and len(instances) != thing.count:
                instances.append(at)
    return chosen


def _may_be_among(thing: Thing, group: Thing) -> bool:
    """As in "two dogs, and one dog is wet", but not in "two dogs and another dog"."""
    return thing.count == 1 != group.count and "another" not in thing.query.text.lower()


def _search(
    things: Sequence[Thing], places: Sequence[Candidates], rivals: list[tuple[int, int]]
) -> list[int]:
    """A beam search for each thing's best place. The index after its last place means nowhere."""
    gains: list[list[tuple[int, np.ndarray]]] = [[] for _ in things]  # given an earlier thing's
    rivalled = {k for pair in rivals for k in pair}
    for i, j in rivals:
        gains[j].append((i, -2 * _NOWHERE * (_overlaps(places[i].boxes, places[j].boxes) >= _SAME)))
    for i, thing in enumerate(things):
        for j, way in thing.relations:
            table = _TOUCH * (i in rivalled) * _overlaps(places[i].boxes, places[j].boxes)
            if way:
                apart = _towards(places[i], way)[:, None] - _towards(places[j], way)
                table = _ORDER * (apart > 0)
            gains[max(i, j)].append((min(i, j), table if i < j else table.T))
    beam, totals = np.zeros((1, 0), int), np.zeros(1)
    for i, (thing, own) in enumerate(zip(things, places)):
        alone = own.logits - own.logits[:1] + _SIDE * _towards(own, thing.side)
        # Where all else is equal, the thing that was named first gets the better place.
        sums = totals[:, None] + np.append(alone, -_NOWHERE) * (1 + 0.001 / (i + 1))
        for earlier, table in gains[i]:
            sums += np.pad(table, (0, 1))[beam[:, earlier]]
        best = np.argsort(-sums, axis=None, kind="stable")[:_BEAM]
        rows, columns = np.divmod(best, sums.shape[1])
        beam, totals = np.column_stack([beam[rows], columns]), sums[rows, columns]
    return beam[0].tolist()


def _towards(places: Candidates, way: complex) -> np.ndarray:
    return places.points @ np.array([way.real, way.imag])


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the smaller of two boxes that lies in the other one: (first, second)."""
    a, b = first[:, None], second[None]
    shared = (np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2]).clip(0).prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (a, b)]
    return shared / np.minimum(*areas).clip(1e-9)
