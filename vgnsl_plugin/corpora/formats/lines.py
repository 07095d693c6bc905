"""One caption a line: plain, after its photo's name as in Flickr8k, or as a tree."""

import logging
import re

from vgnsl_plugin.corpora.captions import Caption, CaptionFile
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import EXTENSION, beside, clean_name, read_names
from vgnsl_plugin.files import InputError
from vgnsl_plugin.trees.tree_files import parse_trees

logger = logging.getLogger(__name__)

_TAGGED_PHRASE = re.compile(r"\([A-Z]\S* \([A-Z]\S* [^\s()]+\)")
_QUOTED_CELL = re.compile(r'"(?! )(?=.*([,;\t]|""))(?:[^"]|"")*"\s*')
# `a.jpg#0`, `a.jpg#enc#0`, `a#0`; or before a space, `a.jpg`, `a.jpg:` or a long number. Editors
# turn tabs into spaces, and strip the tab before an empty caption.
NAMED = re.compile(
    rf"""\s*(?P<name>[^\t]+?\#\d+(?=\t) | [^\s\#,;|"]+(\#[a-z]+)?\#\d+
    | ([^\t,;|"]{{1,200}}?(?i:{EXTENSION}) | (?=[\w-]*\d{{5}})[\w-]+) (?=:?[ ]+[^\s,;|]|\s*$))
    (?::?(?:\t|[ ]+)(?P<text>.*))?""",
    re.VERBOSE,
)


def read(source: Source, file: CaptionFile) -> None:
    file.captions = [Caption(text, n) for n, text in enumerate(_unquoted(source.lines, file), 1)]
    while file.captions and not file.captions[-1].text.strip():
        file.captions.pop()
        file.blank_tail += 1
    name_from_ids(file)


def are_named(source: Source) -> bool:
    filled = [line[:1000].strip('"') for line in source.lines[:200] if line.strip()]
    entries = [entry for entry in map(NAMED.fullmatch, filled) if entry]
    # Further tabs on every line make it a table with more columns.
    plain = any("\t" not in (entry["text"] or "").strip() for entry in entries)
    return plain and 2 * len(entries) > len(filled)


def read_named(source: Source, file: CaptionFile) -> None:
    splits = {
        name: split
        for split in ("train", "dev", "test")
        if (listing := file.path.with_name(f"Flickr_8k.{split}Images.txt")).exists()
        for name in read_names(listing, file.encoding)
    }
    unreadable = []
    for number, line in enumerate(_unquoted(source.lines, file), 1):
        if entry := NAMED.fullmatch(line):
            name = clean_name(entry["name"], file.path, number)
            split = splits.get(name, "unlisted") if splits else None
            file.captions.append(Caption(entry["text"] or "", number, name, split))
        elif line.strip():
            unreadable.append(f"line {number}")
    for caption, text in zip(file.captions, _unquoted([c.text for c in file.captions], file)):
        caption.text = text
    file.skip("lines that don't start with an image's name", unreadable)


def are_trees(source: Source) -> bool:
    # In the paper's tree files a one-word caption has no brackets.
    telling = [line.lstrip() for line in source.lines[:200] if len(line.split(None, 1)) > 1]
    opening = [line for line in telling if line.startswith("(")]
    # A treebank may have more lines of notices, ids and markup than of trees.
    share = 8 if any(map(_TAGGED_PHRASE.search, opening)) else 2
    return share * len(opening) > len(telling)


def read_trees(source: Source, file: CaptionFile) -> None:
    trees = parse_trees(source.lines, file.path)
    file.captions = [Caption(" ".join(tree.tokens), line, tree=tree) for line, tree in trees]
    file.tokenized = True


def name_from_ids(file: CaptionFile) -> None:
    """Name the images from `X_ids.txt`, which has a line for each image or for each caption."""
    if file.captions and (ids := beside(file.path, "ids.txt")):
        names = read_names(ids, file.encoding)
        if not (each := file.divide_among(len(names))):
            cause = f"its {len(file.captions)} captions don't divide among the {len(names)} ids"
            raise InputError(file.path, f"{cause} in {ids}")
        for index, caption in enumerate(file.captions):
            caption.image = names[index // each]


def _unquoted(lines: list[str], file: CaptionFile) -> list[str]:
    """Undo the quotes that a spreadsheet puts around just those cells that need them."""
    quoted = [line for line in lines if '"' in line]
    if not quoted or not all(map(_QUOTED_CELL.fullmatch, quoted)):
        return lines
    logger.warning("%s: removed a spreadsheet's quotes from %d lines", file.path, len(quoted))
    return [line.strip()[1:-1].replace('""', '"') if '"' in line else line for line in lines]
