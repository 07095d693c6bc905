"""Unlabelled bracket scores for `nlp.evaluate`."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from spacy.training import Example

from vgnsl_plugin.trees.tree import Span


def score_constituents(examples: Iterable[Example], *, key: str, **_: Any) -> dict[str, Any]:
    """Corpus precision, recall and F1 from 0 to 1, over the examples that have gold phrases.

    Phrases are compared by their characters, so the two docs may be tokenised differently. One
    that lies within a single gold token is a word, and isn't counted.
    """
    score = PRFScore()
    scored = False
    for example in examples:
        if key not in example.reference.spans:
            continue
        scored = True
        at = _offsets(example.reference)
        token_of = [i for i in range(len(at) - 1) for _ in range(at[i], at[i + 1])]
        predicted, gold = (
            {
                (start, end)
                for start, end in _phrases(doc, key)
                if start < end and (end > len(token_of) or token_of[start] != token_of[end - 1])
            }
            for doc in (example.predicted, example.reference)
        )
        score.score_set(predicted, gold)
    # `spacy evaluate` reports a fixed list of scores, and those that `--spans-key` names.
    return {
        f"{stem}_{name}": value if scored else None
        for stem in (key, f"spans_{key}")
        for name, value in score.to_dict().items()
    }


def _offsets(doc: Doc) -> list[int]:
    """The `len(doc) + 1` token boundaries, as offsets into the text without its whitespace."""
    return [0, *accumulate(len("".join(token.text.split())) for token in doc)]


def _phrases(doc: Doc, key: str) -> list[Span]:
    at = _offsets(doc)
    return [(at[span.start], at[span.end]) for span in doc.spans.get(key, ())]
