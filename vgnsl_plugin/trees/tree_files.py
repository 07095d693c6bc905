"""Reading files of trees: treebanks, the paper's unlabelled brackets, and JSON Lines of spans."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice

from vgnsl_plugin.files import InputError, PathLike, stream_lines
from vgnsl_plugin.trees.scanning import WRAPPERS, RawTree, scan
from vgnsl_plugin.trees.span_records import holds_data, read_span_records
from vgnsl_plugin.trees.tree import Tree, in_preorder

logger = logging.getLogger(__name__)

_JSON_RECORD = re.compile(r'\s*[\[{][\s\[{]*("|$)')
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_DIVIDER = re.compile(r"[-=*_~#+]{2,}")
_NOT_SPEECH = ("ID", "CODE", "METADATA")
_TRACE = re.compile(r"\*(\S*\*)?(-\w+)*|0")
_NAMED_TRACE = re.compile(r"\*(con|pro|exp|arb|T|ICH|EXP|RNR|PRO)\*")
_EMPTY = re.compile(r"C|\w+P-.+")
"""Labels under which a lone `*` or `0` is no word."""
_WINDOW = 1000
"""The trees that are held at a time. The first so many settle the file's style."""


def read_trees(path: PathLike, encoding: str | None = None) -> list[Tree]:
    """Read the file `path`, in UTF-8 or `encoding`, and return its trees in order.

    >>> with open("gold.trees", "w") as file:
    ...     print("(S (NP (DT a) (NN cat)) (VBZ naps))", file=file)
    >>> read_trees("gold.trees")[0].spans
    [(0, 3), (0, 2)]
    """
    return [tree for _, tree in stream_trees(stream_lines(path, encoding), path)]


def parse_trees(lines: Iterable[str], source: PathLike) -> list[tuple[int, Tree]]:
    """Each tree with the number of the line on which it starts."""
    return list(stream_trees(lines, source))


def stream_trees(lines: Iterable[str], source: PathLike) -> Iterator[tuple[int, Tree]]:
    """Like `parse_trees`, in constant memory."""
    lines = iter(lines)
    blank, first = next(((n, line) for n, line in enumerate(lines) if holds_data(line)), (0, ""))
    lines = chain(("" for _ in range(blank)), [first], lines)
    if _JSON_RECORD.match(first):
        trees = read_span_records(lines, source)
    else:
        trees = _read_brackets(filter(_remove_metadata, scan(lines, source)), source)
    if not (tree := next(trees, None)):
        raise InputError(source, "holds no trees")
    yield from chain([tree], trees)


def _read_brackets(raws: Iterator[RawTree], source: PathLike) -> Iterator[tuple[int, Tree]]:
    window = list(islice(raws, _WINDOW))
    sample = [raw for raw in window if raw.words and not _is_lone_word(raw)]
    labelled = 2 * sum(any(node.label for node in raw.nodes) for raw in sample) > len(sample)
    never_restarts = 2 * sum(raw.restarts for raw in window) < len(window)
    untagged = [raw.line for raw in sample if not _is_tagged(raw)]
    tagged = bool(sample) and not untagged
    if 0 < 10 * len(untagged) < len(sample):
        message = "%s, line %d: a word has no tag of its own, so the file's tags count as phrases"
        logger.warning(message, source, untagged[0])
    is_id = [_is_lone_word(raw) and any(map(str.isdigit, raw.words[0])) for raw in window]
    after = zip([False, *is_id], window)
    expects_id = has_ids = all(follows for follows, raw in after if not _is_lone_word(raw))
    for raw in chain(window, raws):
        if labelled and _is_lone_word(raw):
            if _DIVIDER.fullmatch(word := raw.words[0]):
                continue
            if any(map(str.isdigit, word)):
                if not expects_id:
                    cause = f"{word!r} may be an id or a sentence; delete it, or give it brackets"
                    raise InputError(source, cause, raw.line)
                expects_id = False
                continue
            if raw.line < sample[0].line:
                logger.warning("%s, line %d: %r is taken for a title", source, raw.line, *raw.words)
                continue
        if raw.restarts and never_restarts:
            cause = "malformed tree: a '(' is closed only by a later line's tree"
            raise InputError(source, cause, raw.line)
        if any(node.words and not node.label for node in raw.nodes):
            for label in filter(None, (node.label for node in raw.nodes)):
                cause = f"{label!r} could be a label or a word; put a space after '(' before a word"
                raise InputError(source, f"malformed tree: {cause}", raw.line)
        expects_id = has_ids
        has_tags = tagged and _is_tagged(raw)
        if tagged and not has_tags and not _is_lone_word(raw):
            message = "%s, line %d: a word has no tag of its own, so this tree's count as phrases"
            logger.warning(message, source, raw.line)
        yield raw.line, _build(raw, has_tags)


def _is_lone_word(raw: RawTree) -> bool:
    return len(raw.words) == len(raw.nodes) == 1 and not raw.nodes[0].label


def _is_tagged(raw: RawTree) -> bool:
    """Whether every word is the only child of a labelled node."""
    return all(n.label and n.words == 1 and not n.phrases for n in raw.nodes if n.words)


def _remove_metadata(raw: RawTree) -> bool:
    """Delete the ids, codes and traces of the Penn historical style. False if that was all."""
    is_wrapped = raw.nodes[0].label in WRAPPERS
    has_id = is_wrapped and any(node.label == "ID" and node.depth == 1 for node in raw.nodes)
    kept = [True] * len(raw.words)
    for node in raw.nodes:
        is_note = node.label in _NOT_SPEECH and is_wrapped and node.depth == 1
        # That style writes an empty element without -NONE-: (NP-SBJ *pro*), (C 0).
        word = raw.words[node.start] if node.words == node.end - node.start == 1 else ""
        is_trace = _TRACE.fullmatch(word) and node.label[:3] not in ("NUM", "XX", "")
        if is_trace and not has_id:
            is_trace = bool(_NAMED_TRACE.match(word) or _EMPTY.fullmatch(node.label))
        if is_note or is_trace or node.label == "CODE":
            kept[node.start : node.end] = [False] * (node.end - node.start)
    if all(kept):
        return True
    at = [0, *accumulate(map(int, kept))]
    raw.words = [word for word, keep in zip(raw.words, kept) if keep]
    for node in raw.nodes:
        node.start, node.end = at[node.start], at[node.end]
    raw.nodes = [node for node in raw.nodes if node.end > node.start]
    return bool(raw.words)


def _build(raw: RawTree, tagged: bool) -> Tree:
    nodes = [node for node in raw.nodes if node.end > node.start]
    labels = [
        (_FUNCTION_TAGS.sub("", node.label), node.start, node.end)
        for node in nodes
        if node.label not in WRAPPERS and not (tagged and node.words)
    ]
    return Tree(
        raw.words,
        in_preorder((node.start, node.end) for node in nodes),
        labels=labels if any(node.label for node in nodes) else None,
        tags=[node.label for node in nodes if node.words] if tagged else None,
    )
