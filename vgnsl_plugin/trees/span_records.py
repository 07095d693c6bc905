"""Trees as JSON Lines: the records of `vgnsl parse`, of `allennlp evaluate` and of VC-PCFG."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from vgnsl_plugin.files import InputError, PathLike, limits
from vgnsl_plugin.trees.escaping import unescape
from vgnsl_plugin.trees.tree import Tree, in_preorder

# A data frame writes 3 as 3.0.
_DECODER = json.JSONDecoder(parse_float=lambda text: int(text[:-2]) if text[-2:] == ".0" else text)


def holds_data(line: str) -> bool:
    """Whether a line is other than blank, a comment or a Markdown fence."""
    return bool(line.strip()) and not line.startswith(("// ", "```"))


def read_span_records(lines: Iterable[str], source: PathLike) -> Iterator[tuple[int, Tree]]:
    """Each tree with its line. An empty caption has none, as in a file of brackets."""
    batched: list[tuple[int, int, Tree]] = []
    for number, line in enumerate(lines, 1):
        if not holds_data(line):
            continue
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            detail = getattr(error, "msg", "too deep or too large")
            cause = f"is not JSON with one record a line: {detail}"
            raise InputError(source, cause, number) from None
        if batch := _rows_of_batch(record):
            for row in batch:
                place = row["indices"] if isinstance(row.get("indices"), int) else len(batched)
                batched.append((place, number, tree_of_record(row, source, number)))
        elif (tree := tree_of_record(record, source, number)).tokens:
            yield number, tree
    batched.sort(key=lambda found: found[0])  # a loader may have sorted the captions by length
    yield from ((number, tree) for _, number, tree in batched if tree.tokens)


def _rows_of_batch(record: Any) -> list[dict[str, Any]]:
    """The records in a line of `allennlp evaluate`, which has a list for each key; else none."""
    match record:
        case {"tokens": [[*_], *_] as sentences}:
            full = {k: v for k, v in record.items() if type(v) is list and len(v) == len(sentences)}
            return [dict(zip(full, values)) for values in zip(*full.values())]
    return []


def tree_of_record(record: Any, source: PathLike, line: int | None) -> Tree:
    """The tree of one record, with its spans checked."""
    labels = None
    match record:
        case {"tokens": [*tokens], "constituents": [*spans]} if {*map(type, tokens)} <= {str}:
            last, kind = 0, "a span"
            phrases = record.get("phrases")
            if isinstance(phrases, list) and all(isinstance(item, dict) for item in phrases):
                spans = [[phrase.get("start"), phrase.get("end")] for phrase in phrases]
                labels = [phrase.get("label") for phrase in phrases]
        case [str(caption), [*spans], *more]:
            last, kind = 1, "an inclusive span"
            tokens = list(map(unescape, caption.split()))
            if more and isinstance(more[0], list) and len(more[0]) == len(spans):
                # Children come before their parents there, also within a unary chain.
                spans, labels = spans[::-1], more[0][::-1]
        case _:
            cause = "is neither [caption, spans] nor an object with 'tokens' and 'constituents'"
            raise InputError(source, cause, line)
    if len(tokens) > limits.MAX_TOKENS:
        cause = f"the tree has more than the limit of {limits.MAX_TOKENS:,} tokens"
        raise InputError(source, cause, line)
    bounds = []
    for span in spans:
        match span:
            case [int(start), int(end)] if 0 <= start < end + last <= len(tokens):
                bounds.append((start, end + last))
            case _:
                cause = f"{str(span)[:80]} is not {kind} of its {len(tokens)} tokens"
                raise InputError(source, cause, line)
    ends: list[int] = []
    for start, end in in_preorder(bounds):
        while ends and ends[-1] <= start:
            ends.pop()
        if ends and end > ends[-1]:
            raise InputError(source, f"the span [{start}, {end - last}] crosses another", line)
        ends.append(end)
    tree = Tree.from_spans(tokens, bounds)
    if labels is not None:
        named = [(str(label), *span) for label, span in zip(labels, bounds)]
        tree.labels = sorted(named, key=lambda phrase: (phrase[1], -phrase[2]))
    return tree
