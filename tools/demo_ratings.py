"""Synthetic concreteness ratings and word vectors for the demo corpus."""

import random
import zlib
from pathlib import Path

from vgnsl_plugin.files import PathLike, read_text
from vgnsl_plugin.trees.tree_files import read_trees

_BY_TAG = {"NN": 4.5, "JJ": 3.3, "VB": 2.9}
_FUNCTION_WORD = 1.3
_VECTOR_WIDTH = 300


def write_demo_ratings(folder: PathLike) -> None:
    """Add two rating files and a vector file to a folder that holds the demo corpus.

    A rating is made up from the word's part of speech. The MRC-style file leaves out every third
    word, for Turney's method to estimate. A vector is half its part of speech's and half noise.
    """
    target = Path(folder)
    trees = read_trees(target / "dev_trees.txt")
    # Only the dev captions have tags. The few words that they lack are forms of verbs.
    tags = dict.fromkeys(read_text(target / "train_caps.txt").split(), "VB")
    tags |= {word: tag for tree in trees for word, tag in zip(tree.tokens, tree.tags or ())}
    full, partial = ["Word\tConc.M"], ["WORD,CONC"]
    vectors = [f"{len(tags)} {_VECTOR_WIDTH}"]
    for index, (word, tag) in enumerate(sorted(tags.items())):
        typical = _FUNCTION_WORD if word in ("is", "are") else _BY_TAG.get(tag[:2], _FUNCTION_WORD)
        rating = typical + zlib.crc32(word.encode()) % 50 / 100
        full.append(f"{word}\t{rating:.2f}")
        partial.append(f"{word}," if index % 3 == 2 else f"{word},{rating + 1:.2f}")
        values = _noise(tag)[: _VECTOR_WIDTH // 2] + _noise(word)[_VECTOR_WIDTH // 2 :]
        vectors.append(" ".join([word, *values]))
    for name, lines in (("brysbaert.tsv", full), ("mrc.csv", partial), ("vectors.txt", vectors)):
        (target / f"synthetic_{name}").write_bytes("".join(f"{line}\n" for line in lines).encode())


def _noise(seed: str) -> list[str]:
    draw = random.Random(zlib.crc32(seed.encode())).random
    return [str(int(3 * draw()) - 1) for _ in range(_VECTOR_WIDTH)]
