"""One caption a line: plain, after its photo's name as in Flickr8k, or as a tree."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate

from vgnsl_plugin.corpora.captions import Caption
from vgnsl_plugin.corpora.formats.columns import most
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import EXTENSION, clean_name, read_names
from vgnsl_plugin.files import InputError
from vgnsl_plugin.files.text_files import tidy
from vgnsl_plugin.trees.tree_files import stream_trees

logger = logging.getLogger(__name__)

_TAGGED_PHRASE = re.compile(r"\s*\(.*[A-Z]\S* \([A-Z][^\s,:]* [^\s()]+\)[ )]*(\(.*)?\s*")
_TREE_START = re.compile(r"\( |\(+[A-Z\d=+-]+ \(|\((S|X|ROOT|[A-Z]+P) [^,]*$")
_QUOTED_CELL = re.compile(r'"(?! )(?=.*([,;\t]|""))((?:[^"]|"")*)"\s*')
# `a.jpg#0`, `a.jpg#enc#0`, `a#0`; or before a space, `a.jpg`, `a.jpg:` or Flickr's `id_secret`.
# Editors turn tabs into spaces, and strip the tab before an empty caption.
_NAMED = re.compile(
    rf"""[\s\ufeff]*(?P<name>[^\t]+?\#\d+(?=\t) | [^\s\#,;|"]+(\#[a-z]+)?\#\d+
    | ((?!\w+://)[^\t,;|"]{{1,200}}?(?i:{EXTENSION}) | \d{{5,}}_[\da-f]{{10}})
    (?=:?[ ]+[^\s,;|]|\s*$))
    (?::?(?:\t|[ ]+)(?P<text>.*))?""",
    re.VERBOSE,
)
_WORDS = re.compile(r".* [^#]*|[^\d.]*#\d+")  # `The logo.png` and `Room#5` may open a caption
_FIRST_WORD = re.compile(r"\s*(?P<name>\S+)\s+(?P<text>.*)")


def read_plain(source: Source) -> Iterator[Caption]:
    """Each line is a caption, and its number is its id."""
    if not source.format and most("\t" in line.strip() for line in source.head(1)):
        logger.warning("%s: its lines hold tabs; for a table, use --caption-column", source.path)
    for number, line in enumerate(source.lines(), 1):
        yield Caption(line.rstrip("\r\n"), number, None, None, number)


def are_named(head: list[str]) -> bool:
    """Whether most lines are an image's name and a caption, with no header and no third column."""
    found = (_NAMED.fullmatch(_unquoted(line)[:1000]) for line in head if line.strip())
    entries = [None if e and "\t" not in e[0] and _WORDS.fullmatch(e[1]) else e for e in found]
    has_header = bool(entries) and not entries[0] and "\t" in "".join(head).lstrip()[:1000]
    texts = [entry["text"] or "" for entry in entries if entry]
    return most(entries) and not has_header and any("\t" not in text.strip() for text in texts)


def read_named(source: Source) -> Iterator[Caption]:
    """Flickr8k's token file. The lists of images beside it give the splits."""
    lists = {s: source.path.parent / f"Flickr_8k.{s}Images.txt" for s in ("train", "dev", "test")}
    splits = {n: s for s, p in lists.items() if p.exists() for n in read_names(p, source.encoding)}
    for number, line in enumerate(source.lines(), 1):
        line = _unquoted(line.rstrip("\r\n"))
        if entry := _NAMED.fullmatch(line) or source.format and _FIRST_WORD.fullmatch(line):
            name = entry["name"]
            split = splits.get(clean_name(name, source.path), "unlisted") if splits else None
            yield Caption(_unquoted(entry["text"] or ""), number, name, split, name)
        elif line.strip():
            cause = "doesn't start with an image's name, as most lines do; correct it, or choose"
            raise InputError(source.path, f"{cause} the format `lines`", number)


def are_trees(head: list[str]) -> bool:
    """Whether the lines are bracketed trees, as opposed to prompts such as `(sharp:1.2), a car`."""

    def is_one_tree(line: str) -> bool:
        depths = accumulate((character == "(") - (character == ")") for character in line[:-1])
        return bool(_TREE_START.match(line)) and min(depths) > 0

    # In the paper's tree files a one-word caption has no brackets.
    telling = [line.strip() for line in head if len(line.split(None, 1)) > 1]
    # A treebank may have more lines of notices, ids and markup than of trees.
    tagged = sum(bool(_TAGGED_PHRASE.fullmatch(line[:1000])) for line in telling)
    return most(map(is_one_tree, telling)) or 8 * tagged > len(telling)


def read_trees(source: Source) -> Iterator[Caption]:
    """Each tree's leaves are a caption."""
    source.file.tokenized = True
    trees = stream_trees((tidy(line).rstrip("\n") for line in source.lines()), source.path)
    for number, (line, tree) in enumerate(trees, 1):
        yield Caption(" ".join(tree.tokens), line, id=number, tree=tree)


def _unquoted(text: str) -> str:
    """Without the quotes that a spreadsheet puts around a cell that holds a comma or a quote."""
    cell = text.startswith('"') and _QUOTED_CELL.fullmatch(text)
    return cell[2].replace('""', '"') if cell else text
