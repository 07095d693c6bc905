"""The pointing game: does a phrase's point lie in the box that people drew for it?

    python benchmarks/pointing.py DATA/entities/pointing.jsonl DATA/entities/photos

Each line has an `image`, a `caption` and `phrases`, each with `start`, `end` and a `box` from 0 to
1. A phrase with no point is a miss. Captioned things are often large and central, so two controls
stand beside the score: the photo's centre, and the point of a phrase from another photo.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from vgnsl_plugin.grounding.locating import locator_for

Box = Sequence[float]


def hits(point: Sequence[float] | None, box: Box) -> bool:
    return point is not None and box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def overlaps(found: Box | None, box: Box) -> bool:
    """Whether the intersection is at least half the union."""

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left, 0) * max(bottom - top, 0)

    if found is None:
        return False
    shared = area(*map(max, found[:2], box[:2]), *map(min, found[2:], box[2:]))
    return shared >= (area(*found) + area(*box) - shared) / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("phrases", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", default="vgnsl_regions")
    arguments = parser.parse_args()

    marked = defaultdict(list)
    for record in map(json.loads, arguments.phrases.read_text("utf-8").splitlines()):
        for phrase in record["phrases"]:
            text = record["caption"][phrase["start"] : phrase["end"]]
            marked[record["image"]].append((text, phrase["box"]))

    locator, generator = locator_for(arguments.model), random.Random(0)
    results = defaultdict(list)
    for image, phrases in tqdm(marked.items(), unit="photo", leave=False):
        grid = locator.encode(arguments.photos / image)
        others = [text for name in marked if name != image for text, _ in marked[name]]
        for text, box in phrases:
            own, *rivals = (
                locator.in_grid(grid, words, [(0, len(words))])[0]
                for words in (text, *generator.choices(others, k=5))
            )
            results["pointing game"].append(hits(own.point, box))
            results["  with another phrase's map"] += [hits(rival.point, box) for rival in rivals]
            results["  with the photo's centre"].append(hits((0.5, 0.5), box))
            results["boxes with an overlap of 0.5"].append(overlaps(own.box, box))
            results["  with the whole photo"].append(overlaps((0, 0, 1, 1), box))
            results["phrases with no point"].append(own.point is None)

    print(f"{len(results['pointing game'])} phrases in {len(marked)} photos, in percent")
    for name, outcomes in results.items():
        print(f"{name:30}{100 * sum(outcomes) / len(outcomes):6.1f}")


if __name__ == "__main__":
    main()
