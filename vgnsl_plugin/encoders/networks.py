"""Pretrained image models from torchvision, timm and transformers, without their classifiers."""

import inspect
import json
import logging
import re
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torchvision import models

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
}
"""The commits on Hugging Face of the models that our defaults rely on."""

_TORCHVISION_KEYS: dict[str, Any] = {
    r"^(module\.)?(resnet\.)?": "",
    r"^embedder\.embedder": ".layer.0",
    r"^encoder\.stages\.(\d)\.layers": lambda match: f"layer{int(match[1]) + 1}",
    r"\.layer\.(\d)\.convolution": lambda match: f".conv{int(match[1]) + 1}",
    r"\.layer\.(\d)\.normalization": lambda match: f".bn{int(match[1]) + 1}",
    r"shortcut\.convolution": "downsample.0",
    r"shortcut\.normalization": "downsample.1",
    r"^\.": "",
}


class Network(NamedTuple):
    """A model and its library's preprocessing, each of which takes one PIL image."""

    module: nn.Module  # from (photos, 3, height, width) to (photos, width)
    stated: dict[str, Any] = {}  # the "mean" and "std" that the model expects, if it says
    transform: Callable[[Any], Any] | None = None  # the whole preprocessing
    after_resizing: Callable[[Any], Any] | None = None  # the rest, if more than mean and std


def load_network(name: str, size: int | None = None, version: int | None = None) -> Network:
    """The model with this name, folder or weights file, for photos `size` pixels wide.

    With the `version` of a stored corpus, it computes what it did then: version 1 ran all weights
    in torchvision's ResNet, and version 2 left out a CLIP vision model's projection.
    """
    path = Path(name)
    if weights := {k.lower(): v for k, v in vars(models).items()}.get(f"{name}_weights"):
        return _torchvision(name, next(iter(weights)))  # the first release, as in 2019
    if path.is_file() or path.suffix in (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar"):
        return Network(_resnet(path))
    if not path.is_dir() and "/" not in name:
        return _timm(name, size)

    def file(base: str) -> Path:
        if path.is_dir():
            return path / base
        return Path(hf_hub_download(name, base, revision=REVISIONS.get(name)))

    config = json.loads(found.read_bytes()) if (found := file("config.json")).exists() else {}
    if version == 1 or not {"architecture", "model_type"} & set(config):
        return Network(_resnet(file("model.safetensors")), config.get("pretrained_cfg", {}))
    if "architecture" in config:
        return _timm(f"{'local-dir' if path.is_dir() else 'hf-hub'}:{name}", size)
    saved_as = (config.get("architectures") or [""])[0]
    projects = saved_as.endswith("VisionModelWithProjection") and version != 2
    return _transformers(name, saved_as if projects else "AutoModel")


def _torchvision(name: str, weights: Any) -> Network:
    module = getattr(models, name)(weights=weights)
    layers = [key for key, part in module.named_modules() if type(part) in (nn.Linear, nn.Conv2d)]
    parent, _, classifier = layers[-1].rpartition(".")
    setattr(module.get_submodule(parent), classifier, nn.Identity())
    return Network(module, vars(weights.transforms()), weights.transforms())


def _timm(name: str, size: int | None) -> Network:
    import timm

    module: Any = timm.create_model(name, pretrained=True, num_classes=0)
    stated = timm.data.resolve_model_data_config(module)
    if size and hasattr(module, "set_input_size"):
        module.set_input_size(img_size=(size, size))
    return Network(module, stated, timm.data.create_transform(**stated))


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """A model or processor of transformers' class `kind`, at any pinned revision of `name`."""
    # Its warning about missing weights would mislead: the callers check them.
    logging.getLogger("transformers.modeling_utils").disabled = True
    if "Processor" in kind.__name__:  # Pillow's resizing, which every version has
        options = {"use_fast": False} if _has_old_transformers() else {"backend": "pil"}
    revision = REVISIONS.get(name, "main")
    return kind.from_pretrained(name, revision=revision, trust_remote_code=False, **options)


def weights_of(module: nn.Module) -> dict[str, torch.Tensor]:
    """The state dict. Transformers 5 renames weights as it loads them, but saves the old names."""
    if not isinstance(module, _Pooled) or _has_old_transformers():
        return module.state_dict()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        module.model.save_pretrained(folder)
        return {f"model.{k}": v for k, v in load_file(Path(folder, "model.safetensors")).items()}


def _has_old_transformers() -> bool:
    return metadata.version("transformers").startswith("4.")


def _transformers(name: str, model_class: str) -> Network:
    import transformers

    model, report = pretrained(getattr(transformers, model_class), name, output_loading_info=True)
    if missing := [key for key in report["missing_keys"] if "pooler." not in key]:
        raise ValueError(f"it has no weights for {missing[0]}")
    if report["missing_keys"]:  # a ViT classifier has no pooler, and this one is random
        model.pooler = None
    if model.config.is_encoder_decoder:
        raise ValueError("it is an encoder-decoder, which gives no one vector for a photo")
    model.config.mask_ratio = 0.0  # a masked autoencoder would hide random patches
    bare = Path(name).is_dir() and not Path(name, "preprocessor_config.json").exists()
    if bare and model.config.model_type == "resnet":
        return Network(_Pooled(model))
    own = pretrained(transformers.AutoImageProcessor, name)
    mean, std = (own.image_mean, own.image_std) if getattr(own, "do_normalize", 0) else (0, 1)

    def transform(photo: Any, **steps: bool) -> Any:
        return own(photo, input_data_format="channels_last", **steps).pixel_values[0].copy()

    resizing = [step for step in ("do_resize", "do_center_crop") if hasattr(own, step)]
    rest = partial(transform, **dict.fromkeys(resizing, False))
    return Network(_Pooled(model), {"mean": mean, "std": std}, transform, rest)


class _Pooled(nn.Module):
    """CLIP's image embedding, else the pooled output, else the class token, else the mean."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        run = getattr(self.model, "get_image_features", self.model.forward)
        options = {"interpolate_pos_encoding"} & set(inspect.signature(run).parameters)
        output = run(pixel_values=pixels, **dict.fromkeys(options, True))
        if torch.is_tensor(output):
            return output
        if (pooled := output.get("image_embeds", output.get("pooler_output"))) is not None:
            return pooled.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean((2, 3))
        return states[:, 0] if hasattr(self.model.embeddings, "cls_token") else states.mean(1)


def _resnet(path: Path) -> nn.Module:
    """The torchvision ResNet that fits a bare state dict."""
    safe = path.suffix == ".safetensors"
    saved: Any = load_file(path) if safe else torch.load(path, "cpu", weights_only=True)
    state = {}
    for key, tensor in saved.get("state_dict", saved.get("model", saved)).items():
        for pattern, replacement in _TORCHVISION_KEYS.items():
            key = re.sub(pattern, replacement, key)
        if not key.startswith(("fc.", "classifier.")):
            state[key] = tensor
    if "layer1.0.conv2.weight" not in state:
        raise ValueError("a bare weights file must be a ResNet's; for others, name the folder")
    depths = [sum(bool(re.match(rf"layer{n}\.\d+\.conv1\.", key)) for key in state) for n in "1234"]
    outputs, inputs = state["layer1.0.conv2.weight"].shape[:2]
    block = getattr(
        models.resnet, "Bottleneck" if "layer1.0.conv3.weight" in state else "BasicBlock"
    )
    module = models.ResNet(block, depths, 1, groups=outputs // inputs, width_per_group=inputs)
    module.fc = nn.Identity()
    module.load_state_dict(state)
    return module
