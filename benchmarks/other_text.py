"""Signs of how a grammar fares on text that has no gold trees. They are no measure of accuracy."""

import argparse
from pathlib import Path
from statistics import mean

import spacy

from vgnsl_plugin import load_parser
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.files import read_lines
from vgnsl_plugin.text.tokenizer import tokenize


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument(
        "files", nargs="+", type=Path, help="English text; no sentence spans lines"
    )
    options.add_argument("--model", default="grammar_en")
    arguments = options.parse_args()
    parser, right = load_parser(arguments.model), load_parser("right_punct")
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")

    print("| text | sentences | unknown words | mean confidence | shared with right_punct |")
    print("|---|---|---|---|---|")
    for path in arguments.files:
        found = (tokenize(s.text) for doc in nlp.pipe(read_lines(path)) for s in doc.sents)
        sentences = [tokens for tokens in found if 5 <= len(tokens) <= 40]
        trees = parser.parse(sentences)
        unknown = mean(not parser.knows(t) for tokens in sentences for t in tokens if t.isalpha())
        confidence = mean(value for tree in trees for value in tree.confidences or ())
        shared = score_trees(right.parse(sentences), trees)["f1"]
        cells = f"{len(trees):,} | {unknown:.1%} | {confidence:.2f} | {shared:.0f}%"
        print(f"| {path.name} | {cells} |")


if __name__ == "__main__":
    main()
