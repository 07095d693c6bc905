"""Synthetic captions with their graphs, for grammar and nouns that the other examples seldom have.

A template is a sentence, then its facts. In both, N0 to N2 are noun phrases, A0 and A1 adjectives,
V a verb with an object, W one without, and P a preposition. `he` and `his` stand for N0.
"""

import random
import re
from typing import Any

TEMPLATES = """
N0 Vs N1 | N0 V N1
N0 be Ving N1 | N0 V N1
N0 Ws P N1 | N0 WP N1
N0 Ws P N1 | N0 WP N1
N0 be Wing P N1 | N0 WP N1
N0 be P N1 | N0 P N1
N0 P N1 | N0 P N1
there be N0 P N1 | N0 P N1
P N1 , N0 Vs N2 | N0 V N2, N0 P N1
P N1 be N0 | N0 P N1
N0 be Ved by N1 | N1 V N0
N0 be being Ved by N1 | N1 V N0
N0 be Ved by N1 and N2 | N1 V N0, N2 V N0
N0 Ved by N1 | N1 V N0
N0 and N1 V N2 | N0 V N2, N1 V N2
N0 and N1 are Ving N2 | N0 V N2, N1 V N2
N0 and N1 W P N2 | N0 WP N2, N1 WP N2
N0 and N1 are A0 | N0 is A0, N1 is A0
N0 Vs N1 and N2 | N0 V N1, N0 V N2
N0 Ws P N1 and Vs N2 | N0 WP N1, N0 V N2
N0 that Vs N1 Ws P N2 | N0 V N1, N0 WP N2
N0 Vs N1 that Ws P N2 | N0 V N1, N1 WP N2
N0 Vs N1 , which is A0 | N0 V N1, N1 is A0
N0 , N1 and N2 |
N0 be A0 | N0 is A0
N0 be A0 and A1 | N0 is A0, N0 is A1
N0 be A0 , and N1 is A1 | N0 is A0, N1 is A1
N0 P N1 be A0 | N0 P N1, N0 is A0
N0 be not A0 | N0 is A0
N0 be A0 but not A1 | N0 is A0, N0 is A1
N0 be neither A0 nor A1 | N0 is A0, N0 is A1
N0 be not Ving N1 | N0 V N1
N0 do not V N1 | N0 V N1
N0 be not P N1 | N0 P N1
N0 without N1 | N0 have N1
N0 without N1 Vs N2 | N0 have N1, N0 V N2
N0 without N1 Ws P N2 | N0 have N1, N0 WP N2
he be A0 | he is A0
he be A0 and A1 | he is A0, he is A1
he Vs N1 | he V N1
he be Ving N1 | he V N1
he Ws P N1 | he WP N1
N1 is P him | N1 P him
N1 is Ving him | N1 V him
his B1 is A0 | his have B1, B1 is A0
his B1 is P N2 | his have B1, B1 P N2
"""
OPENERS = """the image shows|this photo shows|the picture depicts|the image captures a quiet scene:
in this image,|in the foreground,|in the background,|in the center of the image,|on the left,
the photograph conveys a joyful mood:|this picture captures a tender moment:|in the scene,
the scene has a peaceful atmosphere:|it is a sunny day, and|we can see that"""
TRANSITIVE = """chase follow push pull watch carry lift touch kick lick sniff paint wash hug
guard block support cover surround pass face tow climb inspect greet attack repair juggle balance
bite:biting:bitten hold:holding:held ride:riding:ridden eat:eating:eaten throw:throwing:thrown
feed:feeding:fed drag:dragging:dragged catch:catching:caught draw:drawing:drawn crush examine"""
INTRANSITIVE = """sit:sitting stand rest lean float hover dance sleep wait walk jump perch roll
crawl kneel hang grow glow spin:spinning swim:swimming run:running fly crouch sing balance graze"""
PREPOSITIONS = """on|on|on|in|in|under|behind|beside|near|above|next to|in front of|on top of|inside
beneath:under|below:under|underneath:under|atop:on top of|to the left of:at the left of|over|among
to the right of:on the right side of|on the left of:at the left of|outside|against|around|along
opposite|across from|amid|alongside|beyond|close to|toward|past|through|at|by|within"""
ADJECTIVES = """red blue green yellow purple orange pink brown black white gray golden silver teal
tall tiny huge small large round square flat narrow wide long shiny rusty wet dry dirty clean old
new empty full open closed broken smooth rough soft fluffy striped transparent wooden metallic
glossy crooked heavy dusty frozen ripe sharp bright dark thick thin muddy cracked hollow furry"""
PRONOUNS = "it it its|it it its|he him his|she her her|they them their"
NUMERALS = "two three four five six seven eight nine ten eleven twelve"


def make_captions(count: int, nouns: list[list[str]], rng: random.Random) -> list[dict[str, Any]]:
    """`count` rows in the format of the labels. `nouns` are a list of singulars and of plurals."""
    templates = [line.split("|") for line in TEMPLATES.strip().splitlines()]
    return [_Caption(nouns, rng).fill(*rng.choice(templates)) for _ in range(count)]


class _Caption:
    def __init__(self, nouns: list[list[str]], rng: random.Random) -> None:
        self.nouns, self.rng, self.text = nouns, rng, ""
        self.row: dict[str, Any] = {"entities": [], "attributes": [], "relations": []}

    def fill(self, sentence: str, facts: str) -> dict[str, Any]:
        rng = self.rng
        pronouns = dict(zip(("he", "him", "his"), self._one(PRONOUNS).split()))
        is_plural = pronouns["he"] == "they" if sentence.startswith("he ") else rng.random() < 0.25
        verb, other = (
            _forms(rng.choice(TRANSITIVE.split())),
            _forms(rng.choice(INTRANSITIVE.split())),
        )
        preposition, _, canonical = self._one(PREPOSITIONS).partition(":")
        words = {
            "P": preposition,
            "be": "are" if is_plural else "is",
            "do": "do" if is_plural else "does",
        }
        for letter, (base, third, ing, ed) in (("V", verb), ("W", other)):
            words |= {letter: base, f"{letter}s": base if is_plural else third}
            words |= {f"{letter}ing": ing, f"{letter}ed": ed}
        words |= dict(zip(("A0", "A1"), rng.sample(ADJECTIVES.split(), 2)))
        if sentence.startswith("N0") and rng.random() < 0.15:
            self._add(self._one(OPENERS))
        spans = {}
        for part in sentence.split():
            if part[0] in "NB":
                plural = is_plural if part == "N0" else "is" not in sentence and rng.random() < 0.2
                spans[part] = self._noun_phrase(plural, determiner=part[0] == "N")
            else:
                spans[part] = self._add(pronouns.get(part) or words.get(part, part))
            if part[0] in "NB" or part in pronouns:
                self.row["entities"].append({"mentions": [spans[part]]})
        canonical = canonical or preposition
        predicates = {"V": verb[0], "P": canonical, "WP": f"{other[0]} {canonical}", "have": "have"}
        for subject, predicate, end in (fact.split() for fact in facts.split(",") if fact):
            if predicate == "is":
                self._attribute(spans[subject], words[end], spans[end])
            else:
                fact = {"subject": spans[subject], "object": spans[end]}
                self.row["relations"].append(fact | {"predicate": predicates[predicate]})
        text = self.text[0].upper() + self.text[1:] + "." if rng.random() < 0.85 else self.text
        return self.row | {"caption": text}

    def _one(self, choices: str) -> str:
        return self.rng.choice(re.split(r"[|\n]", choices))

    def _add(self, words: str) -> list[int]:
        self.text += (" " if self.text and words != "," else "") + words
        return [len(self.text) - len(words), len(self.text)]

    def _attribute(self, subject: list[int], value: str, span: list[int]) -> None:
        self.row["attributes"].append({"subject": subject, "value": value, "span": span})

    def _noun_phrase(self, is_plural: bool, determiner: bool) -> list[int]:
        rng = self.rng
        noun = rng.choice(self.nouns[is_plural])
        modifiers = rng.sample(ADJECTIVES.split(), rng.choice([0, 0, 0, 0, 1, 1, 2]))
        if determiner and rng.random() < 0.35:
            self._add("the")
        elif determiner and not is_plural:
            article = "an" if [*modifiers, noun][0][0] in "aeiou" else "a"
            self._add("another" if rng.random() < 0.05 else article)
        elif determiner and rng.random() < 0.7:
            modifiers.insert(0, rng.choice(NUMERALS.split()))
        values = [(word, self._add(word)) for word in modifiers]
        span = self._add(noun)
        for value in values:
            self._attribute(span, *value)
        return span


def _forms(entry: str) -> tuple[str, str, str, str]:
    """A verb's base, third person and participles. An `entry` spells out the irregular ones."""
    base, *given = entry.split(":")
    stem = re.sub(r"(?<=[^aeo])y$", "i", base).removesuffix("e")
    third = stem + "es" if base.endswith(("h", "ss", "e")) or stem.endswith("i") else base + "s"
    regular = [base.removesuffix("e") + "ing", stem + "ed"]
    ing, ed = [*given, *regular[len(given) :]]
    return base, third, ing, ed
