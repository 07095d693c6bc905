"""Span bonuses: a tree's probability is multiplied by exp of the sum over its spans."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

import numpy as np
from allennlp.common import Registrable
from allennlp.common.checks import ConfigurationError

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.chart_parser import ChartParser
from vgnsl_plugin.parsers.charts import indicator_charts
from vgnsl_plugin.systems.grammar.inside import MAX_BONUS, MAX_BONUS_SUM
from vgnsl_plugin.systems.grammar.overlap import count_overlaps, partner_pairs, text_pairs
from vgnsl_plugin.systems.grammar.spans import SpanTable
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import WordList, normalise
from vgnsl_plugin.training.settings import check_range

_CAPTIONS_AT_ONCE = 4096


@dataclass
class Evidence:
    """What bonuses are computed from.

    `table` has the captions without final punctuation; those not trained on have length 0.
    """

    corpus: Corpus
    table: SpanTable
    language: str = "en"
    guide: Optional[Parser] = None
    drafts: Optional[np.ndarray] = None
    """The draft grammars' mean span probabilities, once there are any."""
    lacks_partners: bool = False

    def draft_charts(self) -> np.ndarray:
        """`drafts`, (cells,). Only a revision may ask for them."""
        if self.drafts is None:
            raise ConfigurationError("'opening' and 'deletion' belong in model.drafts.revisions.")
        return self.drafts

    def opinion_of(self, parser: Parser) -> np.ndarray:
        """A parser's span probabilities, (cells,), without the final punctuation."""
        parts = []
        for first in range(0, len(self.corpus), _CAPTIONS_AT_ONCE):
            part = slice(first, first + _CAPTIONS_AT_ONCE)
            lengths = self.table.lengths[part]
            captions = list(zip(self.corpus.captions[part], lengths.tolist()))
            if isinstance(parser, ChartParser):
                bodies = [tokens[:length] for tokens, length in captions]
                parts.append(parser.span_probabilities(bodies, lengths))
                continue
            # VG-NSL learnt with the punctuation, so it parses with it.
            trees = parser.parse([tokens if length else [] for tokens, length in captions])
            spans = [
                [(start, min(end, length)) for start, end in tree.spans if start < length - 1]
                for tree, (_, length) in zip(trees, captions)
            ]
            parts.append(indicator_charts(spans, lengths))
        return np.concatenate(parts)


@dataclass
class SpanBonus(Registrable):
    """`weight` times a value for each span of the training captions. A weight of 0 turns it off."""

    weight: float

    def values(self, evidence: Evidence) -> np.ndarray:
        """The value of every span, (cells,), in the layout of `evidence.table`."""
        raise NotImplementedError


def total_bonus(bonuses: Optional[Mapping[str, SpanBonus]], evidence: Evidence) -> np.ndarray:
    """The weighted sum of the bonuses for every span, (cells,)."""
    total = evidence.table.zeros()
    for bonus in (bonuses or {}).values():
        if bonus.weight:
            total += np.float32(bonus.weight) * bonus.values(evidence)
    return total


def check_size(charts: np.ndarray, table: SpanTable, key: str) -> None:
    """Refuse bonuses that would overflow the inside pass. `key` names them in the config."""
    sizes = np.abs(charts)
    one, together = sizes.max(), table.sums_by_end(sizes).max()
    if not (one <= MAX_BONUS and together <= MAX_BONUS_SUM):
        raise ConfigurationError(
            f"{key}: a span gets a bonus of {one:g}, and those that end at one word {together:g}. "
            f"The limits are {MAX_BONUS} and {MAX_BONUS_SUM}; use smaller weights."
        )


@SpanBonus.register("overlap")
@dataclass
class Overlap(SpanBonus):
    """How many of the caption's partners have the span's words, but no longer run around them.

    Its partners are the other captions of its image. If there are fewer than `partners`, captions
    of the most similar images are added, or with `similarity` "text" the most similar captions.
    """

    partners: int = 4
    similarity: str = "images"

    def __post_init__(self) -> None:
        check_range(0, partners=self.partners)
        if self.similarity not in ("images", "text"):
            raise ConfigurationError(f"similarity is 'images' or 'text', not {self.similarity!r}")

    def values(self, evidence: Evidence) -> np.ndarray:
        corpus, table = evidence.corpus, evidence.table
        # Rare words count as themselves, and partners may be of any length.
        written = {token for tokens in corpus.captions for token in tokens}
        ids, offsets = WordList(sorted(set(map(normalise, written)))).encode(corpus.captions)
        lengths = np.fromiter(map(body_length, corpus.captions), np.int64, len(corpus))
        if self.similarity == "text":
            pairs = text_pairs(corpus.image_rows, self.partners, corpus.captions)
        else:
            take = None if corpus.features is None else corpus.features.take
            pairs = partner_pairs(corpus.image_rows, self.partners, take)
        evidence.lacks_partners = not len(pairs)
        charts = table.zeros()
        pairs = pairs[table.lengths[pairs[:, 0]] > 0]
        count_overlaps(ids, offsets, lengths, pairs, table.bases, charts)
        return charts


@SpanBonus.register("right_edge")
class RightEdge(SpanBonus):
    """1 for a span that ends the caption."""

    def values(self, evidence: Evidence) -> np.ndarray:
        return evidence.table.fill(lambda spans: spans.is_last)


@SpanBonus.register("left_edge")
class LeftEdge(SpanBonus):
    """1 for a span that starts the caption."""

    def values(self, evidence: Evidence) -> np.ndarray:
        return evidence.table.fill(lambda spans: spans.is_first)


@SpanBonus.register("guide")
class Guided(SpanBonus):
    """1 for a span in the guide's tree; for a consensus or a grammar, the span's probability."""

    def values(self, evidence: Evidence) -> np.ndarray:
        if evidence.guide is None:
            raise ConfigurationError("The 'guide' bonus needs model.guide, or a weight of 0.")
        return evidence.opinion_of(evidence.guide)
