"""How often the objects of prompts and alt-texts are right, and how often plurals' lemmas are.

The chunks in `labels/objects_*.tsv` are model-labelled and held out, so only totals are printed.
A visual row is right if it ends within a visual chunk, at its head or later. Each chunk counts for
one row at most. Any other visual row is wrong.
"""

import argparse
import csv
import sys
from pathlib import Path

import spacy

from vgnsl_plugin.tables import find_objects

LABELS = Path(__file__).with_name("labels")
SETS = {"objects_users.tsv": "users.txt", "objects_users_second.tsv": "users.txt"}
SETS["objects_alt_texts.tsv"] = "conceptual_captions.txt"
FRAMES = ["The {} are here.", "We saw two {} today.", "She talks about these {}."]


def print_visual(labels: Path, source: Path) -> None:
    with open(labels, encoding="utf-8") as file:
        rows = list(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t"))
    texts, lines = source.read_text("utf-8").split("\n"), sorted({int(r["line"]) for r in rows})
    found = find_objects([texts[line - 1] for line in lines], lines)
    ends = set(zip(found["id"].tolist(), found["end"].tolist()))
    wanted = [row for row in rows if row["visual"] == "1"]
    right = sum(
        any((int(r["line"]), end + 1) in ends for end in range(int(r["head_start"]), int(r["end"])))
        for r in wanted
    )
    print(
        f"{labels.name}: precision {100 * right / len(found['id']):.1f} of {len(found['id'])} rows,"
        f" recall {100 * right / len(wanted):.1f} of {len(wanted)} chunks"
    )


def print_plurals(folder: Path) -> None:
    """The nouns are the commonest in WordNet's tagged texts. Its exceptions give their plurals."""
    sys.path.append(str(Path(__file__).parents[1] / "tools/phrases_en"))
    from lemma_rules import inflected
    from wordnet import Nouns

    wordnet = Nouns(folder)
    irregular = {own[0]: plural for plural, own in wordnet.irregular.items() if plural != own[0]}
    common = [
        n for n, _ in wordnet.counts.most_common() if n.isalpha() and wordnet.common_senses(n)
    ]
    plurals = {
        noun: irregular.get(
            noun, noun[:-2] + "en" if noun.endswith("man") else inflected(noun, "s")
        )
        for noun in common[:3000]
    }
    plurals["human"] = "humans"
    nlp = spacy.blank("en")
    nlp.add_pipe("vgnsl_parser", config={"model": "phrases_en"})
    for frame in FRAMES:
        docs, at = nlp.pipe(map(frame.format, plurals.values())), frame.index("{")
        lemmas = [next(token.lemma_ for token in doc if token.idx == at) for doc in docs]
        wrong = {plurals[noun]: lemma for noun, lemma in zip(plurals, lemmas) if noun != lemma}
        print(f"plurals in {frame!r}: {100 - 100 * len(wrong) / len(plurals):.1f}", *wrong)


def print_classes(path: Path) -> None:
    """`skis` has the name `ski`, and the other classes are their own names."""
    classes = path.read_text("utf-8").splitlines()
    for frame in ["There is a {} in the picture.", "A woman looks at the {}.", "The {} is here."]:
        found = find_objects([*map(frame.format, classes)], classes)
        whole = {i for i, n in zip(found["id"], found["name"]) if n == {"skis": "ski"}.get(i, i)}
        print(f"classes in {frame!r}: {len(whole)} of {len(classes)}", sorted({*classes} - whole))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="the folder with prompts/ and coco_boxes/")
    options.add_argument("wordnet", type=Path, help="WordNet 3.0's folder with index.noun")
    arguments = options.parse_args()
    for labels, source in SETS.items():
        print_visual(LABELS / labels, arguments.data / "prompts" / source)
    print_plurals(arguments.wordnet)
    print_classes(arguments.data / "coco_boxes/classes.txt")


if __name__ == "__main__":
    main()
