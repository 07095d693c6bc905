"""The concreteness of words (section 4.6), which is computed once training has ended."""

import numpy as np
import torch

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.systems.vgnsl.grounding import mean_concreteness, unit
from vgnsl_plugin.systems.vgnsl.parser import VgnslParser
from vgnsl_plugin.text.words import FIRST_WORD

_IMAGES_AT_ONCE = 256


def sample_negatives(parser: VgnslParser, corpus: Corpus, size: int) -> tuple[np.ndarray, ...]:
    """The unit vectors of `size` random images, and of as many words and phrases."""
    assert corpus.features is not None
    generator = np.random.default_rng(0)
    usable = np.flatnonzero([len(tokens) > 0 for tokens in corpus.captions])
    sample = corpus.subset(generator.choice(usable, size, replace=len(usable) < size))
    images = parser.grounding.encode(corpus.features.take(sample.image_rows))
    _, texts = parser.constituent_vectors(sample.captions)
    return images, generator.choice(texts, size, replace=False)


def word_concreteness(parser: VgnslParser, corpus: Corpus) -> np.ndarray:
    """By word id, the mean of equation 1 over the images that the word occurs with, or NaN."""
    assert corpus.features is not None
    grounding, size = parser.grounding, parser.words.size
    ids, offsets = parser.words.encode(corpus.captions)
    rows, image_of = np.unique(corpus.image_rows, return_inverse=True)
    pairs = np.unique(np.repeat(image_of, np.diff(offsets)) * size + ids)
    pair_images, pair_words = np.divmod(pairs, size)
    words = unit(parser.arrays["embedding"][:size])
    rival_images = words @ parser.arrays["negative_images"].T
    totals = np.zeros(size)
    for start in range(0, len(rows), _IMAGES_AT_ONCE):
        images = grounding.encode(corpus.features.take(rows[start : start + _IMAGES_AT_ONCE]))
        part = slice(*np.searchsorted(pair_images, [start, start + _IMAGES_AT_ONCE]))
        word, image = pair_words[part], pair_images[part] - start
        similarity = torch.from_numpy(np.einsum("pd,pd->p", words[word], images[image]))
        rivals = rival_images[word], (images @ parser.arrays["negative_phrases"].T)[image]
        values = mean_concreteness(similarity, tuple(map(torch.tensor, rivals)), grounding.margin)
        totals += np.bincount(word, values.numpy(), size)
    counts = np.bincount(pair_words, minlength=size)
    counts[:FIRST_WORD] = 0
    return np.divide(totals, counts, out=np.full(size, np.nan), where=counts > 0)
