"""Finding the bracketed trees in a file's lines, among its notices, markup and ids."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from vgnsl_plugin.files import InputError, PathLike, limits
from vgnsl_plugin.trees.escaping import read_leaf

logger = logging.getLogger(__name__)

WRAPPERS = ("", "ROOT", "TOP", "VROOT")

# A label touches its bracket; in the paper's unlabelled form a space follows the bracket.
_PIECE = re.compile(r"\([^\s()]*|\)|[^\s()]+", re.ASCII)
_PIECE_WITH_ESCAPES = re.compile(r"\([^\s()]*|\)|(?:\\[()]|[^\s()])+", re.ASCII)
_SPACE_BETWEEN_NODES = re.compile(r"(?<=\))\s+|(?<!\s)\s+(?=\()")
_ID_BEFORE_TREE = re.compile(r"(?:[^\s()]+ *\t|#?\d+[.:]? |<[^<>]+>)\s*(?=\()")
_CLOSING_MARKUP = re.compile(r"</\w+>")
_NOTE = re.compile(
    r"""\*x\*.* | ={4,} | ```.* | \(\ ?END_OF_TEXT_UNIT\ ?\)  # notices and dividers
    | \#[\d\s\#].* | \#\S+\s.* | ;.+ | %%.* | //\s.*          # comments and ids
    | (?!<unk>$)<.*>                                          # markup
    | [,\t]{2,}                                               # a spreadsheet's empty row""",
    re.VERBOSE,
)
_BLOCK_COMMENTS = {"/*": "*/", "/~*": "*~/"}


@dataclass(slots=True)
class Node:
    """A bracket over the words `start` to `end`; `words` and `phrases` count its children."""

    label: str
    start: int
    depth: int
    end: int = 0
    words: int = 0
    phrases: int = 0


@dataclass(slots=True)
class RawTree:
    """The nodes in pre-order, as the file has them."""

    line: int
    words: list[str] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    indented: bool = False
    restarts: bool = False
    """Whether a later line starts as the tree did, so that it could be the next tree."""


def scan(lines: Iterable[str], source: PathLike) -> Iterator[RawTree]:
    """Each bracketed tree as it is written. Notes and markup between trees are skipped."""
    numbered = enumerate(lines, 1)
    heading: tuple[int, str] | None = None
    started = False
    for number, line in numbered:
        line = line.strip()
        if line.startswith('"(') and line.endswith(')"'):  # as a spreadsheet saves a cell
            line = line[1:-1].replace('""', '"')
        if prefix := _ID_BEFORE_TREE.match(line):
            line = line[prefix.end() :]
        if not line or _NOTE.fullmatch(line):
            continue
        if end := _BLOCK_COMMENTS.get(line.split(None, 1)[0]):
            if not line.endswith(end) and not any(end in later for _, later in numbered):
                raise InputError(source, f"the comment is never closed by {end}", number)
        elif line[0] != "(" and len(_PIECE.findall(line)) == 1 and line != ")":
            # The paper's files give a one-word caption no brackets.
            yield RawTree(number, [read_leaf(line)], [Node("", 0, 0, end=1, words=1)])
        elif not started and line[0] != "(" and not _depth(line) and line[-2:] != "))":
            heading = heading or (number, line)
        else:
            if heading and not started:
                logger.warning("%s: lines %d to %d hold no tree", source, heading[0], number - 1)
            started = True
            yield from _trees_from(number, line, numbered, source)
    if heading and not started:
        cause = f"malformed tree: {heading[1][:40]!r} is outside any tree"
        raise InputError(source, cause, heading[0])


def _trees_from(
    number: int, line: str, rest: Iterator[tuple[int, str]], source: PathLike
) -> Iterator[RawTree]:
    """The trees of a line, with as many further lines as the last one needs."""
    path: list[Node] = []
    while True:
        for piece in _pieces(line, len(path)):
            if piece[0] == "(":
                if path:
                    path[-1].phrases += 1
                else:
                    tree = RawTree(number)
                path.append(Node(piece[1:], len(tree.words), len(path)))
                tree.nodes.append(path[-1])
                if len(path) > limits.MAX_TREE_DEPTH:
                    raise _too_large(tree, f"{limits.MAX_TREE_DEPTH:,} levels", source)
            elif not path:
                if not _CLOSING_MARKUP.fullmatch(piece) and piece.strip(",;"):
                    cause = f"{piece!r} is outside any tree"
                    cause = "a ')' closes nothing" if piece == ")" else cause
                    raise InputError(source, f"malformed tree: {cause}", number)
            elif piece == ")":
                node = path.pop()
                node.end = len(tree.words)
                if not node.words and not node.phrases and node.label not in WRAPPERS:
                    cause = f"malformed tree: {f'({node.label})'!r} is empty"
                    raise InputError(source, cause, number)
                if not path:
                    yield tree
            else:
                path[-1].words += 1
                if path[-1].label != "-NONE-":
                    tree.words.append(read_leaf(piece))
                if len(tree.words) > limits.MAX_TOKENS:
                    raise _too_large(tree, f"{limits.MAX_TOKENS:,} tokens", source)
        if not path:
            return
        number, line = next(rest, (0, ""))
        if not number:
            raise InputError(source, f"malformed tree: {len(path)} '(' never closed", tree.line)
        tree.indented |= line[:1].isspace()
        if line[:1] == "(" and _PIECE.findall(line)[0][1:] == path[0].label:
            tree.restarts |= path[0].label in WRAPPERS or not tree.indented


def _pieces(line: str, depth: int) -> list[str]:
    """Brackets and leaves. Only ASCII white space separates leaves."""
    if not line.isascii():
        line = _SPACE_BETWEEN_NODES.sub(" ", line.strip())
    if "\\(" not in line and "\\)" not in line:
        return _PIECE.findall(line)
    # `\)` is an escaped bracket, or a backslash that ends a leaf: the balance tells which.
    plain = depth + _depth(line)
    escaped = plain - line.count("\\(") + line.count("\\)")
    closes_tree = not plain and (not depth or " \\)" in line)
    ends_leaf = escaped and (closes_tree or re.search(r"\\\)(\s|$)", line))
    return (_PIECE if ends_leaf else _PIECE_WITH_ESCAPES).findall(line)


def _depth(line: str) -> int:
    return line.count("(") - line.count(")")


def _too_large(tree: RawTree, limit: str, source: PathLike) -> InputError:
    if tree.restarts:
        return InputError(source, "malformed tree: a '(' is never closed", tree.line)
    return InputError(source, f"the tree has more than the limit of {limit}", tree.line)
