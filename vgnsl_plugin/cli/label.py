"""Teach a grammar to give flat, labelled trees, from a few example trees.

Writes a model that parses without torch, and prints its score on examples that were held out.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from vgnsl_plugin.cli.caption_options import add_encoding_option
from vgnsl_plugin.files import InputError, read_lines
from vgnsl_plugin.installation import require
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.loading import load_parser
from vgnsl_plugin.trees.tree import PHRASE_LABEL, Tree
from vgnsl_plugin.trees.tree_files import parse_trees

_FIGURES = {
    "f1": "unlabelled F1",
    "labelled_f1": "labelled F1",
    "base_np_f1": "base NP F1",
    "calibration_error": "calibration error",
    "confident_precision": "precision above 0.9",
    "confident_share": "phrases above 0.9",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--model", default="grammar_coco", help="a grammar (default: grammar_coco)")
    add("--examples", required=True, metavar="TREES", help="labelled trees", **several)
    add("--output", required=True, type=Path, metavar="DIR", help="or a .tar.gz, for AllenNLP")
    add("--force", action="store_true", help="replace the model in DIR")
    add("--json", action="store_true", help="print the scores as JSON")
    add_encoding_option(parser)
    add = parser.add_argument_group("from thousands of examples (needs torch)").add_argument
    add("--distil", metavar="CAPTIONS", help="distil a fast network over this text", **several)
    add("--tags", metavar="TREES", help="phrases to append to captions, as prompts do")


def run(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.parsers.storage import save_parser
    from vgnsl_plugin.systems.labeller.features import grammars_in
    from vgnsl_plugin.systems.labeller.fitting import fit_labeller, shuffled_ranks

    if arguments.tags and not arguments.distil:
        raise InputError("--tags", "needs --distil")
    _check_output(arguments.output, arguments.force)
    grammar = load_parser(arguments.model)
    if not grammars_in(grammar):
        cause = f"is a {grammar.kind} model; a labeller needs a grammar, such as grammar_coco"
        raise InputError(arguments.model, cause)
    examples = [t for path in arguments.examples for t in _read(path, arguments.encoding)]
    if not shuffled_ranks(examples).any():
        raise InputError(arguments.examples[0], "has one sentence; give at least two, better 50")
    _warn_of_unknown_words(grammar, examples)

    if arguments.distil:
        require("vgnsl label --distil", "torch")
        from vgnsl_plugin.systems.labeller.distilling import distil

        tags = _read(arguments.tags, arguments.encoding) if arguments.tags else []
        parser, scores = distil(grammar, examples, _captions(arguments, grammar), tags)
    else:
        parser, scores = fit_labeller(grammar, examples)
    if arguments.output.name.endswith(".tar.gz"):
        from vgnsl_plugin.training.models.stored import write_archive

        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        write_archive(parser, arguments.output)
    else:
        save_parser(parser, arguments.output, half=bool(arguments.distil))
    labels = " ".join(parser.learnt_labels)
    print(f"Wrote {arguments.output}, with the labels {labels}", file=sys.stderr)
    if arguments.json:
        print(json.dumps({"examples": parser.examples} | scores))
        return
    print(
        f"Learnt from {parser.examples:,} example trees. Cross-validated on "
        f"{scores['sentences']:,} of them (percent, vgnsl convention):"
    )
    if "NP" not in parser.labels:
        scores.pop("base_np_f1", None)
    for key, name in _FIGURES.items():
        if key in scores:
            print(f"  {name:20}{scores[key]:6.1f}")


def _check_output(output: Path, force: bool) -> None:
    from vgnsl_plugin.parsers.storage import ARCHIVE_FILE, DESCRIPTION_FILE

    is_archive = output.name.endswith(".tar.gz")
    if is_archive:
        require("vgnsl label --output *.tar.gz", "allennlp", "torch")
    if (output / ARCHIVE_FILE).exists():
        raise InputError(output, "is a trained model's folder; choose another --output")
    if output.exists() and output.is_dir() == is_archive:
        raise InputError(output, f"is {'a' if is_archive else 'not a'} folder")
    if not force and (output if is_archive else output / DESCRIPTION_FILE).exists():
        raise InputError(output, "holds a model; --force replaces it")


def _read(path: str, encoding: str | None) -> list[Tree]:
    numbered = [(n, t) for n, t in parse_trees(read_lines(path, encoding), path) if t.tokens]
    unlabelled = "has no labels; write trees as (S (NP a cat) (VP sleeps))"
    if all(label == PHRASE_LABEL for _, t in numbered for label, _, _ in t.labels or ()):
        raise InputError(path, unlabelled)
    for line, tree in numbered:
        if not tree.labels and len(tree.tokens) > 1:
            raise InputError(path, f"the tree {unlabelled}", line)
        words = {start for _, start, end in tree.labels or () if end - start == 1}
        if tree.tags is None and len(words) == len(tree.tokens) > 5:
            cause = "this tree has part-of-speech tags and others don't; give them as two files"
            raise InputError(path, cause, line)
    return [tree for _, tree in numbered if tree.labels]


def _warn_of_unknown_words(grammar: Parser, examples: list[Tree]) -> None:
    words = Counter(token for tree in examples for token in tree.tokens if token.isalpha())
    unknown = sum(count for word, count in words.items() if not grammar.knows(word))
    if 2 * unknown > words.total():
        share = f"{unknown / words.total():.0%} of the examples' words"
        print(f"vgnsl: warning: the grammar lacks {share}. Is --model right?", file=sys.stderr)


def _captions(arguments: argparse.Namespace, grammar: Parser) -> list[list[str]]:
    from vgnsl_plugin.corpora.reading import open_captions
    from vgnsl_plugin.corpora.tokens import tokens_of

    options = {"language": grammar.language or "en", "encoding": arguments.encoding}
    files = (open_captions(path, **options) for path in arguments.distil)
    return [tokens for file in files for tokens in tokens_of(file) if tokens]
