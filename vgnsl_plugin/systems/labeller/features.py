"""What a frozen grammar knows about each span and word, as features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.products import Linear
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.charts import cell, chart_offsets
from vgnsl_plugin.parsers.spans.flat_trees import span_places
from vgnsl_plugin.systems.consensus import ConsensusParser
from vgnsl_plugin.systems.grammar.parser import GrammarParser

_WIDTHS = 9
# A larger feature is penalised less. Stored weights depend on these.
_OF_SPAN, _OF_WIDTH, _IN_CONTEXT, _OF_WORD = map(np.float32, (2, 0.5, 0.7, 1.4))


class Features(NamedTuple):
    """The inputs of the linear labeller, for a batch of sentences."""

    spans: np.ndarray  # Shape: (cells, span features)
    words: np.ndarray  # Shape: (tokens, word features)


def grammars_in(parser: Parser) -> list[GrammarParser]:
    """The parser itself if it is a grammar, or the grammars of a consensus."""
    if isinstance(parser, ConsensusParser):
        return [grammar for member in parser.members for grammar in grammars_in(member)]
    return [parser] if isinstance(parser, GrammarParser) else []


def chart_features(
    grammars: Sequence[GrammarParser], sentences: Sequence[Sequence[str]], lengths: np.ndarray
) -> Features:
    """The grammars' features side by side, and each span's width, one-hot up to 9."""
    spans, words = zip(*(_features(grammar, sentences, lengths) for grammar in grammars))
    widths = np.diff(span_places(lengths))[:, 0].clip(max=_WIDTHS)
    one_hot = np.eye(_WIDTHS, dtype=np.float32)[widths - 1] * _OF_WIDTH
    return Features(np.hstack([*spans, one_hot]), np.hstack(words))


def word_roles(grammar: GrammarParser, ids: np.ndarray) -> np.ndarray:
    """Shape: (words, 2N). The root of each word's share as each symbol's left and right child."""
    maps = grammar.inside_outside.word_maps[ids]
    return np.sqrt(maps / maps.sum(axis=1, keepdims=True))


def _features(
    grammar: GrammarParser, sentences: Sequence[Sequence[str]], lengths: np.ndarray
) -> Features:
    """A span has its posterior over the N nonterminals, and its marginal in three forms.

    A word has its posterior over its 2N roles, and `word_roles`. Posteriors are square roots.
    """
    ids, starts = grammar.lexicon.encode(sentences)
    offsets, tables = chart_offsets(lengths), grammar.inside_outside
    passes = tables(ids, starts[:-1], lengths, offsets, keep=True)
    ends = np.arange(1, len(ids) + 1) - np.repeat(starts[:-1], lengths)
    words = np.repeat(offsets[:-1], lengths) + cell(ends - 1, ends)
    passes.d_maps[offsets[:-1][lengths == 1]] = 0  # the passes skip a lone word

    size, tops = len(tables.root), (offsets[1:] - lengths)[lengths > 1]
    posteriors = Linear(tables.rules.T)(passes.d_maps)[:, :size] * passes.insides
    roots = passes.insides[tops] * tables.root
    posteriors[tops] = roots / roots.sum(axis=1, keepdims=True)
    marginals = passes.marginals[:, None]
    marginals[words] = 1
    spans = np.sqrt(posteriors), marginals, np.sqrt(marginals), np.log(marginals + 1e-6) / 10
    in_context = np.sqrt(passes.d_maps[words] * tables.word_maps[ids])
    roles = _IN_CONTEXT * in_context, _OF_WORD * word_roles(grammar, ids)
    return Features(_OF_SPAN * np.hstack(spans), np.hstack(roles))
