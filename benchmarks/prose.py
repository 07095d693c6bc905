"""Sentence F1 on prose, `pcfg` convention: trivial trees, two grammars, and one with examples."""

import argparse
from pathlib import Path

from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.systems.labeller.fitting import fit_labeller

EXAMPLES = 200


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", help="a run of grammar_prose.jsonnet")
    options.add_argument("trees", nargs=2, type=Path, help="two files of labelled trees")
    arguments = options.parse_args()
    golds = [read_trees(path) for path in arguments.trees]
    grammar = load_parser(arguments.model)
    rows = {name: [load_parser(name)] * 2 for name in ("right_punct", "grammar_en")}
    rows["this grammar"] = [grammar] * 2
    # Each file is scored with examples from the other, so no scored tree is an example.
    rows[f"this grammar, with {EXAMPLES} example trees"] = [
        fit_labeller(grammar, other[:EXAMPLES])[0] for other in reversed(golds)
    ]
    print("| parser |", " | ".join(path.stem for path in arguments.trees), "|\n|---|---|---|")
    for name, parsers in rows.items():
        scores = [
            score_trees(gold, parser.parse([tree.tokens for tree in gold]), "pcfg")["sentence_f1"]
            for gold, parser in zip(golds, parsers)
        ]
        print(f"| {name} | {scores[0]:.1f} | {scores[1]:.1f} |")


if __name__ == "__main__":
    main()
