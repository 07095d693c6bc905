"""Synthetic captions with their graphs, for grammar and nouns that the other examples seldom have.

A template is a sentence, then its facts. In both, N0 to N2 are noun phrases, A0 and A1 adjectives,
C a comparative, V a verb with an object, W one without, and P and Q prepositions. B1 is a noun
phrase without a determiner, and J a job. `he` and `his` stand for N0.
"""

import random
import re
from typing import Any

TEMPLATES = """
N0 Vs N1 | N0 V N1
N0 be Ving N1 | N0 V N1
N0 Ws P N1 | N0 W_P N1
N0 Ws P N1 | N0 W_P N1
N0 be Wing P N1 | N0 W_P N1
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
N0 and N1 W P N2 | N0 W_P N2, N1 W_P N2
N0 and N1 are A0 | N0 is A0, N1 is A0
N0 Vs N1 and N2 | N0 V N1, N0 V N2
N0 Ws P N1 and Vs N2 | N0 W_P N1, N0 V N2
N0 that Vs N1 Ws P N2 | N0 V N1, N0 W_P N2
N0 Vs N1 that Ws P N2 | N0 V N1, N1 W_P N2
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
N0 without N1 Ws P N2 | N0 have N1, N0 W_P N2
N0 and N1 V each other | N0 V N1, N1 V N0
N0 and N1 are Ving each other | N0 V N1, N1 V N0
N0 and N1 W P each other | N0 W_P N1
N0 and N1 P N2 | N0 P N2, N1 P N2
N0 Ving N1 Vs N2 | N0 V N1, N0 V N2
N0 Ws P N1 , Ving N2 | N0 W_P N1, N0 V N2
N0 P N1 Vs N2 | N0 P N1, N0 V N2
N0 with N1 Vs N2 | N0 with N1, N0 V N2
N0 be P N1 and Q N2 | N0 P N1, N0 Q N2
N0 be between N1 and N2 | N0 between N1, N0 between N2
N0 Vs N1 with N2 | N0 V N1, N0 V_with N2
N0 Gs N1 to N2 | N0 G N1, N0 G_to N2
N0 Gs N1 N2 | N0 G N2, N0 G_to N1
N0 Vs his B1 | N0 V B1, his have B1
N0 Ws P his B1 | N0 W_P B1, his have B1
N0 be Ling for N1 | N0 L_for N1
N0 be C than N1 | N0 C_than N1
N0 C than N1 | N0 C_than N1
N0 Ss A0 | N0 is A0
N0 be J | N0 is J
N0 Ws | N0 is Ws
N0 be Wing | N0 is Wing
N0 Ws P N1 whose B2 is A0 | N0 W_P N1, N1 have B2, B2 is A0
N0 that be not A0 Ws P N1 | N0 is A0, N0 W_P N1
he be A0 | he is A0
he be A0 and A1 | he is A0, he is A1
he Vs N1 | he V N1
he be Ving N1 | he V N1
he Ws P N1 | he W_P N1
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
COMPARATIVES = """bigger smaller larger taller shorter longer wider darker lighter brighter older
higher lower thinner thicker heavier"""
JOBS = "doctor nurse chef pilot farmer soldier teacher dancer student tourist toy statue puppy"
JOINS = ", and|, and|, but|while|, while|and|;|as"
KEYWORDS = """highly detailed|digital art|oil painting|8k|4k|trending on artstation|sharp focus
concept art|octane render|cinematic lighting|by Claude Monet|art by Alphonse Mucha|watercolor
in the style of Van Gogh|photorealistic|unreal engine|masterpiece|depth of field|bokeh|35mm"""
PRONOUNS = "it it its|it it its|he him his|she her her|they them their"
NUMERALS = "two three four five six seven eight nine ten eleven twelve"

# Mentions with the same number are one entity. Each capital is a word from `STORY_WORDS`.
STORIES = """A M:1 holds a N:2 . A F:3 holds a N:4 .
A F:1 carries her:1 N:2 . A M:3 carries his:3 N:4 .
A M:1 with a N:2 and a F:3 with a N:4
A F:1 has a C N:2 , and a M:3 has a D N:4 . The C N:2 is old .
The L N:1 and the R N:2
The L N:1 is bigger than the R N:2 .
The M:1 on the left looks at the M:2 on the right .
A C N:1 lies beside a D N:2 . The D N:2 is new .
A N:1 lies on a K:2 . A N:3 lies under a M:4 .
A N:1 lies on a K:2 . The N:1 is C , and the K:2 is D .
A N:1 lies on a K:2 . It:1 is C . The N:1 is old .
A M:1 holds a N:2 . It:2 is C . He:1 is smiling .
A M:1 gives a F:2 a N:3 . She:2 holds it:3 .
A M:1 and a F:2 carry a N:3 . They:1:2 are tired ."""
STORY_WORDS = {"M": "man boy farmer waiter", "F": "woman girl lady queen", "C": "red blue black"}
STORY_WORDS |= {"D": "green white yellow", "N": "bag cup book hat box ball kite bottle"}
STORY_WORDS |= {"K": "table bench shelf", "L": "left leftmost top front upper"}
STORY_WORDS |= {"R": "right rightmost bottom rear lower"}


def make_stories(count: int, rng: random.Random) -> list[dict[str, Any]]:
    """`count` rows with a `caption` and its `entities`, which teach when two mentions are one."""
    rows = []
    for story in rng.choices(STORIES.splitlines(), k=count):
        words = {letter: rng.choice(own.split()) for letter, own in STORY_WORDS.items()}
        text, entities = "", dict[str, list[list[int]]]()
        for word, *numbers in (part.split(":") for part in story.split()):
            word = words.get(word, word)
            text += " " * (bool(text) and word.isalpha()) + word
            for number in numbers:
                entities.setdefault(number, []).append([len(text) - len(word), len(text)])
        rows.append({"caption": text, "entities": [{"mentions": m} for m in entities.values()]})
    return rows


def make_captions(count: int, nouns: list[list[str]], rng: random.Random) -> list[dict[str, Any]]:
    """`count` rows in the format of the labels. `nouns` are a list of singulars and of plurals."""
    templates = [line.split("|") for line in TEMPLATES.strip().splitlines()]
    return [_Caption(nouns, rng).write(templates) for _ in range(count)]


class _Caption:
    def __init__(self, nouns: list[list[str]], rng: random.Random) -> None:
        self.nouns, self.rng, self.text = nouns, rng, ""
        self.row: dict[str, Any] = {"entities": [], "attributes": [], "relations": []}

    def write(self, templates: list[list[str]]) -> dict[str, Any]:
        """One clause, two clauses, or a prompt that ends in keywords."""
        rng, kind = self.rng, self.rng.random()
        clauses = [own for own in templates if re.search(r" (be|are|is|[A-Z]s) ", own[0])]
        if rng.random() < 0.12:
            self._add(self._one(OPENERS))
        self._fill(*rng.choice(clauses if kind < 0.2 else templates))
        if kind < 0.2:
            self._add(self._one(JOINS))
            self._fill(*rng.choice(clauses))
        if kind > 0.93:
            for _ in range(rng.randint(1, 4)):
                self._add(f", {self._one(KEYWORDS)}")
        elif rng.random() < 0.85:
            self.text = self.text[0].upper() + self.text[1:] + "."
        return self.row | {"caption": self.text}

    def _fill(self, sentence: str, facts: str) -> None:
        rng = self.rng
        pronouns = dict(zip(("he", "him", "his"), self._one(PRONOUNS).split()))
        is_plural = pronouns["he"] == "they" if sentence.startswith("he ") else rng.random() < 0.25
        second, _, second_canonical = self._one(PREPOSITIONS).partition(":")
        preposition, _, canonical = self._one(PREPOSITIONS).partition(":")
        words = {
            "P": preposition,
            "be": "are" if is_plural else "is",
            "do": "do" if is_plural else "does",
        }
        verbs = {"G": "give hand offer show bring pass toss", "L": "look search wait reach"}
        verbs = {"V": TRANSITIVE, "W": INTRANSITIVE, "S": "look seem appear turn remain"} | verbs
        for letter, choices in verbs.items():
            base, third, ing, ed = _forms(rng.choice(choices.split()))
            words |= {letter: base, f"{letter}s": base if is_plural else third}
            words |= {f"{letter}ing": ing, f"{letter}ed": ed}
        words |= dict(zip(("A0", "A1"), rng.sample(ADJECTIVES.split(), 2)))
        words |= {"Q": second, "C": rng.choice(COMPARATIVES.split()), "J": rng.choice(JOBS.split())}
        spans = {}
        for part in sentence.split():
            if part[0] in "NB":
                plural = is_plural if part == "N0" else "is" not in sentence and rng.random() < 0.2
                spans[part] = self._noun_phrase(plural, determiner=part[0] == "N")
            else:
                if part == "J":
                    self._add("a")
                spans[part] = self._add(pronouns.get(part) or words.get(part, part))
            if part[0] in "NB" or part in pronouns:
                self.row["entities"].append({"mentions": [spans[part]]})
        words |= {"P": canonical or preposition, "Q": second_canonical or second}
        for subject, predicate, end in (fact.split() for fact in facts.split(",") if fact):
            if predicate == "is":
                self._attribute(spans[subject], words[end], spans[end])
            else:
                fact = {"subject": spans[subject], "object": spans[end]}
                parts = (words.get(part, part) for part in predicate.split("_"))
                self.row["relations"].append(fact | {"predicate": " ".join(parts)})

    def _one(self, choices: str) -> str:
        return self.rng.choice(re.split(r"[|\n]", choices))

    def _add(self, words: str) -> list[int]:
        self.text += (" " if self.text and words[0] not in ",;" else "") + words
        return [len(self.text) - len(words), len(self.text)]

    def _attribute(self, subject: list[int], value: str, span: list[int]) -> None:
        self.row["attributes"].append({"subject": subject, "value": value, "span": span})

    def _noun_phrase(self, is_plural: bool, determiner: bool) -> list[int]:
        rng = self.rng
        noun = rng.choice(self.nouns[is_plural])
        modifiers = rng.sample(ADJECTIVES.split(), rng.choice([0, 0, 0, 0, 1, 1, 2]))
        if determiner and rng.random() < 0.37:
            self._add("no" if rng.random() < 0.07 else "the")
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
