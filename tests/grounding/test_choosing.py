"""What the caption's structure decides, with a model that proposes boxes from a table."""

import numpy as np
import pytest

from vgnsl_plugin.graphs import scene_graphs
from vgnsl_plugin.grounding.locating import objects_of, place
from vgnsl_plugin.grounding.protocol import Candidates

LEFT, MIDDLE, RIGHT = (0.0, 0.3, 0.2, 0.7), (0.4, 0.3, 0.6, 0.7), (0.8, 0.3, 1.0, 0.7)
TOP, BOTTOM = (0.4, 0.0, 0.6, 0.2), (0.4, 0.8, 0.6, 1.0)
HAT, FACE = (0.85, 0.3, 0.95, 0.4), (0.45, 0.3, 0.55, 0.4)
SCENE = {
    "man": {MIDDLE: 0, FACE: -0.1, LEFT: -0.3, RIGHT: -0.4, TOP: -9},
    "mug": {LEFT: 0, MIDDLE: -0.5, RIGHT: -2},
    "blue mug": {RIGHT: 0, LEFT: -2, MIDDLE: -2},
    "clock": {BOTTOM: 0, TOP: -1},
    "hand": {RIGHT: 0, LEFT: -0.1},
    "door": {MIDDLE: 0},
    "hat": {HAT: 0},
    "elephant": {LEFT: -9},
}


class TableLocator:
    language, threshold = "en", -5

    def __init__(self):
        self.asked = []

    def propose(self, scene, queries):
        self.asked += [query.single for query in queries]
        for query in queries:
            own = scene["blue mug" if "blue mug" in query.text else query.name.split()[-1]]
            boxes, logits = np.array(list(own)), np.array(list(own.values()), float)
            yield Candidates(boxes, (boxes[:, :2] + boxes[:, 2:]) / 2, logits, logits)


def find(caption, phrases=None, locator=None):
    locator = locator or TableLocator()
    spans = [(caption.index(p), caption.index(p) + len(p)) for p in phrases or ()]
    return place(locator, SCENE, *scene_graphs([caption]), spans or objects_of(caption, locator))


@pytest.mark.parametrize(
    "caption, expected",
    [
        ("A man and another man", [[MIDDLE], [LEFT]]),
        ("A door and another door", [[MIDDLE], []]),
        ("A man on the right greets a man on the left.", [[RIGHT], [LEFT]]),
        ("The leftmost man smiles.", [[LEFT]]),
        ("On the right side of the photo is a man.", [[RIGHT]]),
        ("A clock in the upper left corner", [[TOP]]),
        ("His left hand is wet.", [[RIGHT]]),
        ("A man to the right of a door", [[RIGHT], [MIDDLE]]),
        ("A clock above a door", [[TOP], [MIDDLE]]),
        ("A door below a clock", [[MIDDLE], [TOP]]),
        ("A man wearing a hat greets another man.", [[RIGHT], [HAT], [MIDDLE]]),
        ("A mug and a blue mug", [[LEFT], [RIGHT]]),
        ("The mug is blue.", [[RIGHT]]),
        ("Two mugs", [[LEFT, MIDDLE]]),
        ("Three mugs", [[LEFT, MIDDLE, RIGHT]]),
        ("Five men", [[MIDDLE, LEFT, RIGHT]]),
        ("Some mugs", [[LEFT, MIDDLE]]),
        ("Three men and another man", [[MIDDLE, RIGHT], [LEFT]]),
        ("An elephant at a door", [[], [MIDDLE]]),
    ],
)
def test_each_thing_gets_its_own_instances(caption, expected):
    assert [list(own.boxes) for own in find(caption)] == expected


def test_a_group_has_one_box_around_it_and_points_at_its_best_member():
    (mugs,) = find("Two mugs")
    assert (mugs.box, mugs.point) == ((0.0, 0.3, 0.6, 0.7), (0.1, 0.5))


def test_an_entity_is_looked_for_once_and_a_negated_one_never():
    caption, locator = "A man has no hat. He waves, and the man smiles.", TableLocator()
    first, hat, *later = find(caption, ["A man", "no hat", "He", "the man"], locator)
    assert locator.asked == ["A man"]
    assert [(own.box, own.entity) for own in later] == [(MIDDLE, first.entity)] * 2
    assert (hat.found, hat.point, hat.box, hat.score) == (False, None, None, None)


def test_a_detector_is_asked_for_one_instance():
    find("The three red coffee mugs stand by some men.", locator=(locator := TableLocator()))
    assert locator.asked == ["red coffee mug", "some man"]


def test_a_long_span_names_its_first_noun():
    assert find("A man with a hat", ["A man with a hat"])[0].box == MIDDLE
