"""Noticing a model that has learnt nothing but a trivial tree shape. No gold tree is needed."""

import logging
from typing import Any

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.trivial import TrivialParser
from vgnsl_plugin.text.punctuation import body_length

logger = logging.getLogger(__name__)

_CAPTIONS = 1000
_LIMIT = 95


def collapse_metrics(parser: Parser, corpus: Corpus, likely_cause: str) -> dict[str, Any]:
    """The share of spans that the nearest trivial parser has too, and a `warning` if nearly all.

    Spans that hold a whole sentence, with or without its final punctuation, don't count.
    """
    usable = [tokens for tokens in corpus.captions if body_length(tokens) > 3]
    sentences = usable[:: len(usable) // _CAPTIONS + 1]

    def spans_of(model: Parser) -> set[tuple[int, int, int]]:
        trees = enumerate(model.parse(sentences))
        found = ((n, i, j, body_length(tree.tokens)) for n, tree in trees for i, j in tree.spans)
        return {(n, i, j) for n, i, j, body in found if i > 0 or j < body}

    if isinstance(parser, TrivialParser) or not (ours := spans_of(parser)):
        return {}
    share, shape = max(
        (100 * len(ours & spans_of(TrivialParser(shape))) / len(ours), shape)
        for shape in ("left", "right", "right_punct")
    )
    if share < _LIMIT:
        return {"trivial_agreement": share}
    warning = (
        f"THE MODEL HAS COLLAPSED: {share:.1f}% of its phrases in {corpus.source} are those of "
        f"the trivial parser {shape}. {likely_cause}"
    )
    logger.warning(warning)
    return {"trivial_agreement": share, "warning": warning}
