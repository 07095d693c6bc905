"""From our words, in which `snow-covered` is one, to spaCy's tokens, in which it is three."""

import re
from collections.abc import Sequence

import numpy as np

_HYPHEN = re.compile(r"((?<=\w)-(?=[^\W\d])|(?<=\d)-(?=\d))")


def split_compounds(words: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The tokens, and the index of each word's first token, of shape (words + 1,).

    >>> split_compounds(["a", "snow-covered", "F-16"])
    (['a', 'snow', '-', 'covered', 'F-16'], array([0, 1, 4, 5]))
    """
    tokens: list[str] = []
    counts, done = np.ones(len(words) + 1, np.int64), 0
    for at in [at for at, word in enumerate(words) if "-" in word]:
        parts = _HYPHEN.split(words[at])
        tokens += [*words[done:at], *parts]
        counts[at + 1], done = len(parts), at + 1
    tokens += words[done:]
    return tokens, counts.cumsum() - 1
