"""Parsers that score every span and take the best tree."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.batches import check_tokenised, to_trees
from vgnsl_plugin.parsers.charts import MAX_LENGTH, best_trees, indicator_charts
from vgnsl_plugin.parsers.constraints import (
    FORBIDDEN,
    Constraints,
    constrained_body,
    constraint_charts,
    cut_long,
    find_constraints,
    within,
)
from vgnsl_plugin.trees.decoding import attach_on_top
from vgnsl_plugin.trees.tree import Span, Tree, in_preorder

_SENTENCES_AT_ONCE = 2048


class ChartParser(Parser):
    """Minimum Bayes risk decoding: the tree whose spans have the largest sum of probabilities.

    Those are the tree's confidences. No phrase crosses a pair of brackets or quotes, or separates
    `%` from its number. A sentence of over `MAX_LENGTH` tokens is parsed in pieces, which are
    joined by right-branching phrases of confidence 0.
    """

    @abstractmethod
    def span_probabilities(
        self, sentences: Sequence[Sequence[str]], lengths: np.ndarray
    ) -> np.ndarray:
        """Each span's probability, (cells,) as in `parsers.charts`. `lengths` is (sentences,)."""

    def conditional_probabilities(
        self,
        sentences: Sequence[Sequence[str]],
        lengths: np.ndarray,
        constraints: Sequence[Constraints],
    ) -> np.ndarray:
        """`span_probabilities` given the constraints, if the model can condition on them."""
        return self.span_probabilities(sentences, lengths)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        return self.parse_constrained(sentences, None)

    def parse_constrained(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]] | None
    ) -> list[Tree]:
        check_tokenised(sentences)
        constraints = find_constraints(sentences, spans)
        fitting = [i for i, tokens in enumerate(sentences) if len(tokens) <= MAX_LENGTH]
        short = iter(
            self._parse_short([sentences[i] for i in fitting], [constraints[i] for i in fitting])
        )
        return [
            next(short) if len(tokens) <= MAX_LENGTH else self._parse_long(tokens, own)
            for tokens, own in zip(sentences, constraints)
        ]

    def _parse_short(
        self, sentences: Sequence[Sequence[str]], constraints: Sequence[Constraints]
    ) -> list[Tree]:
        trees = []
        for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
            batch = sentences[first : first + _SENTENCES_AT_ONCE]
            own = constraints[first : first + _SENTENCES_AT_ONCE]
            lengths = np.fromiter(map(len, batch), np.int64, len(batch))
            if any(own):
                charts = self.conditional_probabilities(batch, lengths, own)
                charts[constraint_charts(own, lengths, binary=True) == FORBIDDEN] = -np.inf
            else:
                charts = self.span_probabilities(batch, lengths)
            spans, scores = best_trees(charts, lengths)
            trees += to_trees(batch, spans, scores.astype(float).clip(0, 1).round(4))
        return trees

    def _parse_long(self, tokens: Sequence[str], constraints: Constraints) -> Tree:
        body = max(constrained_body(tokens, constraints), 1)
        pieces, parts = cut_long(tokens, (0, body), constraints)
        trees = self._parse_short(
            [tokens[i:j] for i, j in pieces], [within(constraints, *piece) for piece in pieces]
        )
        confidence = {(start, end): 0.0 for (_, end), starts in parts.items() for start in starts}
        for (start, _), tree in zip(pieces, trees):
            for (i, j), value in zip(tree.spans, tree.confidences or ()):
                # The whole piece is a phrase because of our cut, not by the model's choice.
                confidence[start + i, start + j] = 0.0 if j - i == len(tree.tokens) else value
        certain = [(0, body), *attach_on_top(body, len(tokens)), *(c[:2] for c in constraints)]
        confidence |= dict.fromkeys(certain, 1.0)
        spans = in_preorder(confidence)
        return Tree(tokens, spans, [confidence[span] for span in spans])


def charts_of(
    parser: Parser,
    sentences: Sequence[Sequence[str]],
    lengths: np.ndarray,
    constraints: Sequence[Constraints] | None = None,
) -> np.ndarray:
    """Any parser's span probabilities: 1 or 0 if it gives only a tree."""
    if not isinstance(parser, ChartParser):
        return indicator_charts([tree.spans for tree in parser.parse(sentences)], lengths)
    if constraints is None:
        return parser.span_probabilities(sentences, lengths)
    return parser.conditional_probabilities(sentences, lengths, constraints)
