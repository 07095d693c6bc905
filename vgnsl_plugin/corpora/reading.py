"""From a caption file in any format to a corpus."""

import sys
from pathlib import Path

import numpy as np

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.errors import InputError
from vgnsl_plugin.files import PathLike, read_lines
from vgnsl_plugin.trees.reading import parse_trees, read_trees
from vgnsl_plugin.trees.tree import Tree


def read_corpus(
    path: PathLike,
    *,
    format: str | None = None,
    features: PathLike | None = None,
    trees: PathLike | None = None,
    split: str | None = None,
    caption_column: str | None = None,
    image_column: str | None = None,
    language: str = "en",
    tokenized: bool | None = None,
) -> Corpus:
    """Captions, with the features and gold trees that are named or lie beside them."""
    path = Path(path)
    lines = read_lines(path)
    if all(line.lstrip().startswith("(") for line in lines[:1]):
        alone = [tree for _, tree in parse_trees(lines, path)]
        tokens = [list(tree.tokens) for tree in alone]
        return Corpus(str(path), tokens, np.arange(len(alone)), None, alone)
    captions = [list(map(sys.intern, line.split())) for line in lines]
    features = features or _beside(path, "ims.npy")
    trees = trees or _beside(path, "trees.txt") or _beside(path, "ground-truth.txt")
    corpus = Corpus(str(path), captions, np.arange(len(captions)))
    if features:
        corpus.features = rows = FeatureFile(features)
        each, left = divmod(len(captions), len(rows))
        if left or not each:
            cause = f"{len(captions)} captions don't divide among {len(rows)} rows of {features}"
            raise InputError(path, cause)
        corpus.image_rows = rows.first_equal_rows() if each == 1 else corpus.image_rows // each
    if trees:
        gold = read_trees(trees)
        if len(gold) != sum(map(bool, captions)):
            raise InputError(trees, f"holds {len(gold)} trees for {len(captions)} captions")
        remaining = iter(gold)
        corpus.trees = [next(remaining) if caption else Tree([], []) for caption in captions]
        for number, (caption, tree) in enumerate(zip(captions, corpus.trees), 1):
            if "".join(filter(str.isalnum, "".join(caption).lower())) != "".join(
                filter(str.isalnum, "".join(tree.tokens).lower())
            ):
                raise InputError(path, f"differs from its tree in {trees}", number)
        corpus.captions = [list(tree.tokens) for tree in corpus.trees]
    return corpus


def _beside(path: Path, ending: str) -> Path | None:
    sibling = path.with_name(path.name.removesuffix("caps.txt") + ending)
    return sibling if path.name.endswith("caps.txt") and sibling.exists() else None
