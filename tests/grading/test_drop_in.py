"""`Spice` in the place of pycocoevalcap's."""

import json
from math import isnan

import pycocoevalcap.eval
import pytest
from pycocotools.coco import COCO

from vgnsl_plugin.grading import Spice

pytestmark = pytest.mark.filterwarnings("ignore:spice is over")


class Tokenizer:
    """In the place of the one that needs Java."""

    def tokenize(self, rows):
        return {key: [r["caption"].lower().rstrip(".") for r in own] for key, own in rows.items()}


def test_it_runs_in_pycocoevalcaps_own_loop(tmp_path, monkeypatch):
    references = [(1, "A red bus."), (1, "A bus."), (2, "Two cats on a couch.")]
    annotations = [{"id": n, "image_id": i, "caption": t} for n, (i, t) in enumerate(references)]
    document = {"info": {}, "images": [{"id": 1}, {"id": 2}], "annotations": annotations}
    (tmp_path / "references.json").write_text(json.dumps(document))
    coco = COCO(tmp_path / "references.json")
    results = [(1, "A blue bus."), (2, "Two cats on a sofa.")]
    loaded = coco.loadRes([{"image_id": image, "caption": text} for image, text in results])
    monkeypatch.setattr(pycocoevalcap.eval, "Spice", Spice)
    monkeypatch.setattr(pycocoevalcap.eval, "PTBTokenizer", Tokenizer)
    monkeypatch.setattr(pycocoevalcap.eval, "Meteor", pycocoevalcap.eval.Rouge)  # it needs Java too
    evaluation = pycocoevalcap.eval.COCOEvalCap(coco, loaded)
    with pytest.warns(UserWarning, match="not the Java parser's figure"):
        evaluation.evaluate()

    assert evaluation.eval["SPICE"] == 0.75
    bus, cats = (evaluation.imgToEval[image]["SPICE"] for image in (1, 2))
    assert bus["All"] == {"f": 0.5, "pr": 0.5, "re": 0.5, "tp": 1, "fp": 1, "fn": 1, "numImages": 1}
    assert set(bus) == {"All", "Object", "Attribute", "Relation", "Cardinality", "Color", "Size"}
    assert (bus["Color"]["f"], cats["Cardinality"]["f"], cats["Relation"]["f"]) == (0, 1, 1)
    assert isnan(bus["Relation"]["f"]) and isnan(cats["Color"]["f"])


def test_the_scores_come_in_the_order_of_the_sorted_ids():
    _, items = Spice().compute_score({9: ["a dog"], 3: ["a dog"]}, {9: ["a dog"], 3: [""]})
    assert [item["All"]["f"] for item in items] == [0, 1]


@pytest.mark.parametrize("results", [{2: ["a dog"]}, {1: ["a dog", "a cat"]}, {1: "a"}])
def test_each_id_needs_one_caption(results):
    with pytest.raises(ValueError, match="the id"):
        Spice().compute_score({1: ["a dog"]}, results)
