"""A word list that sorts unknown words into classes by their endings."""

from collections import Counter
from collections.abc import Iterable, Sequence

from vgnsl_plugin.text.words import UNKNOWN, WordList

LONGEST_ENDING = 3
SHAPES = WITH_DIGIT, CAPITALISED = "<D>", "<A>"
"""Classes of unknown words by their shape. They are stored among the endings."""


class Lexicon(WordList):
    """Ids from `size` on stand for the unknown words with each of `endings`."""

    def __init__(self, words: Sequence[str], endings: Sequence[str]) -> None:
        super().__init__(words)
        self.endings = list(endings)
        self._classes = {ending: index for index, ending in enumerate(endings, self.size)}

    def class_of(self, word: str) -> int:
        """The id that a normalised word would have if it were unknown."""
        for size in range(min(LONGEST_ENDING, len(word) - 2), 0, -1):
            if word[-size:] in self._classes:
                return self._classes[word[-size:]]
        return UNKNOWN

    def __missing__(self, token: str) -> int:
        index = super().__missing__(token)
        if index == UNKNOWN or index >= self.size:
            capital = CAPITALISED if token[:1].isupper() else ""
            shape = WITH_DIGIT if any(map(str.isdigit, token)) else capital
            self[token] = index = self._classes.get(shape, index)
        return index

    def id_of(self, word: str) -> int:
        return self._ids.get(word) or self.class_of(word)


def common_endings(rare_words: Iterable[str], limit: int) -> list[str]:
    """At most `limit` endings, longest first, each of at least 1 / `limit` of the rare words."""
    remaining, endings = sorted(rare_words), []
    needed = max(10, len(remaining) / limit) if limit else len(remaining) + 1
    for size in range(LONGEST_ENDING, 0, -1):
        counts = Counter(word[-size:] for word in remaining if len(word) > size + 1)
        common = {ending for ending, count in counts.items() if count >= needed}
        endings += sorted(common)
        remaining = [w for w in remaining if len(w) <= size + 1 or w[-size:] not in common]
    return endings
