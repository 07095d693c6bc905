"""How far two estimates of word concreteness agree (section 4.6 of the paper)."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vgnsl_plugin.text.punctuation import is_punctuation
from vgnsl_plugin.text.words import normalise


def frequent_words(sentences: Iterable[Sequence[str]], count: int = 100) -> list[str]:
    """The most frequent words, normalised, without punctuation."""
    words = Counter(normalise(token) for tokens in sentences for token in tokens)
    return [word for word, _ in words.most_common() if not is_punctuation(word)][:count]


def pearson(first: Sequence[float | None], second: Sequence[float | None]) -> float | None:
    """Pearson's r over the places where both have a value; None if it is undefined there."""
    pairs = np.array([pair for pair in zip(first, second, strict=True) if None not in pair])
    if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
        return None
    return float(np.corrcoef(pairs.T)[0, 1])
