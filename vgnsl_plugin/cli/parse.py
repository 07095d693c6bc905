"""Parse captions, and print or draw their trees.

Every caption gets one record, in order; an empty one gets an empty record.
"""

import argparse
import io
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple

from vgnsl_plugin.cli.caption_options import add_source_options, source_of
from vgnsl_plugin.cli.parser_options import add_language_option, language_for
from vgnsl_plugin.cli.start_up import import_libraries
from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.text.tokenizer import tokenize
from vgnsl_plugin.trees import drawing
from vgnsl_plugin.trees.notation import to_json, to_paper_brackets
from vgnsl_plugin.trees.page import to_page
from vgnsl_plugin.trees.text_art import to_text
from vgnsl_plugin.trees.tree import Tree

_PICTURES = ("text", "svg", "html")
_CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")  # a terminal would obey these
_MOST_TOKENS_AS_TEXT = 2000  # the drawing grows with the square of the length
_LEGENDS = {
    "confidence": "Any number on a phrase is the parser's confidence in it.",
    "concreteness": "Darker words are the more concrete ones of their sentence.",
}


class _Record(NamedTuple):
    tree: Tree
    concreteness: list[float | None] | None
    gold: Tree | None
    fields: dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    add(
        "--model",
        metavar="NAME_OR_PATH",
        help="a model.tar.gz, a training folder, a bundled model such as vgnsl_hi, or left, "
        "right, right_punct or random (default: the language's grammar; grammar_coco for English)",
    )
    add_language_option(parser)
    add("--tokenized", action="store_true", help="split on whitespace only")
    add("--gold", action="store_true", help="parse the tokens of FILE's trees, and compare them")
    add(
        "--format",
        choices=["brackets", "paper", "jsonl", *_PICTURES],
        default="brackets",
        help="paper is `( ( a cat ) sleeps )`; text, svg and html draw (default: brackets)",
    )
    shades = [*_LEGENDS, "both", "none"]
    add("--shade", choices=shades, help="what pictures show (default: any confidences)")
    add_source_options(parser, ids=True, images=False, format_flag="--input-format")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    parser = load_parser(arguments.model, arguments.language or "en")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    shades = {*_LEGENDS} if arguments.format == "jsonl" else set()
    if arguments.format in _PICTURES:
        shades = {*_LEGENDS} if arguments.shade == "both" else {arguments.shade or "confidence"}
    quiet = sys.stdout.isatty() or not sys.stderr.isatty()
    parsed = tqdm(
        _parsed(parser, arguments), unit=" sentences", delay=2, leave=False, disable=quiet
    )
    records = _shaded(parsed, parser, shades, arguments.shade is not None)
    for text in _output(records, arguments, shades):
        sys.stdout.write(_CONTROL.sub("\ufffd", text) + "\n")
    sys.stdout.flush()


def _parsed(parser: Parser, arguments: argparse.Namespace) -> Iterator[_Record]:
    from vgnsl_plugin.corpora.formats import stream_batches
    from vgnsl_plugin.tables.writers import as_json

    source, batch = source_of(arguments.file, arguments), None
    language = language_for(parser, arguments.language)
    split: Any = partial(tokenize, language=language)
    if arguments.gold or arguments.tokenized:
        source.format, split = "trees" if arguments.gold else source.format, str.split
    else:
        import_libraries(arguments, language)
    for batch in stream_batches(source):
        words, offsets = _words([caption.text for caption in batch], split)
        golds = [caption.tree if arguments.gold else None for caption in batch]
        sentences = [gold.tokens if gold else tokens for gold, tokens in zip(golds, words)]
        parser.check_language(sentences)
        for caption, gold, tree in zip(batch, golds, parser.parse(sentences)):
            fields: dict[str, Any] = {"gold_constituents": gold.spans} if gold else {}
            if arguments.format == "jsonl" and not gold:
                if source.file.format != "lines":
                    fields["id"] = json.loads(as_json(caption.id))
                if caption.item is not None:
                    fields["item"] = caption.item
                fields["offsets"] = [*islice(offsets, len(tree.tokens))]
            yield _Record(tree, None, gold, fields)
        sys.stdout.flush()  # the next batch may be long in coming
    if not batch and source.file.format != "lines":
        raise InputError(arguments.file, "holds no captions; --input-format lines reads any text")


def _words(
    texts: list[str], split: Callable[[str], list[str]]
) -> tuple[list[list[str]], Iterator[tuple[int, int]]]:
    """Each text's words without escapes, and every word's offsets in its text as written."""
    from vgnsl_plugin.text.escapes import unescape, unescape_with_origins
    from vgnsl_plugin.text.offsets import split_with_offsets

    words, starts, ends = split_with_offsets([*map(unescape, texts)], split)
    for text, tokens, last in zip(texts, words, accumulate(map(len, words))):
        if "&" in text:
            own, origins = slice(last - len(tokens), last), unescape_with_origins(text)[1]
            starts[own], ends[own] = origins[0][starts[own]], origins[1][ends[own] - 1]
    return words, zip(starts.tolist(), ends.tolist())


def _shaded(
    records: Iterable[_Record], parser: Parser, shades: set[str], warn_if_missing: bool
) -> Iterator[_Record]:
    """The records with the values that `shades` names, and no others."""
    missing = shades & {*_LEGENDS}
    for tree, concreteness, gold, fields in records:
        if "concreteness" in shades:
            concreteness = [parser.concreteness(token) for token in tree.tokens]
            if any(value is not None for value in concreteness):
                missing.discard("concreteness")
        if tree.confidences is not None:
            missing.discard("confidence")
            if "confidence" not in shades:
                labelled = tree.label_confidences and []  # None would drop the labels
                tree = replace(tree, confidences=None, label_confidences=labelled)
        yield _Record(tree, concreteness, gold, fields)
    if warn_if_missing and (lacking := " and no ".join(sorted(missing))):
        warnings.warn(f"the model gave no {lacking} to shade by", stacklevel=1)


def _output(
    records: Iterator[_Record], arguments: argparse.Namespace, shades: set[str]
) -> Iterable[str]:
    if arguments.format == "svg":
        return [drawing.stack([drawing.picture(*record[:3]) for record in records]).to_svg()]
    if arguments.format == "html":
        legend = [text for shade, text in _LEGENDS.items() if shade in shades]
        legend += ["Dashed phrases are in only one of the two trees."] * arguments.gold
        title = "Trees" if arguments.file == "-" else f"Trees of {Path(arguments.file).name}"
        pictures = ((record.tree, drawing.picture(*record[:3])) for record in records)
        return to_page(pictures, title, " ".join(legend))
    if arguments.format in ("brackets", "paper"):
        write = str if arguments.format == "brackets" else to_paper_brackets
        return (write(record.tree) for record in records)
    if arguments.format == "jsonl":
        return map(_as_json, records)
    return (_as_art(record, arguments.file, number) for number, record in enumerate(records, 1))


def _as_json(record: _Record) -> str:
    tree = record.tree
    fields = to_json(tree)
    fields.update(confidences=tree.confidences, concreteness=record.concreteness)
    if offsets := record.fields.get("offsets"):
        for phrase in fields.get("phrases", ()):
            phrase["start_char"] = offsets[phrase["start"]][0]
            phrase["end_char"] = offsets[phrase["end"] - 1][1]
    return json.dumps(fields | record.fields)


def _as_art(record: _Record, source: str, number: int) -> str:
    tree, concreteness, gold, _ = record
    if len(tree.tokens) > _MOST_TOKENS_AS_TEXT:
        cause = f"--format text draws up to {_MOST_TOKENS_AS_TEXT:,} tokens; use svg or html"
        raise InputError(source, f"sentence {number} has {len(tree.tokens):,} tokens, and {cause}")
    art = to_text(tree, concreteness=concreteness, against=gold)
    if gold is not None:
        art = f"gold (* missed)\n{to_text(gold, against=tree)}\npredicted (* not in gold)\n{art}"
    return art + "\n"
