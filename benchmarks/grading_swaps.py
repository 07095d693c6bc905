"""200 synthetic pairs: a true caption, the same with two words swapped, and a paraphrase."""

import random
from typing import Any

ACTORS = "fox rabbit tiger farmer nurse clown pig duck lion teacher donkey soldier panda wolf"
THINGS = "bottle basket lamp brick mug clock pumpkin shoe candle barrel drum pyramid crate kettle"
# The present tense, the two participles, and other words for it
VERBS = [
    ("hugs", "hugging", "hugged", "embraces"),
    ("kicks", "kicking", "kicked", "strikes"),
    ("pulls", "pulling", "pulled", "drags"),
    ("hunts", "hunting", "hunted", "stalks"),
    ("lifts", "lifting", "lifted", "picks up"),
    ("sniffs", "sniffing", "sniffed", "smells"),
    ("attacks", "attacking", "attacked", "charges at"),
    ("washes", "washing", "washed", "cleans"),
]
# A preposition, other words for it, and its converse
PLACES = [
    ("on", "atop", "underneath"),
    ("below", "under", "above"),
    ("behind", "in back of", "in front of"),
    ("on top of", "on", "beneath"),
    ("to the right of", "on the right side of", "to the left of"),
]
OPPOSITES = "purple-orange gray-green tall-short large-tiny plastic-glass clean-dirty red-white"
ACTIONS = [
    "The {b} gets {done} by the {a}.",
    "We see a {a} {doing} a {b} in a field.",
    "In this picture a {a} {likewise} a {b}.",
    "A {b} stands there while a {a} {does} it.",
]
POSITIONS = [
    "A {a} has been placed {near} a {b}.",
    "The {b} stands {converse} the {a}.",
    "There is a {b}, and a {a} is {near} it.",
]
QUALITIES = [
    "The {b}, which is {y}, is {converse} the {x} {a}.",
    "A {a} stands {near} a {b}. The {b} is {y}, and the {a} is {x}.",
    "A picture of a {y} {b} and a {x} {a}.",
]


def swapped_pairs() -> list[dict[str, Any]]:
    """50 swap the ends of an action, 50 the ends of a position, and 100 two attributes."""
    draw, pairs = random.Random(0), []
    for forms in [ACTIONS, POSITIONS, QUALITIES, QUALITIES] * 50:
        a, b = draw.sample((ACTORS if forms is ACTIONS else THINGS).split(), 2)
        x, y = draw.sample(draw.choice(OPPOSITES.split()).split("-"), 2)
        does, doing, done, likewise = draw.choice(VERBS)
        place, near, converse = draw.choice(PLACES)
        link = does if forms is ACTIONS else place
        better, worse = f"A {a} {link} a {b}.", f"A {b} {link} a {a}."
        if forms is QUALITIES:
            better, worse = f"A {x} {a} {link} a {y} {b}.", f"A {y} {a} {link} a {x} {b}."
        words = dict(a=a, b=b, x=x, y=y, near=near, converse=converse)
        words |= dict(does=does, doing=doing, done=done, likewise=likewise)
        paraphrase = draw.choice(forms).format(**words)
        pairs.append({"better": better, "worse": worse, "references": [paraphrase]})
    return pairs
