"""A GPU finds the places that the CPU finds. Without one, all of this skips."""

import numpy as np
import pytest
import torch

from tests.conftest import FIXTURES
from tests.support.detectors import tiny_grounding_dino, tiny_owlv2, tiny_owlvit
from tests.support.shapes import SHAPES, shapes_photo
from vgnsl_plugin.grounding import locate
from vgnsl_plugin.grounding.locating import locator_for

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def check_alike(photo, caption, spans, model):
    on_gpu, on_cpu = (
        locate(photo, caption, spans, model=model, threshold=-1, device=device)
        for device in (None, "cpu")
    )
    assert [own.found for own in on_gpu] == [True] * len(spans)
    for found, expected in zip(on_gpu, on_cpu, strict=True):
        # Not to the last bit: cuDNN convolves in TensorFloat-32.
        np.testing.assert_allclose(found.box, expected.box, atol=5e-3)
        assert found.score == pytest.approx(expected.score, abs=5e-3)


@pytest.mark.parametrize("build", [tiny_owlvit, tiny_owlv2, tiny_grounding_dino])
def test_a_detector(tmp_path, build):
    torch.manual_seed(0)
    for part in build(tmp_path):
        part.save_pretrained(tmp_path)
    assert locator_for(tmp_path).model.device.type == "cuda"
    check_alike(FIXTURES / "demo/coffee.jpg", "a cup and a spoon", [(0, 5), (10, 17)], tmp_path)


def test_a_model_of_regions(model):
    first, second = list(SHAPES)[:2]
    photo = shapes_photo((64, 64), {first: (0.25, 0.3), second: (0.75, 0.7)})
    assert locator_for(model).encoder.device.type == "cuda"
    check_alike(photo, f"a {first} beside a {second}", [(0, 2 + len(first))], model)
