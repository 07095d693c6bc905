"""A labelled model's scores beside spaCy's noun chunks, and on text as people type it."""

import argparse
import random
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import spacy

from vgnsl_plugin import Parser, Tree, load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.calibration import score_confidences
from vgnsl_plugin.parsers.loading import BUNDLED
from vgnsl_plugin.tables import find_phrases
from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.trees.escaping import unescape
from vgnsl_plugin.trees.tree import in_preorder

# `unseen_tags` drops any of these that an example of phrases_en has.
TAGS = """studio lighting, 8k, octane render, unreal engine 5, trending on artstation, bokeh,
highly detailed, photorealistic, depth of field, golden hour, volumetric fog, award-winning,
35mm, film grain, by greg rutkowski, in the style of studio ghibli, vaporwave, tilt-shift,
chiaroscuro, national geographic, kodak portra 400, low poly, ukiyo-e, whimsical, moody,
intricate linework, shot on iphone, subsurface scattering, gouache, desaturated, drone footage,
baroque, cel shaded, god rays, synthwave aesthetic, insanely ornate, overcast daylight"""


def unseen_tags(examples: Sequence[Path]) -> list[list[str]]:
    text = " ".join(
        f" {' '.join(t.tokens)} ".lower() for path in examples for t in read_trees(path)
    )
    return [tag.split() for tag in TAGS.split(",") if f" {tag.strip()} " not in text]


def letters_of(tree: Tree) -> str:
    """The sentence without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, "".join(tree.tokens).lower()))


def with_tags(parser: Parser, gold: list[Tree], tags: list[list[str]], count: int) -> list[float]:
    """The percentages of captions, and of tags, that are phrases."""
    rng, prompts, parts = random.Random(0), [], []
    for tree in gold:
        tokens = list(tree.tokens[: body_length(tree.tokens)])
        parts.append([(0, len(tokens))])
        for tag in rng.sample(tags, count):
            tokens += [",", *tag]
            parts[-1].append((len(tokens) - len(tag), len(tokens)))
        prompts.append(tokens)
    found = [
        [span in {node[1:] for node in tree.nodes()} for span in spans]
        for tree, spans in zip(parser.parse(prompts), parts)
    ]
    captions, appended = sum(f[0] for f in found), sum(sum(f[1:]) for f in found)
    return [100 * captions / len(gold), 100 * appended / count / len(gold)]


def as_written(tokens: Sequence[str]) -> str:
    """Raw text: brackets unescaped, and punctuation and clitics put back on their words."""
    text = " ".join(map(unescape, tokens))
    text = re.sub(r" ([.,;:!?%)]|'(?:s|m|d|re|ve|ll)\b|n't\b)", r"\1", text)
    return re.sub(r'" ([^"]*) "', r'"\1"', text.replace("( ", "("))


def from_offsets(tree: Tree, text: str, phrases: Iterable[tuple[str, int, int]]) -> Tree:
    """Phrases of `text`, given in characters, as a tree of the gold tokens that they touch."""
    letters = np.cumsum([0, *(not character.isspace() for character in text)])
    ends = np.cumsum([len("".join(unescape(token).split())) for token in tree.tokens])
    labels = [
        (label, int(ends.searchsorted(letters[i], "right")), int(ends.searchsorted(letters[j])) + 1)
        for label, i, j in phrases
    ]
    return Tree(tree.tokens, in_preorder(label[1:] for label in labels), labels=labels)


def raw_row(name: str, gold: list[Tree], parser: Parser, nlp: spacy.Language) -> None:
    """Our scores from raw text, and the base NP F1 of spaCy's noun chunks."""
    texts = [as_written(tree.tokens) for tree in gold]
    found, ours = find_phrases(texts, model=parser), [[] for _ in gold]
    for row, *phrase in zip(*(found[key] for key in ("id", "label", "start", "end"))):
        ours[row].append(phrase)
    theirs = [[("NP", c.start_char, c.end_char) for c in d.noun_chunks] for d in nlp.pipe(texts)]
    a, b = (score_trees(gold, [*map(from_offsets, gold, texts, own)]) for own in (ours, theirs))
    scores = a["f1"], a["labelled_f1"], a["base_np_f1"], b["base_np_f1"]
    print(f"| {name} |", " | ".join(f"{score:.1f}" for score in scores), "|")


def misspelt(word: str, rng: random.Random) -> str:
    """One word in ten of over three letters has two neighbouring letters swapped."""
    if len(word) < 4 or rng.random() > 0.1:
        return word
    at = rng.randrange(len(word) - 1)
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def without_stop(tree: Tree) -> Tree:
    end = body_length(tree.tokens) or len(tree.tokens)
    labels = [(label, i, min(j, end)) for label, i, j in tree.labels or () if i < end]
    tokens = [token.lower() for token in tree.tokens[:end]]
    return replace(Tree.from_spans(tokens, [node[1:] for node in labels]), labels=labels)


def row(name: str, gold: list[Tree], parse: Callable[[list], list[Tree]]) -> None:
    trees = parse([tree.tokens for tree in gold])
    scores = score_trees(gold, trees) | score_confidences(gold, trees)
    keys = "f1 labelled_f1 base_np_f1 calibration_error confident_precision confident_share"
    print(f"| {name} |", " | ".join(f"{scores[key]:.1f}" for key in keys.split()), "|")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "data", type=Path, help="the folder with coco/, multi30k/, prose/, treebanks/"
    )
    options.add_argument("--model", default="phrases_en")
    arguments = options.parse_args()
    parser, rng = load_parser(arguments.model), random.Random(0)
    files = {"MSCOCO": "coco/dev_trees.txt", "Multi30K": "multi30k/en_dev_trees.txt"}
    files |= {name: f"prose/{name}_trees.txt" for name in ("dialogue", "review")}
    sets = {name: read_trees(arguments.data / file) for name, file in files.items()}
    examples = [arguments.data / "coco/example_trees.txt", *BUNDLED.glob("phrases_en/*_trees.txt")]
    treebanks = sorted(arguments.data.glob("treebanks/*.txt.gz"))
    seen = {letters_of(tree) for path in examples + treebanks for tree in read_trees(path)}
    for name, gold in sets.items():
        sets[name] = [tree for tree in gold if letters_of(tree) not in seen]
        print(f"{name}: {len(gold) - len(sets[name])} sentences are left out as example trees")
    coco = sets["MSCOCO"]

    nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    print("| raw text | unlabelled | labelled | base NP | base NP, en_core_web_sm |")
    for name, gold in sets.items():
        raw_row(name, gold, parser, nlp)
    print("\n| gold tokens | unlabelled | labelled | base NP | calibration | precision | share |")
    for name, gold in sets.items():
        row(name, gold, parser.parse)
    row("MSCOCO, lower case and no full stop", list(map(without_stop, coco)), parser.parse)
    typos = [replace(t, tokens=[misspelt(word, rng) for word in t.tokens]) for t in coco]
    row("MSCOCO, with typos", typos, parser.parse)

    tags = unseen_tags(examples)
    for count in (1, 4):
        captions, appended = with_tags(parser, coco, tags, count)
        shares = f"{captions:.1f}% of captions and {appended:.1f}% of tags"
        print(f"With {count} of {len(tags)} unseen tags, {shares} are phrases")


if __name__ == "__main__":
    main()
