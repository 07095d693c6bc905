"""Parsers of flat, labelled trees, whose phrases come as arrays."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.trees.tree import Span, Tree

POSSESSIVES = frozenset(["'s", "’s", "'S", "’S", "'", "’"])


class PhraseArrays(NamedTuple):
    """The phrases of a batch, sentence by sentence in pre-order. Each has shape (phrases,)."""

    sentence: np.ndarray
    start: np.ndarray
    end: np.ndarray
    label: np.ndarray
    """An index into the parser's `labels`."""
    confidence: np.ndarray
    """The probability that both the span and its label are right."""
    innermost: np.ndarray
    """Whether no phrase inside has the same label. A possessor doesn't count as an NP."""


class LabelledParser(Parser):
    """Gives each phrase one label, and finds one-word phrases too."""

    labels: tuple[str, ...]

    @abstractmethod
    def phrases(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None = None
    ) -> PhraseArrays:
        """The phrases of `parse` as arrays, which is faster. Any `spans` must be phrases."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        return self.parse_constrained(sentences, None)

    def parse_constrained(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None
    ) -> list[Tree]:
        return to_labelled_trees(sentences, self.phrases(sentences, spans), self.labels)


def to_labelled_trees(
    sentences: Sequence[Sequence[str]], phrases: PhraseArrays, labels: Sequence[str]
) -> list[Tree]:
    """A `Tree` for each sentence; `phrases.label` indexes `labels`."""
    names = np.array(labels, object)[phrases.label]
    nodes = list(zip(names.tolist(), phrases.start.tolist(), phrases.end.tolist()))
    rounded = phrases.confidence.astype(float).round(4)
    wide = phrases.end - phrases.start > 1
    spans = list(zip(phrases.start[wide].tolist(), phrases.end[wide].tolist()))
    of_nodes, of_spans = rounded.tolist(), rounded[wide].tolist()
    edges = np.searchsorted(phrases.sentence, np.arange(len(sentences) + 1))
    a, b = edges.tolist(), np.append(0, wide.cumsum())[edges].tolist()
    return [
        Tree(tokens, spans[k:m], of_spans[k:m], nodes[i:j], None, of_nodes[i:j])
        for tokens, i, j, k, m in zip(sentences, a, a[1:], b, b[1:])
    ]


def innermost_nouns(nouns: Sequence[tuple[int, int, int, str]]) -> list[bool]:
    """Which NPs hold no other NP, when possessors and all within them are left out.

    `nouns` are in pre-order, each with its sentence, start, end and last token.

    >>> innermost_nouns([(0, 0, 4, "lap"), (0, 0, 3, "'s")])  # (NP (NP a girl 's) lap)
    [True, False]
    """
    result, outer, skip_until = [False] * len(nouns), None, (-1, 0)
    for row, (sentence, start, end, last) in enumerate(nouns):
        if (sentence, end) <= skip_until:
            continue
        if outer is not None and nouns[outer][0] == sentence and start < nouns[outer][2]:
            if last in POSSESSIVES and end < nouns[outer][2]:
                skip_until = sentence, end
                continue
            result[outer] = False
        result[row], outer = True, row
    return result
