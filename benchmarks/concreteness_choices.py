"""How the concreteness baselines' F1 moves with choices that the paper leaves open.

F1 is corpus F1 in the `vgnsl` convention, on the MSCOCO dev trees (model-labelled).
"""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

from vgnsl_plugin import read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.files import stream_lines
from vgnsl_plugin.systems.concreteness.parser import concreteness_merges, rescale
from vgnsl_plugin.systems.concreteness.ratings import read_ratings
from vgnsl_plugin.systems.concreteness.turney import estimate_ratings
from vgnsl_plugin.trees.decoding import from_merges
from vgnsl_plugin.trees.tree import Tree

Scorer = Callable[[str], float | None]


def f1(gold: list[Tree], score: Scorer, right_weight: float) -> float:
    trees = []
    for tree in gold:
        merges = concreteness_merges(rescale([*map(score, tree.tokens)]), right_weight)
        trees.append(Tree(tree.tokens, from_merges(merges)))
    return score_trees(gold, trees, "vgnsl")["f1"]


def any_case(ratings: dict[str, float]) -> Scorer:
    return lambda token: ratings.get(token.lower())


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="has coco/, concreteness/ and multi30k/")
    data = options.parse_args().data
    gold = read_trees(data / "coco/dev_trees.txt")
    brysbaert = read_ratings(data / "concreteness/brysbaert.tsv")
    mrc = read_ratings(data / "concreteness/mrc.csv")
    text = (line.lower().split() for line in stream_lines(data / "multi30k/en_text_only.txt.gz"))
    lines = [[word for word in line if word[0].isalnum()] for line in text]
    estimates = estimate_ratings([], mrc, lines, window=2, neighbours=20)
    but_participles = {word: value for word, value in estimates.items() if not word.endswith("ing")}
    scorers = {
        "Turney": any_case(mrc | estimates),
        "Turney, no estimates for words in -ing": any_case(mrc | but_participles),
        "Turney, no estimates": any_case(mrc),
        "Brysbaert": any_case(brysbaert),
        "Brysbaert, capitalised words unrated": brysbaert.get,
        "Brysbaert, plurals rated as singulars": any_case(
            {f"{word}s": value for word, value in brysbaert.items()} | brysbaert
        ),
        "Brysbaert, the full stop rated as an average word": any_case(
            brysbaert | {".": statistics.fmean(brysbaert.values())}
        ),
    }
    print("| ratings | F1 | F1 with +HI |\n|---|---|---|")
    for name, score in scorers.items():
        print(f"| {name} | {f1(gold, score, 1):.1f} | {f1(gold, score, 20):.1f} |", flush=True)


if __name__ == "__main__":
    main()
