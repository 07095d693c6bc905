"""Noticing a model that has learnt nothing but a trivial or inverted shape, without gold trees."""

import logging
from typing import Any

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.trivial import TrivialParser
from vgnsl_plugin.text.punctuation import body_length

logger = logging.getLogger(__name__)

_CAPTIONS = 1000
_LIMIT = 95
_ARTICLES = ("a", "an", "the")
_ARTICLE_LIMIT = 50  # what random trees give; gold trees give 0


def collapse_metrics(
    parser: Parser, corpus: Corpus, likely_cause: str, check_articles: bool = False
) -> dict[str, Any]:
    """The share of spans that the nearest trivial parser has too, and a `warning` if nearly all.

    Spans that hold a whole sentence, with or without its final punctuation, don't count.
    `check_articles` also warns if most English articles end a phrase, as in `((on a) table)`.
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
    ends = {(n, j) for n, _, j in ours}
    articles = [
        (n, place + 1) in ends
        for n, tokens in enumerate(sentences)
        for place in range(1, body_length(tokens) - 1)
        if check_articles and tokens[place].lower() in _ARTICLES
    ]
    if share >= _LIMIT:
        sign = f"{share:.1f}% of its phrases in {corpus.source} are those of the trivial parser"
        sign += f" {shape}"
    elif (misplaced := 100 * sum(articles) / max(len(articles), 1)) > _ARTICLE_LIMIT:
        sign = f"it joins {misplaced:.1f}% of the articles inside the captions of {corpus.source}"
        sign += " to the word before them, as in ((on a) table)"
    else:
        return {"trivial_agreement": share}
    logger.warning(warning := f"THE MODEL HAS COLLAPSED: {sign}. {likely_cause}")
    return {"trivial_agreement": share, "warning": warning}
