"""WordNet's synonyms and dictionary forms."""

from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

from vgnsl_plugin.grading.stored import FOLDER, read_stored

Senses = frozenset[int | str]


class WordNet:
    """The synsets and inflections in the `folder`'s wordnet.json.xz."""

    def __init__(self, folder: Path = FOLDER) -> None:
        self._parts = read_stored(folder / "wordnet.json.xz")["parts_of_speech"]
        self._synsets: dict[str, dict[str, list[int]]] = {}
        number = 0
        for name, part in self._parts.items():
            index = self._synsets[name] = defaultdict(list)
            for synset in part.pop("synsets"):
                number += 1
                for word in synset.split(","):
                    index[word].append(number)
        self.senses = lru_cache(1 << 16)(self._senses)

    def lemmas(self, word: str, part_of_speech: str) -> list[str]:
        """The dictionary forms that a lower-case `word` can have as a noun, verb, adj or adv.

        >>> bundled_wordnet().lemmas("leaves", "noun")
        ['leaf', 'leave']
        """
        part = self._parts[part_of_speech]
        bases = part["exceptions"].get(word) or [
            word.removesuffix(old) + new for old, new in part["endings"] if word.endswith(old)
        ]
        known = self._synsets[part_of_speech]
        return [form for form in dict.fromkeys([word, *bases]) if form in known]

    def _senses(self, word: str) -> Senses:
        """The word itself and its lemmas' synsets. Two words match if they share one of these."""
        found: list[int | str] = [word]
        for name, index in self._synsets.items():
            found += [synset for lemma in self.lemmas(word, name) for synset in index[lemma]]
        return frozenset(found)


bundled_wordnet = cache(WordNet)
