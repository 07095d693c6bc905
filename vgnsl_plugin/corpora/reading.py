"""From a caption file in any format to a corpus."""

from pathlib import Path
from typing import Any

from vgnsl_plugin.corpora import record
from vgnsl_plugin.corpora.captions import CaptionFile, split_name
from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.corpora.features import FeatureFile
from vgnsl_plugin.corpora.formats import read_captions
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import beside, match_names, read_names
from vgnsl_plugin.corpora.pairing import number_images, pair_features, pair_trees
from vgnsl_plugin.corpora.tokens import looks_tokenized, tokens_of
from vgnsl_plugin.files import InputError, PathLike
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
    encoding: str | None = None,
) -> Corpus:
    """Read captions, with the features and gold trees that are named or lie beside them.

    Args:
        path, format, encoding: a file or folder, and its format and encoding if they need saying.
        features, trees: the files of image features and of gold trees, if they lie elsewhere.
        split: a split's name, several joined by "+", "all", or a file that lists images.
        caption_column, image_column: a table's columns, each by name or by number from 1.
        language, tokenized: spaCy's code, for raw text; and whether the text is already tokens.

    Returns:
        The `Corpus`, with each caption's tokens. Bad input raises `InputError`.

    >>> _ = Path("pets.csv").write_text("image,caption\\n1.jpg,A dog runs.")
    >>> read_corpus("pets.csv").captions
    [['A', 'dog', 'runs', '.']]
    """
    columns = {"caption_column": caption_column, "image_column": image_column}
    text = {"language": language, "tokenized": tokenized, "encoding": encoding}
    file = open_captions(path, split, format=format, **columns, **text)
    corpus = to_corpus(file, features, trees)
    if split is None and len(file.splits) > 1:
        cause = f"has the splits {', '.join(file.splits)}; choose one with the `split` option"
        raise InputError(path, f'{cause}, or say "all"')
    return corpus


def open_captions(path: PathLike, split: str | None = None, **options: Any) -> CaptionFile:
    """The chosen captions of a file, with their language and tokenisation settled."""
    path = Path(path)
    if split and path.is_dir() and (inside := _split_file(path, split)):
        path, split = inside, None
    folder = path if path.is_dir() else path.parent
    begun = (folder / record.WORK_FOLDER).exists() and not (folder / record.NAME).exists()
    # `prepare` may write beside its own input, and must be able to read that again.
    has_captions = path.is_file() or any(p.name != record.WORK_FOLDER for p in path.glob("*"))
    if (folder / record.MOVING_IN).exists() or (begun and not has_captions):
        raise InputError(path, "`vgnsl prepare` didn't finish writing this folder; run it again")
    if path.name in [f"{name}_caps.txt" for name in record.prepared_splits(path.parent)]:
        options["tokenized"] = options.get("tokenized") is not False
        options |= {"format": options.get("format") or "lines", "encoding": None}
    source = Source(path, **options)
    file = read_captions(source)
    file.language = file.language or source.language
    if source.tokenized is not None:
        file.tokenized = source.tokenized
    elif file.tokenized is None:
        file.tokenized = looks_tokenized(file.captions, file.language)
    if split and split != "all":
        if Path(split).is_file() and split_name(split) not in file.splits:
            listed = listed_images(file, split)
            file.captions = [caption for caption in file.captions if caption.image in listed]
        else:
            file.keep_splits(split)
    return file


def listed_images(file: CaptionFile, listing: PathLike) -> set[str]:
    """Those of the captions' images that a file lists."""
    names = [caption.image for caption in file.captions if caption.image]
    listed = read_names(listing, file.encoding)
    found = match_names(names, listed, listing)
    if not found:
        raise InputError(listing, f"lists none of the images of {file.path}")
    matched = set(found.values())
    absent = [name for name in dict.fromkeys(listed) if name not in matched]
    file.skip(f"images of {listing} that have no captions", absent)
    return set(found)


def to_corpus(file: CaptionFile, features: PathLike | None, trees: PathLike | None) -> Corpus:
    """Pair and tokenise. Afterwards `file.captions` goes with the corpus, caption by caption."""
    if file.format != "trees" and not file.path.is_dir():
        features = features or beside(file.path, "ims")
        found = beside(file.path, "trees.txt") or beside(file.path, "ground-truth.txt")
        if found and not trees:
            pair_trees(file, found, named=False)
    if trees:
        pair_trees(file, Path(trees), named=True)
    rows = FeatureFile(features) if features else None
    image_rows = number_images(file) if rows is None else pair_features(file, rows)
    tokens = tokens_of(file)
    gold = None
    if any(caption.tree for caption in file.captions):
        gold = [caption.tree or Tree([], []) for caption in file.captions]
    return Corpus(str(file.path), tokens, image_rows, rows, gold)


def _split_file(folder: Path, split: str) -> Path | None:
    """A split's captions in a folder that has the authors' layout or VC-PCFG's."""
    splits = {p: split_name(p.name.rpartition("_caps.")[0]) for p in folder.glob("*_caps.*")}
    return min((path for path in splits if splits[path] == split_name(split)), default=None)
