"""Word vectors that learnt which captions describe the same photo."""

import re
import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from vgnsl_plugin.grading.stored import FOLDER, read_stored
from vgnsl_plugin.grading.wordnet import bundled_wordnet

WORD = re.compile(r"[^\W_]+")


class WordVectors:
    """The vectors in the `folder`'s vectors.json.xz and vectors.safetensors."""

    def __init__(self, folder: Path = FOLDER) -> None:
        stored = read_stored(folder / "vectors.json.xz")
        arrays = safetensors.numpy.load_file(folder / "vectors.safetensors")
        self._table = arrays["codes"] * arrays["scales"].astype(np.float32)[:, None]
        self._rows = {word: row for row, word in enumerate(stored["words"])}
        self.width = self._table.shape[1]
        self._unknown_scale = stored["unknown_length"] / self.width**0.5
        self.checksum = f"{zlib.crc32(arrays['codes'].tobytes()):08x}"
        self.of_word = lru_cache(1 << 16)(self._of_word)

    def sum(self, text: str) -> np.ndarray:
        """The sum of the vectors of the words of a lower-case `text`. Shape: (width,)."""
        return sum(map(self.of_word, WORD.findall(text)), np.zeros(self.width, np.float32))

    def _of_word(self, word: str) -> np.ndarray:
        """An unknown word takes its lemma's vector, or a direction that matches only itself."""
        if word in self._rows:
            return self._table[self._rows[word]]
        forms = (bundled_wordnet().lemmas(word, part) for part in ("noun", "verb", "adj"))
        if known := [lemma for lemmas in forms for lemma in lemmas if lemma in self._rows]:
            return self._table[self._rows[known[0]]]
        draw = np.random.RandomState(zlib.crc32(word.encode()))  # NumPy never changes this stream
        return np.float32(self._unknown_scale) * draw.randn(self.width).astype(np.float32)


bundled_vectors = cache(WordVectors)
