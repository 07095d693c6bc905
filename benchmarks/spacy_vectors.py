"""Write a spaCy model's word vectors for the words of some captions, in fastText's text format.

It also prints how long the vectors are, and how long the part that they all share is.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from spacy.strings import StringStore
from spacy.vectors import Vectors

from vgnsl_plugin.files import stream_lines
from vgnsl_plugin.text.words import normalise


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", type=Path, help="the model's folder, which has vocab/")
    options.add_argument("captions", help="tokenised, one a line")
    options.add_argument("output", type=Path, help="a folder for the four files")
    given = options.parse_args()
    table = Vectors(strings=StringStore()).from_disk(given.model / "vocab", exclude=["strings"])
    counts = Counter(normalise(t) for line in stream_lines(given.captions) for t in line.split())
    words = [word for word, count in counts.items() if count >= 4 and table.find(key=word) >= 0]
    vectors = table.data[table.find(keys=words)]
    centred = vectors - vectors.mean(axis=0)
    files = {"plain": vectors, "centred": centred, "shrunk": 0.3 * vectors, "both": 0.3 * centred}
    given.output.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        lines = [" ".join([word, *map("{:.5f}".format, row)]) for word, row in zip(words, rows)]
        (given.output / f"{name}.vec").write_text("\n".join(lines) + "\n", encoding="utf-8")
        length, shared = np.median(np.linalg.norm(rows, axis=1)), np.linalg.norm(rows.mean(axis=0))
        print(f"{name}: {len(words)} words, median length {length:.1f}, their mean's {shared:.1f}")


if __name__ == "__main__":
    main()
