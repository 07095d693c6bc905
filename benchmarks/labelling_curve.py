"""How a labeller's scores grow with its examples: the curve of docs/labelling.md."""

import argparse
import random
from statistics import mean, stdev

from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.evaluation.calibration import score_confidences
from vgnsl_plugin.systems.labeller.fitting import fit_labeller

COLUMNS = {
    "f1": "unlabelled",
    "labelled_f1": "labelled",
    "base_np_f1": "base NP",
    "calibration_error": "calibration error",
    "confident_precision": "precision above 0.9",
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("examples", help="labelled trees to draw from")
    options.add_argument("gold", help="other labelled trees, to score on")
    options.add_argument("--model", default="grammar_en")
    options.add_argument("--sizes", type=int, nargs="+", default=[10, 20, 50, 200, 1000])
    options.add_argument("--draws", type=int, default=5)
    arguments = options.parse_args()
    grammar, gold = load_parser(arguments.model), read_trees(arguments.gold)
    sentences = [tree.tokens for tree in gold]
    scored = {" ".join(tokens).lower().rstrip(" .") for tokens in sentences}
    pool = read_trees(arguments.examples)
    pool = [tree for tree in pool if " ".join(tree.tokens).lower().rstrip(" .") not in scored]

    print("| examples |", " | ".join(COLUMNS.values()), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for size in arguments.sizes:
        draws = []
        for seed in range(arguments.draws):
            trees = fit_labeller(grammar, random.Random(seed).sample(pool, size)).parser.parse(
                sentences
            )
            draws.append(score_trees(gold, trees) | score_confidences(gold, trees))
        columns = [[draw[key] for draw in draws] for key in COLUMNS]
        cells = [f"{mean(c):.1f}" + (f" ± {stdev(c):.1f}" if len(c) > 1 else "") for c in columns]
        print(f"| {size:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
