import hashlib
import json
import struct
from urllib.error import URLError

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision import models, transforms
from torchvision.models.resnet import Bottleneck, ResNet

from tests.support.scenes import save, write_photos
from vgnsl_plugin.corpora.encoder import encode_photos
from vgnsl_plugin.corpora.record import record_text
from vgnsl_plugin.encoders.encoder import Encoder, _bilinear
from vgnsl_plugin.encoders.opening import open_photo
from vgnsl_plugin.files import InputError, limits


@pytest.mark.parametrize("shape", [(375, 500), (333, 251), (40, 700), (224, 224)])
def test_resizing_is_torchvisions(shape):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))
    expected = {
        "crop": transforms.CenterCrop(224)(transforms.Resize(256)(photo)),
        "squash": transforms.Resize((224, 224))(photo),
    }
    for resize, pixels in expected.items():
        found = _bilinear(None, resize, 224, [0], [1 / 255])(photo).permute(1, 2, 0).round().numpy()
        assert np.abs(found.astype(int) - np.asarray(pixels)).max() <= 1


@pytest.mark.parametrize(
    "mode, colour, name, expected",
    [
        ("L", 100, "a.jpg", (100, 100, 100)),
        ("CMYK", (0, 255, 255, 0), "a.jpg", (255, 0, 0)),
        ("P", (0, 0, 255), "a.png", (0, 0, 255)),
        ("RGBA", (0, 0, 0, 0), "a.png", (255, 255, 255)),
        ("LA", (0, 128), "a.png", (127, 127, 127)),
        ("I;16", 100 * 256, "a.png", (100, 100, 100)),
        ("RGB", (0, 200, 0), "a.webp", (0, 200, 0)),
    ],
)
def test_every_kind_of_photo_becomes_rgb(tmp_path, mode, colour, name, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / name)
    assert open_photo(tmp_path / name).getpixel((4, 4)) == pytest.approx(expected, abs=3)


def test_a_rotated_photo_is_set_upright(tmp_path):
    photo = Image.new("RGB", (32, 16))
    photo.paste("white", (0, 0, 16, 16))
    exif = Image.Exif()
    exif[0x0112] = 6  # the left edge is the top
    photo.save(tmp_path / "a.jpg", exif=exif)
    upright = np.asarray(open_photo(tmp_path / "a.jpg"))
    assert upright.shape == (32, 16, 3)
    assert upright[:12].min() > 240 and upright[20:].max() < 15


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
@pytest.mark.parametrize("mode", ["RGB", "L", "P", "RGBA", "CMYK"])
def test_every_orientation_is_undone(tmp_path, name, mode):
    mode = "RGB" if (name, mode) == ("a.png", "CMYK") else mode
    stored = Image.fromarray(np.arange(0, 252, 14, np.uint8).reshape(2, 3, 3)).convert(mode)
    pixels = np.asarray(stored.convert("RGB"))
    turned = pixels.swapaxes(0, 1)
    shown = [p for a in (pixels, turned) for p in (a, a[:, ::-1], a[::-1, ::-1], a[::-1])]
    for orientation, expected in enumerate(shown, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored.save(tmp_path / name, exif=exif)
        assert np.array_equal(open_photo(tmp_path / name), expected), orientation


@pytest.mark.filterwarnings("ignore:.*EXIF")
def test_malformed_exif_costs_no_photo(tmp_path):
    rotation, text_as_resolution = (0x0112, 3, 1, b"\6"), (0x011A, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (rotation, text_as_resolution))
    exif = b"II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    for name, data, size in (("a.jpg", exif, (4, 8)), ("a.png", b"junk" * 5, (8, 4))):
        Image.new("RGB", (8, 4)).save(tmp_path / name, exif=b"Exif\0\0" + data)
        assert open_photo(tmp_path / name).size == size


def write_tiff(path, values):
    """Pillow writes neither unsigned 32-bit grey nor 16-bit colour."""
    height, width, channels = np.atleast_3d(values).shape
    kind = " uif".index(values.dtype.kind)
    tags = {256: width, 257: height, 258: 8 * values.itemsize, 262: 1 + (channels == 3), 273: 8}
    tags |= {277: channels, 279: values.nbytes, 339: kind}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + values.nbytes)
    return save(path, head + values.tobytes() + struct.pack("<H", len(tags)) + entries + bytes(4))


@pytest.mark.parametrize(
    "dtype, black, white",
    [("f4", 0, white) for white in (1, 1.02, 255, 65535, 1e-3)]
    + [("i4", 0, white) for white in (255, 4095, 65535, 2**31 - 1)]
    + [("f4", -1, 1), ("i2", -32768, 32767), ("u4", 0, 2**32 - 1), ("u2", 0, 4095)],
)
def test_deep_grey_keeps_its_levels(tmp_path, dtype, black, white):
    values = np.linspace(black, white, 256).reshape(16, 16).astype(dtype)
    found = np.asarray(open_photo(write_tiff(tmp_path / "a.tif", values)))[..., 0]
    assert np.abs(found.ravel() - np.arange(256)).max() <= 1


def test_gaps_in_floats_and_twelve_bit_colour(tmp_path):
    grey = open_photo(write_tiff(tmp_path / "a.tif", np.array([[np.nan, 0.5]], "f4")))
    assert np.asarray(grey)[0, :, 0].tolist() == [0, 128]
    colour = open_photo(write_tiff(tmp_path / "b.tif", np.array([[[4095, 2048, 0]]], "u2")))
    assert colour.getpixel((0, 0)) == pytest.approx((255, 128, 0), abs=8)


def test_unusable_photos(tmp_path, monkeypatch):
    path = write_photos(tmp_path, ["1.jpg"]) / "1.jpg"
    with pytest.raises(InputError, match="truncated"):
        open_photo(save(tmp_path / "cut.jpg", path.read_bytes()[:-200]))
    with pytest.raises(InputError, match="is not a JPEG"):
        open_photo(save(tmp_path / "page.jpg", "<html>"))
    monkeypatch.setattr(limits, "MAX_IMAGE_PIXELS", 48 * 36 - 1)
    with pytest.raises(InputError, match="limit of 1,727 pixels"):
        open_photo(path)


TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
TINY_VIT = TINY | {"image_size": 32, "patch_size": 8}
COLOURS = {"image_mean": [0.2, 0.5, 0.7], "image_std": [0.3, 0.4, 0.6]}


@pytest.fixture
def photo(tmp_path):
    torch.manual_seed(0)
    return write_photos(tmp_path, ["1.png"]) / "1.png"


def assert_encodes(name, photo, expected, **options):
    """The features are as expected, also when made again from the corpus's record."""
    encoder = Encoder(str(name), device="cpu", **options)
    corpus = save(photo.with_name("corpus.json"), record_text({"splits": {}, **encoder.describe()}))
    for found in (encoder.encode_files([photo])[0], encode_photos([photo], corpus)):
        np.testing.assert_allclose(
            found, expected.detach(), atol=1e-4 * expected.abs().max().item()
        )


def squashed(photo, size, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    pixels = transforms.ToTensor()(transforms.Resize((size, size))(Image.open(photo)))
    return transforms.Normalize(mean, std)(pixels)[None]


def test_a_bare_resnet_computes_what_torchvision_does(tmp_path, photo):
    network = ResNet(Bottleneck, [1, 2, 1, 1], 1, groups=2, width_per_group=4)
    network(torch.randn(4, 3, 32, 32))  # gives the batch norms statistics of their own
    state = network.state_dict()
    save_file(state, tmp_path / "model.safetensors")
    network.eval().fc = torch.nn.Identity()
    for name in (tmp_path, tmp_path / "model.safetensors"):
        assert_encodes(name, photo, network(squashed(photo, 32)), resize="squash", size=32)

    del state["layer2.1.bn2.running_var"]
    save_file(state, tmp_path / "part.safetensors")
    with pytest.raises(InputError, match="Missing key.*layer2.1.bn2.running_var"):
        Encoder(str(tmp_path / "part.safetensors"))


@pytest.mark.parametrize("kind", ["silu resnet", "clip", "vit classifier"])
def test_a_transformers_model_keeps_its_own_computation(tmp_path, photo, kind):
    import transformers as hf

    if kind == "silu resnet":
        config = hf.ResNetConfig(3, 4, [8, 8], [1, 1], hidden_act="silu")
        model = hf.ResNetForImageClassification(config)
        processor = hf.ConvNextImageProcessor(size={"shortest_edge": 32}, **COLOURS)
    elif kind == "clip":
        model = hf.CLIPModel(hf.CLIPConfig(TINY | {"vocab_size": 9}, TINY_VIT, projection_dim=6))
        processor = hf.CLIPImageProcessor(size=32, crop_size=32, **COLOURS)
    else:
        model = hf.ViTForImageClassification(hf.ViTConfig(**TINY_VIT))
        processor = hf.ViTImageProcessor(size=32, **COLOURS)
    model.eval().save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    run = {
        "silu resnet": lambda x: model.resnet(x).pooler_output.flatten(1),
        "clip": lambda x: model.get_image_features(x, interpolate_pos_encoding=True),
        "vit classifier": lambda x: model.vit(x, interpolate_pos_encoding=True)[0][:, 0],
    }[kind]
    pixels = processor(Image.open(photo), return_tensors="pt").pixel_values
    assert_encodes(tmp_path, photo, run(pixels))
    expected = run(squashed(photo, 48, *COLOURS.values()))
    assert_encodes(tmp_path, photo, expected, resize="squash", size=48)

    strips = [tmp_path / f"{width}.png" for width in (1, 3, 9000)]
    for strip in strips:
        Image.new("RGB", (int(strip.stem), 3), "red").save(strip)
    features, failures = Encoder(str(tmp_path)).encode_files(strips)
    assert not failures and np.allclose(features, features[0], atol=1e-5)

    state = model.state_dict()
    del state[next(key for key in state if "encoder" in key)]
    model.save_pretrained(tmp_path, state_dict=state)
    with pytest.raises(InputError, match="has no weights for"):
        Encoder(str(tmp_path))


def version_2_record(folder, encoder):
    record = json.loads(record_text({"splits": {}, **encoder.describe()}))
    return save(folder / "old.json", json.dumps(record | {"version": 2}))


@pytest.mark.parametrize("kind", ["MobileViT", "EfficientNet"])
def test_resizing_keeps_the_rest_of_the_preprocessing(tmp_path, photo, kind):
    import transformers as hf

    model = hf.ResNetModel(hf.ResNetConfig(3, 4, [8, 8], [1, 1])).eval()
    model.save_pretrained(tmp_path)
    getattr(hf, f"{kind}ImageProcessor")().save_pretrained(tmp_path)
    # MobileViT takes blue first and no mean. EfficientNet divides by the deviation twice.
    plain = squashed(photo, 48, *((0, 1) if kind == "MobileViT" else (0.5, 0.5)))
    pixels = plain.flip(1) if kind == "MobileViT" else plain / 0.5
    expected = model(pixels).pooler_output.flatten(1)
    assert_encodes(tmp_path, photo, expected, resize="squash", size=48)

    old = version_2_record(tmp_path, Encoder(str(tmp_path), "squash", 48))
    expected = model(plain).pooler_output.flatten(1).detach()
    np.testing.assert_allclose(encode_photos([photo], old), expected, atol=1e-4)


def test_a_clip_vision_model_keeps_its_projection(tmp_path, photo):
    import transformers as hf

    model = hf.CLIPVisionModelWithProjection(hf.CLIPVisionConfig(**TINY_VIT, projection_dim=6))
    model.eval().save_pretrained(tmp_path)
    processor = hf.CLIPImageProcessor(size=32, crop_size=32)
    processor.save_pretrained(tmp_path)
    pixels = processor(Image.open(photo), return_tensors="pt").pixel_values
    assert_encodes(tmp_path, photo, model(pixels).image_embeds)

    model.visual_projection = torch.nn.Identity()
    old = Encoder(str(tmp_path), stored={"version": 2})
    found = encode_photos([photo], version_2_record(tmp_path, old))
    np.testing.assert_allclose(found, model(pixels).image_embeds.detach(), atol=1e-4)


@pytest.mark.parametrize("kind", ["resnet", "hf resnet", "dinov2", "clip", "mae", "timm"])
def test_regions_are_the_last_layers_cells_row_by_row(tmp_path, photo, kind):
    import transformers as hf

    size = 64 if "resnet" in kind else 32
    pixels = squashed(photo, size, 0.5, 0.5) if kind != "resnet" else squashed(photo, size)
    if kind == "resnet":
        model = ResNet(Bottleneck, [1, 1, 1, 1], 1, width_per_group=2).eval()
        save_file(model.state_dict(), tmp_path / "model.safetensors")
        expected = torch.nn.Sequential(*list(model.children())[:8])(pixels).flatten(2).mT
    elif kind == "timm":
        model = timm.create_model("test_vit").eval()
        model.pretrained_cfg |= {"mean": (0.5,) * 3, "std": (0.5,) * 3}
        timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
        model.set_input_size(img_size=(size, size))
        expected = model.forward_features(pixels)[:, 1:]
    else:
        config = {
            "hf resnet": hf.ResNetConfig(3, 4, [8, 8], [1, 1]),
            "dinov2": hf.Dinov2WithRegistersConfig(**TINY_VIT),
            "clip": hf.CLIPVisionConfig(**TINY_VIT),
            "mae": hf.ViTMAEConfig(**TINY_VIT, mask_ratio=0.0),
        }[kind]
        model = hf.AutoModel.from_config(config).eval()
        model.save_pretrained(tmp_path)
        hf.ViTImageProcessor(size=size).save_pretrained(tmp_path)
        in_order = {"noise": torch.arange(16.0)[None]} if kind == "mae" else {}
        states = model(pixels, **in_order).last_hidden_state
        expected = states.flatten(2).mT if kind == "hf resnet" else states[:, -16:]
    assert_encodes(tmp_path, photo, expected, size=size, regions=True)
    half = round(expected.size(1) ** 0.5) // 2
    quarters = expected.reshape(1, 2, half, 2, half, -1).mean((2, 4)).flatten(1, 2)
    assert_encodes(tmp_path, photo, quarters, size=size, regions=True, grid=2)
    encoder = Encoder(str(tmp_path), size=size, regions=True)
    encoder.enlarge(2)
    assert encoder.encode_files([photo])[0].shape[1] == 4 * expected.size(1)


def test_a_timm_model_keeps_its_own_preprocessing(tmp_path, photo):
    model = timm.create_model("test_vit").eval()
    model.pretrained_cfg |= {"mean": (0.1, 0.2, 0.3), "crop_pct": 0.5}
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    states = model.forward_features(transform(Image.open(photo))[None])
    assert_encodes(tmp_path, photo, model.forward_head(states, pre_logits=True))
    assert Encoder(str(tmp_path), size=64).preprocessing["size"] == 64


@pytest.mark.parametrize("name", ["resnet18", "squeezenet1_1"])
def test_torchvision_names_take_the_first_release_of_the_weights(photo, monkeypatch, name):
    model, asked = getattr(models, name)().eval(), set()

    def download(url, *arguments, **options):
        asked.add(url)
        return model.state_dict()

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", download)
    weights = models.ResNet18_Weights if name == "resnet18" else models.SqueezeNet1_1_Weights
    body = torch.nn.Sequential(*list(model.children())[:-1])
    expected = body(weights.IMAGENET1K_V1.transforms()(Image.open(photo))[None]).mean((2, 3))
    assert_encodes(name, photo, expected)
    assert asked == {weights.IMAGENET1K_V1.url}


def test_a_version_1_corpus_keeps_its_plain_resnet_and_its_digest(tmp_path, photo):
    network = ResNet(Bottleneck, [1, 1, 1, 1], 1, width_per_group=2).eval()
    network.fc = torch.nn.Identity()
    save_file(network.state_dict(), tmp_path / "model.safetensors")
    save(tmp_path / "config.json", '{"model_type": "resnet", "hidden_act": "silu"}')
    tensors = sorted(item for item in network.state_dict().items() if "num_batches" not in item[0])
    digest = hashlib.sha256(b"".join(k.encode() + v.numpy().tobytes() for k, v in tensors))
    record = {
        "format": "vgnsl-corpus",
        "version": 1,
        "encoder": {"name": str(tmp_path), "weights_sha256": digest.hexdigest(), "width": 2048},
        "preprocessing": {"resize": "squash", "size": 32, "mean": [0.4] * 3, "std": [0.2] * 3},
        "splits": {},
    }
    found = encode_photos([photo], save(tmp_path / "corpus.json", json.dumps(record)))
    np.testing.assert_allclose(found, network(squashed(photo, 32, 0.4, 0.2)).detach(), atol=1e-5)


def test_weights_that_cannot_be_had_are_an_error(tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise URLError("no network")

    monkeypatch.setattr("torchvision.models.resnet101", offline)
    monkeypatch.setattr("vgnsl_plugin.encoders.networks.hf_hub_download", offline)
    save_file({"weight": torch.ones(1)}, tmp_path / "other.safetensors")
    for name, message in {
        "resnet101": "can't be used .*no network",
        "someone/resnet": "can't be used .*no network",
        "no_such_model": "Give a torchvision, timm or Hugging Face name",
        "weights/gone.safetensors": "No such file",
        str(save(tmp_path / "a.safetensors", "junk")): "can't be used .*header",
        str(tmp_path / "other.safetensors"): "must be a ResNet's",
    }.items():
        with pytest.raises(InputError, match=message):
            Encoder(name)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tiff"])
def test_a_shrunk_photo_is_upright_and_knows_its_full_size(tmp_path, name):
    photo, exif = Image.new("RGB", (1600, 800), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 800, 800))
    exif[0x0112] = 6
    photo.save(tmp_path / name, exif=exif)
    shrunk = open_photo(tmp_path / name, 200)
    assert (shrunk.size, shrunk.info["full_size"]) == ((100, 200), (800, 1600))
    assert shrunk.getpixel((50, 20)) == pytest.approx((255, 0, 0), abs=3)
