"""How well and how fast each model finds phrases in photos, beside controls.

    OMP_NUM_THREADS=1 python benchmarks/pointing.py DATA/entities DATA/coco_boxes

Both folders have `photos/`. A line of `pointing.jsonl` has an `image`, a `caption` and `phrases`,
each with `start`, `end` and a `box` from 0 to 1. A line of `boxes.jsonl` has an `image`, five
`captions` and the `boxes` of each class of `classes.txt` that is present.

A point is right if it lies in the box that people drew, and a box if its overlap (IoU) with that
box is at least 0.5. A phrase with no place is a miss. Captioned things are often large and central,
so the controls are the photo's centre, the whole photo, and a phrase from another photo.
"""

import argparse
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import pipeline

from vgnsl_plugin.graphs import SceneGraph, scene_graphs
from vgnsl_plugin.grounding.detectors import OwlDetector
from vgnsl_plugin.grounding.locating import DEFAULT_MODEL, locator_for, objects_of, place, shown
from vgnsl_plugin.grounding.protocol import Locator

Box = Sequence[float]
Outcomes = Iterator[tuple[str, bool]]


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


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def entities(locator: Locator, folder: Path) -> Outcomes:
    """Each marked phrase, in its caption. Its best place is the one without any threshold."""
    photos, generator = defaultdict(list), random.Random(0)
    for record in read(folder / "pointing.jsonl"):
        spans = [(phrase["start"], phrase["end"]) for phrase in record["phrases"]]
        boxes = [phrase["box"] for phrase in record["phrases"]]
        photos[record["image"]].append((scene_graphs([record["caption"]])[0], spans, boxes))
    for image, captions in tqdm(photos.items(), unit="photo", leave=False, disable=None):
        encoded = locator.encode(shown(folder / "photos" / image))
        others = [(g, s) for n in photos if n != image for g, own, _ in photos[n] for s in own]
        for graph, spans, boxes in captions:
            best = place(locator, encoded, graph, spans, -1)
            alone = place(locator, encoded, SceneGraph(graph.text), spans, -1)
            nouns = [own.text.lower().split()[-1] for own in best]
            found = place(locator, encoded, graph, spans)
            for own, plain, kept, box, noun in zip(best, alone, found, boxes, nouns):
                other_graph, other_span = generator.choice(others)
                (other,) = place(locator, encoded, other_graph, [other_span], -1)
                yield "entities: pointing, best place", hits(own.point, box)
                yield "  control: the photo's centre", hits((0.5, 0.5), box)
                yield "  control: a phrase of another photo", hits(other.point, box)
                yield "entities: boxes, best place", overlaps(own.box, box)
                yield "  boxes without the graph", overlaps(plain.box, box)
                yield "  control: the whole photo", overlaps((0, 0, 1, 1), box)
                yield "entities: phrases found", kept.found
                yield "entities: found and boxed rightly", overlaps(kept.box, box)
                if Counter(nouns)[noun] > 1:
                    yield "entities: boxes of a noun that occurs twice", overlaps(own.box, box)
                    yield "  those without the graph", overlaps(plain.box, box)


def classes(locator: Locator, folder: Path) -> Outcomes:
    """Each class is asked for in each photo, as a caption of its own."""
    graphs = scene_graphs((folder / "classes.txt").read_text("utf-8").splitlines())
    for record in tqdm(read(folder / "boxes.jsonl"), unit="photo", leave=False, disable=None):
        encoded = locator.encode(shown(folder / "photos" / record["image"]))
        for name, drawn in record["boxes"].items():
            if 2 <= len(drawn) <= 4:
                yield from sides(locator, encoded, name, drawn)
        for graph in graphs:
            (own,) = place(locator, encoded, graph, [(0, len(graph.text))])
            if drawn := record["boxes"].get(graph.text):
                yield "coco: present classes found", own.found
                yield (
                    "coco: present classes boxed rightly",
                    any(overlaps(own.box, b) for b in drawn),
                )
                yield "  control: a box of the whole", any(overlaps((0, 0, 1, 1), b) for b in drawn)
            else:
                yield "coco: absent classes given a box", own.found


def sides(locator: Locator, encoded: Any, name: str, drawn: list[Box]) -> Outcomes:
    """Synthetic captions that ask for the leftmost and the rightmost instance of a class."""
    for side, outermost in (("left", min), ("right", max)):
        box = outermost(drawn, key=lambda box: box[0] + box[2])
        text, spans = f"The {name} on the {side}", [(0, len(f"The {name}"))]
        (own,) = place(locator, encoded, scene_graphs([text])[0], spans)
        (plain,) = place(locator, encoded, SceneGraph(text), spans)
        yield "coco: boxes of 'the X on the left', or right", overlaps(own.box, box)
        yield "  sides without the graph", overlaps(plain.box, box)


def seconds(locator: Locator, folder: Path, count: int) -> dict[str, float]:
    """CPU seconds for a photo with five captions, as the mean over the first `count` photos."""
    totals: dict[str, float] = defaultdict(float)
    if isinstance(locator, OwlDetector):  # a new one remembers no phrase
        model, processor = locator.model, locator.processor
        locator = OwlDetector(model, processor)
        parts = {"tokenizer": processor.tokenizer, "image_processor": processor.image_processor}
        detect = pipeline("zero-shot-object-detection", model, device=model.device, **parts)

    def ours() -> None:
        encoded = locator.encode(shown(path))
        for graph in scene_graphs(record["captions"]):
            place(locator, encoded, graph, objects_of(graph.text, locator))

    def own_pipeline() -> None:  # it runs the whole model for each phrase
        for labels in phrases:
            detect(str(path), candidate_labels=labels)

    @torch.inference_mode()
    def own_model() -> None:
        for labels in phrases:
            inputs = processor(images=shown(path), text=[labels], return_tensors="pt")
            model(**inputs.to(model.device))

    ways = {"this package": ours}
    if isinstance(locator, OwlDetector):
        ways |= {"its pipeline for each caption": own_pipeline}
        ways |= {"its model once for each caption": own_model}
    for record in read(folder / "boxes.jsonl")[:count]:
        path = folder / "photos" / record["image"]
        found = ([text[i:j] for i, j in objects_of(text, locator)] for text in record["captions"])
        phrases = list(filter(None, found))
        for name, way in ways.items():
            start = time.process_time()
            way()
            totals[name] += (time.process_time() - start) / count
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("entities", type=Path)
    parser.add_argument("coco_boxes", type=Path)
    parser.add_argument("--models", nargs="+", default=[DEFAULT_MODEL, "vgnsl_regions"])
    parser.add_argument("--timed-photos", type=int, default=2)
    arguments = parser.parse_args()
    for model in arguments.models:
        locator, results = locator_for(model), defaultdict(list)
        print(f"{model}, threshold {locator.threshold}: percent, and of how many")
        for name, outcome in (
            *entities(locator, arguments.entities),
            *classes(locator, arguments.coco_boxes),
        ):
            results[name].append(outcome)
        for name, outcomes in results.items():
            print(f"{name:46}{100 * sum(outcomes) / len(outcomes):6.1f}{len(outcomes):7,}")
        for name, spent in seconds(locator, arguments.coco_boxes, arguments.timed_photos).items():
            print(f"{'CPU s a photo: ' + name:46}{spent:6.1f}", flush=True)


if __name__ == "__main__":
    main()
