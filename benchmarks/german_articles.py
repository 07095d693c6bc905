"""Where VG-NSL without the bias attaches articles: in English, in German, and with one German form.

It prints each seed's corpus F1 on Multi30K's model-labelled validation trees, and the share of
articles inside a caption that are joined to the word before them. Gold trees give about 1%.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from vgnsl_plugin import load_parser, read_trees
from vgnsl_plugin.evaluation.brackets import score_trees
from vgnsl_plugin.experiments.plans import Row, load_plan
from vgnsl_plugin.experiments.recording import train
from vgnsl_plugin.experiments.runs import plan_runs
from vgnsl_plugin.files import stream_lines

ENGLISH = {"a", "an", "the"}
GERMAN = {
    "ein",
    "eine",
    "einem",
    "einen",
    "einer",
    "eines",
    "das",
    "dem",
    "den",
    "der",
    "des",
    "die",
}


def report(name: str, row: Row, articles: set[str], output: Path, merge: bool = False) -> None:
    """Train the row's seeds and score their last epoch. `merge` writes every article as "ein"."""

    def written(tokens: list[str]) -> list[str]:
        return ["ein" if merge and token in articles else token for token in tokens]

    overrides, gold = dict(row.overrides), read_trees(row.test)
    if merge:
        corpus, path = overrides["train_data_path"], output / "one_article.txt"
        lines = (" ".join(written(line.split())) for line in stream_lines(corpus["captions"]))
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        overrides["train_data_path"] = corpus | {"captions": str(path)}
    for run in plan_runs(row.config, overrides, range(1, row.seeds + 1), output):
        train(run := replace(run, keep_epochs=True))  # as the plan does, so they share runs
        trees = load_parser(run.folder).parse([written(tree.tokens) for tree in gold])
        share = fmean(
            any(end == place + 1 for _, end in tree.spans)
            for tree in trees
            for place in range(1, len(tree.tokens) - 1)
            if tree.tokens[place] in articles
        )
        f1 = score_trees(gold, trees)["f1"]
        print(f"{name}, seed {run.seed}: F1 {f1:.1f}, {share:.0%} joined to the word before")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", help="has multi30k/ and flickr8k/")
    options.add_argument("output", type=Path, help="the output folder of the plan multi30k")
    given = options.parse_args()
    rows = {row.label: row for row in load_plan("multi30k", {"data": given.data}).sections[0].rows}
    report("English", rows["English, VG-NSL"], ENGLISH, given.output)
    report("German", rows["German, VG-NSL"], GERMAN, given.output)
    report("German, one form", rows["German, VG-NSL"], GERMAN, given.output, merge=True)


if __name__ == "__main__":
    main()
