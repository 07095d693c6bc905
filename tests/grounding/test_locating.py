import numpy as np
import pytest
from PIL import Image

from tests.support.commands import predict
from tests.support.shapes import RADIUS, shapes_photo
from vgnsl_plugin import InputError, load_parser
from vgnsl_plugin.grounding import heat, locate
from vgnsl_plugin.parsers.storage import save_parser

CENTRES = {
    "red square": (0.12, 0.2),
    "blue ball": (0.88, 0.3),
    "green triangle": (0.3, 0.82),
    "yellow stone": (0.7, 0.75),
}
CAPTION = "A red square, a blue ball and a green triangle beside a yellow stone."


def assert_found(locations):
    assert [found.text[2:] for found in locations] == list(CENTRES)
    for found, (x, y) in zip(locations, CENTRES.values()):
        assert CAPTION[found.start : found.end] == found.text
        assert found.point == pytest.approx((x, y), abs=0.1)
        expected = np.clip([x - RADIUS, y - RADIUS, x + RADIUS, y + RADIUS], 0, 1)
        assert found.box == pytest.approx(expected, abs=0.13)
        assert found.heat.shape == (32, 32) and found.heat.max() == 1


@pytest.mark.parametrize("size", [(64, 64), (900, 200), (150, 400)])
def test_each_shape_is_found_in_a_photo_of_any_proportions(model, size):
    assert_found(locate(shapes_photo(size, CENTRES), CAPTION, model=model))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tiff"])
def test_places_are_those_in_the_photo_as_it_is_shown(model, tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    shapes_photo((300, 120), CENTRES).rotate(90, expand=True).save(tmp_path / name, exif=exif)
    assert_found(locate(tmp_path / name, CAPTION, model=model))
    with Image.open(tmp_path / name) as photo:
        for _ in range(2):  # the caller's photo is left as it was
            assert_found(locate(photo, CAPTION, model=model))


def test_a_phrase_needs_a_known_head_noun_or_its_singular(model):
    photo = shapes_photo((64, 64), CENTRES)
    for text in ("zorb", "a zorb", "a blue zorb", "a zorb beside a ball", "...", " "):
        (found,) = locate(photo, text, [(0, len(text))], model=model)
        assert (found.point, found.box, found.score, found.heat) == (None,) * 4
    for text in ("a zorby BLUE ball", "sky-blue", "balls"):
        (found,) = locate(photo, text, [(0, len(text))], model=model)
        assert found.point == pytest.approx(CENTRES["blue ball"], abs=0.1)


def test_regions_of_ones_own(model, tmp_path):
    from vgnsl_plugin.corpora.encoder import encode_photos

    shapes_photo((64, 64), CENTRES).save(tmp_path / "a.png")
    features = encode_photos(tmp_path / "a.png", model.replace("run/model.tar.gz", "corpus"))
    cells = [int(8 * y) * 8 + int(8 * x) for x, y in CENTRES.values()]
    boxes = [(x - 0.1, y - 0.1, x + 0.1, y + 0.1) for x, y in CENTRES.values()]
    found = locate(features[cells], CAPTION, model=model, boxes=boxes)
    assert [place.box for place in found] == boxes
    found = locate(features[cells], CAPTION, model=model)
    assert [(place.heat.argmax(), place.point) for place in found] == [(n, None) for n in range(4)]

    (output,) = predict(model, [{"tokens": ["blue"], "image": features[cells].tolist()}], tmp_path)
    (best,) = locate(features[cells], "blue", [(0, 4)], model=model)
    assert output["grounding"][0]["similarity"] == pytest.approx(best.score, abs=1e-4)
    assert load_parser(model).encoding["encoder"]["grid"] == 8


@pytest.mark.parametrize(
    "photo, options, message",
    [
        ("gone.jpg", {}, "gone.jpg: can't be read"),
        ("gone.jpg", {"spans": [(3, 99)]}, r"\(3, 99\).*not a stretch"),
        ("gone.jpg", {"spans": [(-2, 3)]}, "not a stretch"),
        ("gone.jpg", {"model": "vgnsl_hi"}, "vgnsl_hi: has no regions"),
        (b"\x89PNG", {}, r"must be a path or a PIL image; PIL.Image.open\(io.BytesIO"),
        (np.ones((64, 64, 3)), {}, r"shape \(regions, 24\)"),
        (np.ones((5, 24)), {"boxes": np.ones((4, 4))}, r"shape \(5, 4\)"),
    ],
)
def test_faults_are_named(model, photo, options, message):
    with pytest.raises(InputError, match=message):
        locate(photo, "a ball", **{"model": model} | options)


def test_no_cell_is_favoured():
    """A centre prior would move a point at the edge inwards."""
    for row, column in np.ndindex(16, 16):
        cosines = np.zeros((16, 16))
        cosines[row, column] = 1
        ((_, point, _),) = heat.hot_spots(heat.heat_map(cosines, 1, 0.06), 0.28)
        assert tuple(point) == ((column + 0.5) / 16, (row + 0.5) / 16)
    assert not heat.heat_map(np.ones((16, 16)), 1, 0.06).any()


def test_a_box_leaves_out_a_second_hot_spot():
    values = np.zeros((8, 8))
    values[1:3, 2:5], values[1, 3], values[6, 6] = 0.8, 1, 0.9
    spots = [(*8 * box, *8 * point, peak) for box, point, peak in heat.hot_spots(values, 0.28)]
    assert spots == [(2, 1, 5, 3, 3.5, 1.5, 1), (6, 6, 7, 7, 6.5, 6.5, 0.9)]


def test_the_settings_for_pointing_are_stored_with_the_model(model, tmp_path):
    settings, arrays = (parser := load_parser(model)).to_state()
    assert settings["pointing"] == parser.pointing._asdict()
    settings["pointing"] = {"enlargement": 1, "threshold": 1.1}
    save_parser(parser.from_state(settings, arrays), tmp_path / "strict")
    (ball,) = locate(shapes_photo((64, 64), CENTRES), "a ball", model=tmp_path / "strict")
    assert (ball.heat.shape, ball.found, ball.point) == ((16, 16), False, None)
