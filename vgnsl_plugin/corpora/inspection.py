"""What is worth knowing about a corpus before a long run."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.text.words import normalise


def word_counts(corpus: Corpus) -> Counter[str]:
    """How often each word occurs, in the form that a vocabulary holds."""
    counts: Counter[str] = Counter()
    for token, count in Counter(chain.from_iterable(corpus.captions)).items():
        counts[normalise(token)] += count
    return counts


def describe_text(corpus: Corpus, knows: Callable[[str], bool]) -> dict[str, Any]:
    """The figures of `vgnsl check`. `knows` tells the words of the vocabulary."""
    lengths = np.array(list(map(len, corpus.captions)))
    each = np.unique(corpus.image_rows, return_counts=True)[1]
    counts = word_counts(corpus)
    unknown = Counter({word: count for word, count in counts.items() if not knows(word)})
    return {
        "captions": len(corpus),
        "empty_captions": int((lengths == 0).sum()),
        "one_word_captions": int((lengths == 1).sum()),
        "images": len(each),
        "captions_per_image": {"min": int(each.min()), "max": int(each.max())},
        "length": {
            "mean": float(lengths.mean()),
            "median": float(np.median(lengths)),
            "max": int(lengths.max()),
        },
        "tokens": int(lengths.sum()),
        "distinct_words": len(counts),
        "unknown_percent": 100 * unknown.total() / max(counts.total(), 1),
        "commonest_unknown": [word for word, _ in unknown.most_common(5)],
        "feature_width": None if corpus.features is None else corpus.features.width,
        "trees": sum(bool(tree.tokens) for tree in corpus.trees or []),
    }


def feature_digests(file: CaptionFile, corpus: Corpus) -> dict[str, bytes]:
    """Each image, by name or else by row, with a digest of its features."""
    if corpus.features is None:
        return {}
    rows = {
        caption.image or f"row {row}": row
        for caption, row in zip(file.captions, corpus.image_rows.tolist())
    }
    take = corpus.features.take
    return {name: digest(take(np.array([row])).tobytes()) for name, row in rows.items()}


def duplicates(digests: Iterable[tuple[str, bytes]]) -> list[list[str]]:
    """The groups of images that are the same."""
    groups = defaultdict(list)
    for name, digest in digests:
        groups[digest].append(name)
    return [group for group in groups.values() if len(group) > 1]


def digest(data: bytes) -> bytes:
    """A fingerprint by which to find identical images."""
    return hashlib.sha1(data, usedforsecurity=False).digest()
