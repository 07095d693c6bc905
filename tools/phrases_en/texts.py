"""The trees and texts that phrases_en learns from. All of them may be used commercially."""

import gzip
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from vgnsl_plugin import Tree, read_trees
from vgnsl_plugin.parsers.loading import BUNDLED
from vgnsl_plugin.text.markup import hide_markup
from vgnsl_plugin.text.offsets import split_with_offsets
from vgnsl_plugin.text.sentences import sentence_starts
from vgnsl_plugin.text.tokenizer import tokenize

LABELS = ["NP", "VP", "PP", "S", "ADVP", "SBAR", "ADJP", "WHNP", "PRT", "FRAG", "PRN", "WHADVP"]
LABELS += ["NX", "QP", "SQ", "INTJ", "SBARQ", "SINV", "UCP", "CONJP", "WHPP", "WHADJP", "X"]
OURS = BUNDLED / "phrases_en"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def lines(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


def long_captions(data: Path) -> list[str]:
    with gzip.open(data / "long_captions/train.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line)["caption"] for line in file]


def prompts(data: Path) -> list[str]:
    """PartiPrompts, and a third of the alt-texts of Conceptual Captions."""
    parti = [line.split("\t")[0] for line in lines(data / "prompts/parti.tsv")[1:]]
    return parti + lines(data / "prompts/conceptual_captions.txt")[::3]


def is_clean(tokens: Sequence[str]) -> bool:
    """Some of MASC's sentences have garbled characters, or a transcriber's <marks>."""
    return not any("â" in token or token.startswith("<") for token in tokens)


def example_trees(data: Path) -> tuple[list[Tree], list[Tree]]:
    """The example trees of prose, and those of captions and prompts, with only our labels."""
    prose = [data / "treebanks/masc.txt.gz", data / "treebanks/gum.txt.gz"]
    captions = [data / "coco/example_trees.txt", OURS / "prompt_trees.txt"]
    prose_trees, caption_trees = (
        [
            replace(tree, labels=labels)
            for path in paths
            for tree in read_trees(path)
            if is_clean(tree.tokens) and (labels := [n for n in tree.labels if n[0] in LABELS])
        ]
        for paths in (prose, captions)
    )
    return prose_trees, caption_trees


def plain_sentences(data: Path) -> Iterator[tuple[str, set[tuple[str, ...]]]]:
    """The name and the distinct tokenised sentences of each source that has no trees."""
    coco = lines(data / "coco_objects/train_caps.txt")[::2]
    sources = {"long_captions": long_captions(data), "coco": coco, "prompts": prompts(data)}
    for name, texts in sources.items():
        sentences = set()
        for text in map(hide_markup, texts):
            (words,), starts, ends = split_with_offsets([text], tokenize)
            cuts = [0, *sentence_starts(words, text, starts, ends), len(words)]
            sentences |= {tuple(words[i:j]) for i, j in pairwise(cuts) if j > i}
        yield name, sentences
