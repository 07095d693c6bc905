"""WordNet 3.0's nouns, read from its database files."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Synset(NamedTuple):
    """`category` is the lexicographer's class, such as 6 for artifacts."""

    category: int
    words: list[str]
    hypernyms: list[str]
    is_instance: bool


class Nouns:
    """`senses` maps a lower-case noun to its synsets' ids, the commonest first.

    `counts` and `verb_counts` say how often a word occurs in WordNet's tagged texts.
    """

    def __init__(self, folder: Path) -> None:
        def rows(name: str) -> list[list[str]]:
            lines = (folder / name).read_text("utf-8").splitlines()
            return [line.partition("|")[0].split() for line in lines if line[0] != " "]

        self.synsets = {}
        for row in rows("data.noun"):
            words = [word.replace("_", " ") for word in row[4 : 4 + 2 * int(row[3], 16) : 2]]
            above = [row[at + 1] for at, mark in enumerate(row) if mark in ("@", "@i")]
            self.synsets[row[0]] = Synset(int(row[1]), words, above, "@i" in row)
        self.senses = {r[0].replace("_", " "): r[-int(r[2]) :] for r in rows("index.noun")}
        self.adjectives = {row[0] for row in rows("index.adj")}
        self.irregular = {row[0]: row[1:] for row in rows("noun.exc")}
        self.counts: Counter[str] = Counter()
        self.verb_counts: Counter[str] = Counter()
        for key, _, count in rows("cntlist.rev"):
            word, _, part = key.partition("%")
            if part[0] in "12":
                (self.counts if part[0] == "1" else self.verb_counts)[word] += int(count)

    def common_senses(self, noun: str) -> list[str]:
        """Those senses in which the noun is written in lower case."""
        return [sense for sense in self.senses.get(noun, []) if noun in self.synsets[sense].words]

    def ancestors(self, sense: str) -> set[str]:
        """The sense, and all that it is a kind or an instance of."""
        return {sense}.union(*map(self.ancestors, self.synsets[sense].hypernyms))
