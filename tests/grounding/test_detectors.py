"""The real models on a real photo, and other detectors against transformers' own decoding."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from tests.conftest import FIXTURES
from tests.support.detectors import tiny_grounding_dino, tiny_owlv2
from vgnsl_plugin import InputError
from vgnsl_plugin.cli import ground
from vgnsl_plugin.grounding import locate
from vgnsl_plugin.grounding.locating import DEFAULT_MODEL

COFFEE = FIXTURES / "demo/coffee.jpg"
CUP, SPOON = (0.29, 0.04, 0.68, 0.75), (0.54, 0.17, 0.71, 0.82)


def test_the_default_model_boxes_what_is_there_and_nothing_else():
    assert ground._DEFAULT_MODEL == DEFAULT_MODEL
    photo, pair = Image.open(COFFEE), Image.new("RGB", (1200, 400))
    cup, spoon, elephant = locate(photo, "A cup, a spoon and an elephant")
    assert box_iou(torch.tensor([cup.box]), torch.tensor([CUP])) > 0.5
    assert spoon.box[1:] == pytest.approx(SPOON[1:], abs=0.05)  # its left edge takes in the cup
    assert (elephant.found, elephant.point, elephant.boxes) == (False, None, ())

    for left in (0, 600):
        pair.paste(photo, (left, 0))
    caption = f"A cup on the right and another cup stand by two {'very, ' * 20}shiny spoons."
    right, left, spoons = locate(pair, caption)
    assert (left.point[0], right.point[0]) == pytest.approx((0.24, 0.74), abs=0.03)
    first, second = sorted(spoons.boxes)
    assert first[0] < 0.31 < first[2] < 0.5 < second[0] < 0.81 < second[2]


def test_vgnsl_regions_points_at_the_man_and_the_grass():
    caption = "A man on the grass with a giraffe"
    man, grass, giraffe = locate(FIXTURES / "demo/camera.jpg", caption, model="vgnsl_regions")
    assert man.point[0] < 0.55 and man.point[1] > 0.1 and grass.point[1] > 0.55
    assert (giraffe.point, giraffe.score) == (None, None)


@pytest.mark.parametrize("build, text", [(tiny_owlv2, "cup"), (tiny_grounding_dino, "cup.")])
def test_other_detectors_give_their_own_best_box(tmp_path, build, text):
    torch.manual_seed(0)
    model, processor = build(tmp_path)
    model.eval().save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    outputs = model(**processor(images=Image.open(COFFEE), text=text, return_tensors="pt"))
    (expected,) = processor.post_process_grounded_object_detection(
        outputs, threshold=0.0, target_sizes=[(400, 600)]
    )
    box = expected["boxes"][expected["scores"].argmax()].detach().numpy() / [600, 400, 600, 400]
    (cup,) = locate(COFFEE, "cup", [(0, 3)], model=tmp_path, threshold=-1, device="cpu")
    assert cup.box == pytest.approx(box.clip(0, 1), abs=1e-3)
    assert cup.score == pytest.approx(expected["scores"].max().item(), abs=1e-3)


@pytest.mark.parametrize(
    "photo, options, message",
    [
        (np.ones((9, 9, 3)), {}, "must be a path or a PIL image"),
        (COFFEE, {"encoder": "resnet50"}, "only a model of regions takes an encoder"),
        (COFFEE, {"device": "abacus"}, "device 'abacus'"),
        (COFFEE, {"model": "facebook/dinov2-small"}, "can't be loaded as a zero-shot detector"),
        (COFFEE, {"model": "runs/model.tar.gz"}, "no such file"),
    ],
)
def test_faults_are_named(photo, options, message):
    with pytest.raises(InputError, match=message):
        locate(photo, "a cup", **options)
