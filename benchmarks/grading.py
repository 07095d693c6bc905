"""How the caption metrics agree with people and with their peers, what fools them, and their speed.

    OMP_NUM_THREADS=1 python benchmarks/grading.py DATA [PART ...]

It needs scipy; pycocoevalcap, whose tokenizer needs Java; and for `factual`, FactualSceneGraph.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from grading_swaps import swapped_pairs
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from scipy.stats import kendalltau

from vgnsl_plugin.grading import chair, grade
from vgnsl_plugin.grading.claims import claims_of, claims_of_references
from vgnsl_plugin.grading.match import bag_cosine
from vgnsl_plugin.grading.spice import count_matches
from vgnsl_plugin.graphs.notation import write_notation

CIDER = """
import json, sys
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
files = [{}, {}]
for by_image, path in zip(files, sys.argv[1:]):
    for row in json.load(open(path)):
        by_image.setdefault(row["image_id"], []).append(row)
Cider().compute_score(*map(PTBTokenizer().tokenize, files))
"""


def read(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def cider(captions: list[str], references: list[list[str]]) -> list[float]:
    groups = references + [[caption] for caption in captions]
    rows = {
        i: [{"caption": " ".join(text.split())} for text in own] for i, own in enumerate(groups)
    }
    tokens, count = PTBTokenizer().tokenize(rows), len(captions)
    gts, res = ({i: tokens[start + i] for i in range(count)} for start in (0, count))
    return list(Cider().compute_score(gts, res)[1])


def bag(captions: list[str], references: list[list[str]]) -> list[float]:
    return list(map(bag_cosine, claims_of(captions), claims_of_references(references)))


METRICS: dict[str, Callable[[list[str], list[list[str]]], list[float]]] = {
    "match": lambda captions, references: grade(captions, references).scores,
    "its bag of words": bag,
    "spice (not Java's)": lambda captions, references: grade(captions, references, "spice").scores,
    "CIDEr": cider,
}


def agreement(data: Path) -> None:
    """Kendall's τc with the experts, and how often the better caption of a pair scores higher."""
    rated = read(data / "judgements/flickr8k_expert.jsonl")
    paired = [read(data / f"judgements/{name}.jsonl") for name in ("pascal50s", "discourse_foil")]

    def tau(scores: list[float]) -> float:
        ratings = [rating for row in rated for rating in row["ratings"]]
        return 100 * kendalltau(np.repeat(scores, 3), ratings, variant="c").statistic

    print(f"{'a tie counts half':20} Flickr8k-Expert  Pascal-50S  DiscourseFOIL  swaps (no ties)")
    found = {}
    for name, metric in METRICS.items():
        found[name] = metric([row["caption"] for row in rated], [r["references"] for r in rated])
        print(f"{name:20} {tau(found[name]):15.1f}", end="")
        for rows, width in zip([*paired, swapped_pairs()], [12, 15, 7]):
            captions = [row[side] for side in ("better", "worse") for row in rows]
            scores = metric(captions, [row["references"] for row in rows] * 2)
            signs = np.sign(np.subtract(*np.reshape(scores, (2, -1))).round(6))
            print(f"{50 + 50 * signs.mean():{width}.1f}", end="")
        print(f" ({100 * np.mean(signs > 0):.1f})", flush=True)
    java, ours = [row["java_spice"] for row in rated], found["spice (not Java's)"]
    print(f"{'SPICE in Java':20} {tau(java):15.1f}")
    print(f"spice against Java's: Pearson's r {np.corrcoef(java, ours)[0, 1]:.3f}, ", end="")
    print(f"means {100 * np.mean(ours):.1f} and {100 * np.mean(java):.1f}")


def hallucination(data: Path) -> None:
    """CHAIR beside the published script's, with a sample of the captions on which they differ."""
    true = {row["image_id"]: row["objects"] for row in read(data / "chair/objects.jsonl")}
    synonyms, differences = data / "chair/synonyms.txt", []
    for model in "llava-1.5", "instructblip":
        rows = read(data / f"chair/{model}.jsonl")
        captions, objects = [r["caption"] for r in rows], [true[r["image_id"]] for r in rows]
        invented = np.array([len(row["script_hallucinated"]) for row in rows])
        share = invented.sum() / sum(len(row["script_mentioned"]) for row in rows)
        print(f"{model}, the script: CHAIRs {(invented > 0).mean():.1%}, CHAIRi {share:.1%}")
        for name, classes in ("our classes", None), ("its synonyms", synonyms):
            ours = chair(captions, objects, classes)
            print(f"  ours, with {name}: CHAIRs {ours.chair_s:.1%}, CHAIRi {ours.chair_i:.1%}")
        for row, own in zip(rows, ours.hallucinated):
            theirs, own = Counter(row["script_hallucinated"]), Counter(own)
            differences += [("the script", name, row["caption"]) for name in theirs - own]
            differences += [("ours", name, row["caption"]) for name in own - theirs]
    print("invented objects that only one counts:", dict(Counter(row[0] for row in differences)))
    terms = {row[0]: row for line in synonyms.read_text().splitlines() if (row := line.split(", "))}
    for side, name, caption in random.Random(0).sample(differences, 40):
        words = caption.split()
        places = [i for i, w in enumerate(words) if w.lower().startswith(tuple(terms[name]))]
        quotes = [" ".join(words[max(i - 3, 0) : i + 3]) for i in places]
        print(f"  only {side}, {name}: {' | '.join(quotes[:4])}")


def read_coco(data: Path, split: str) -> tuple[list[list[str]], list[list[str]]]:
    """The captions and the objects of each photo that has five captions."""
    stem, photos = f"{data}/coco_objects/{split}", defaultdict(list)
    ids, texts = (Path(f"{stem}_{end}.txt").read_text().splitlines() for end in ("ids", "caps"))
    for photo, text in zip(ids, texts, strict=True):
        photos[photo].append(text)
    names = np.array((data / "coco_boxes/classes.txt").read_text().splitlines())
    objects = [names[row[:80] > 0].tolist() for row in np.load(f"{stem}_ims.npy")]
    kept = [pair for pair in zip(photos.values(), objects, strict=True) if len(pair[0]) == 5]
    return [own for own, _ in kept], [own for _, own in kept]


def factual(data: Path) -> None:
    """`spice` beside FACTUAL's scorer, on the same graphs: one MSCOCO caption against four."""
    from factual_scene_graph.evaluation.spice_evaluation import eval_spice

    photos = [[list(own.facts) for own in claims_of(p)] for p in read_coco(data, "dev")[0]]
    for merge in False, True:
        ours, theirs = [], []
        for caption, *references in photos:
            ours.append(count_matches(caption, chain(*references), merge)["All"].scores[0])
            graphs = list(map(write_notation, references))
            theirs.append(eval_spice(write_notation(caption), graphs, merge))
        print(f"{merge=}: means {np.mean(ours):.2%} and {np.mean(theirs):.2%}, ", end="")
        print(f"equal for {np.isclose(ours, theirs).sum()} of {len(photos)} captions")


def fooling(data: Path) -> None:
    """Each trick's scores, against four captions of each of MSCOCO's photos."""
    photos, objects = read_coco(data, "dev")
    own, references, draw = [p[0] for p in photos], [p[1:] for p in photos], random.Random(0)
    tricks = {
        "a person's caption": own,
        "the same, five times over": [" ".join([text] * 5) for text in own],
        "only its first three words": [" ".join(text.split()[:3]) for text in own],
        "its words, shuffled": [" ".join(draw.sample(t.split(), len(t.split()))) for t in own],
        "the same, then 20 other photos'": [
            " ".join([text, *draw.sample(own, 20)]) for text in own
        ],
        "another photo's": own[1:] + own[:1],
        "'man' for every photo": ["man"] * len(own),
    }
    print(f"{len(own)} photos {'match':>29} spice CHAIRs CHAIRi recall")
    for name, texts in tricks.items():
        found = chair(texts, objects)
        scores = [grade(texts, references, metric).mean for metric in ("match", "spice")]
        scores += [found.chair_s, found.chair_i, found.recall]
        print(f"{name:33}", *(f"{100 * score:6.1f}" for score in scores))


def speed(data: Path) -> None:
    """CPU seconds of a whole process and its children, for 30,000 texts of MSCOCO."""
    photos, objects = read_coco(data, "train")
    files = {
        "references": [(i, text) for i in range(5000) for text in photos[i]],
        "captions": [(i, photos[5000 + i][0]) for i in range(5000)],
        "objects": [(i, objects[i]) for i in range(5000)],
    }
    ours = ["-m", "vgnsl_plugin", "grade", "captions.json", "--references", "references.json"]
    commands = {
        "vgnsl grade, all metrics": [*ours, "--objects", "objects.json"],
        "pycocoevalcap's CIDEr and tokenizer": ["-c", CIDER, "references.json", "captions.json"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in files.items():
            records = [{"image_id": image, "caption": value} for image, value in rows]
            Path(folder, f"{name}.json").write_text(json.dumps(records))
        seconds = defaultdict(list)
        for name, command in [*commands.items()] * 3:
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
            seconds[name].append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)
    for name, runs in seconds.items():
        print(f"{name}: {np.median(runs):.1f}, the median of {np.round(runs, 1)}")


def main() -> None:
    parts = {part.__name__: part for part in (agreement, hallucination, factual, fooling, speed)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    arguments = options.parse_args()
    for name in arguments.parts or parts:
        print(f"\n{parts[name].__doc__}")
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
