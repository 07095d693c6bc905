"""The stored kind `syntax`: constituents, tags, lemmas and dependencies from one network."""

from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.parsers.base import Arrays, Settings, check_shapes
from vgnsl_plugin.parsers.labelled import PhraseArrays
from vgnsl_plugin.parsers.spans.decoding import find_phrase_arrays, with_joins
from vgnsl_plugin.parsers.spans.flat_trees import EVIDENCE
from vgnsl_plugin.parsers.syntax import DependencyParser, TokenArrays, Visibility
from vgnsl_plugin.systems.syntax.features import word_of
from vgnsl_plugin.systems.syntax.lexicon import apply_lemma_rules, visibility_by_ending
from vgnsl_plugin.systems.syntax.network import Network
from vgnsl_plugin.text.words import normalise
from vgnsl_plugin.trees.tree import Span

LONGEST = 128
"""A longer sentence is parsed in parts, since finding the best tree takes cubic time."""

_SETTINGS = ("words", "labels", "tags", "relations", "lemmas", "nouns", "examples")


class SyntaxParser(DependencyParser):
    """`arrays` are a `Network`'s, and the `calibration` of a `PhraseParser`. `settings` are:

    - `words`, `labels`, `tags` ("NN NOUN") and `relations` (without ROOT): what the ids stand for.
    - `lemmas`: each tag's `LemmaRules`.
    - `nouns`: the lemmas of each `Visibility`, where `visibility_by_ending` would be wrong.
    - `examples`: the number of example trees that it learnt from.
    """

    kind = "syntax"

    def __init__(self, settings: Settings, arrays: Arrays) -> None:
        check_shapes(arrays, calibration=(EVIDENCE,))
        self._settings = {name: settings[name] for name in _SETTINGS}
        sizes = [len(settings[name]) for name in ("labels", "tags", "relations")]
        if not all(sizes):
            raise ValueError("it has no labels, tags or relations")
        self.network = Network(settings["words"], arrays, *sizes)
        self.calibration, self.examples = arrays["calibration"], settings["examples"]
        self.labels = with_joins(settings["labels"])
        self.tags = [(tag, pos) for tag, pos in map(str.split, settings["tags"])]
        self.relations = [*settings["relations"], "ROOT"]
        self._joining = self.relations.index("conj")
        self._lemma_rules = [settings["lemmas"].get(tag, {}) for tag in settings["tags"]]
        self._nouns: dict[str, Visibility] = {}
        for name, lemmas in settings["nouns"].items():
            self._nouns |= dict.fromkeys(lemmas, Visibility[name])

    def phrases(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None = None
    ) -> PhraseArrays:
        scorer = self.network.score_spans
        return find_phrase_arrays(scorer, self.labels, self.calibration, sentences, spans)

    def analyse(
        self, tokens: Sequence[str], lengths: np.ndarray, states: bool = False
    ) -> TokenArrays:
        starts = lengths.cumsum() - lengths
        cuts = [
            cut
            for start, length in zip(starts[lengths > LONGEST], lengths[lengths > LONGEST])
            for cut in _cuts(tokens, start, start + length)
        ]
        bounds = np.unique(np.concatenate([starts, [*cuts, len(tokens)]]))
        found = self.network.predict(tokens, np.diff(bounds), states)
        roots = np.flatnonzero(found.head == np.arange(len(tokens)))
        found.relation[roots] = len(self.relations) - 1
        # The roots of a long sentence's later parts are conjuncts of the first.
        first_roots = roots[roots.searchsorted(starts[starts.searchsorted(roots, "right") - 1])]
        found.head[roots] = first_roots
        found.relation[roots[roots != first_roots]] = self._joining
        return found

    def lemma(self, token: str, tag: int) -> str:
        if self.tags[tag][1] == "PROPN":
            return token
        return apply_lemma_rules(normalise(token), self._lemma_rules[tag])

    def visibility(self, lemma: str) -> Visibility:
        noun = lemma.lower()
        last = noun.rpartition("-")[2]
        return self._nouns.get(noun, self._nouns.get(last, visibility_by_ending(last)))

    def knows(self, token: str) -> bool:
        return word_of(token) in self.network.codes.ids

    def to_state(self) -> tuple[Settings, Arrays]:
        return self._settings, self.network.arrays | {"calibration": self.calibration}

    @classmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> "SyntaxParser":
        return cls(settings, arrays)


def _cuts(tokens: Sequence[str], start: int, end: int) -> list[int]:
    """Where to cut a sentence into parts of at most `LONGEST` tokens; after commas if possible."""
    cuts = []
    while end - start > LONGEST:
        late = range(start + LONGEST, start + LONGEST // 4, -1)
        cuts.append(start := next((at for at in late if tokens[at - 1] in ",;"), late[0]))
    return cuts
