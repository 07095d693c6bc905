"""Changes to a training corpus that show what a result depends on."""

from dataclasses import replace

import numpy as np
from allennlp.common.checks import ConfigurationError

from vgnsl_plugin.corpora.corpus import Corpus


def with_text_features(corpus: Corpus) -> Corpus:
    """Each caption becomes an image of its own, whose features are its TF-IDF vector."""
    from vgnsl_plugin.corpora.text_vectors import text_features

    features = text_features(corpus.captions)
    return replace(corpus, features=features, image_rows=np.arange(len(corpus)))


def with_full_stops(corpus: Corpus, share: float, generator: np.random.Generator) -> Corpus:
    """Append "." to random captions that lack it, until at least `share` of all end in one."""
    if not 0 <= share <= 1:
        raise ConfigurationError(f"full_stop_share must be in [0, 1], not {share}")
    captions = list(corpus.captions)
    lacking = [index for index, tokens in enumerate(captions) if tokens and tokens[-1] != "."]
    surplus = max(0, len(lacking) - round((1 - share) * len(captions)))
    for index in generator.permutation(lacking)[:surplus].tolist():
        captions[index] = [*captions[index], "."]
    return replace(corpus, captions=captions, trees=None)
