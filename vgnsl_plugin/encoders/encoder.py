"""Photos to feature vectors."""

import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from vgnsl_plugin.encoders.grids import feature_grid
from vgnsl_plugin.encoders.networks import load_network, weights_of
from vgnsl_plugin.encoders.opening import open_photo
from vgnsl_plugin.files import InputError, PathLike

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_LONGEST_STRIP = 100
"""The largest ratio of a photo's sides. The libraries would enlarge a longer strip to gigabytes."""


class Encoder:
    """A pretrained network, given by name, folder or weights file, with its preprocessing.

    `resize` ("crop" or "squash") and `size` replace the model's own resizing, and nothing else.
    `stored` is the record of a corpus whose features are to be made again.
    With `regions`, a photo is squashed and gives a square grid of vectors, row by row. The grid is
    the network's own, or averaged down to `grid` cells a side. One photo's features have `shape`.
    """

    def __init__(
        self,
        name: str,
        resize: str | None = None,
        size: int | None = None,
        device: str | None = None,
        stored: dict[str, Any] | None = None,
        batch_size: int | None = None,
        *,
        regions: bool = False,
        grid: int | None = None,
        precision: str = "float32",
    ) -> None:
        self.regions, self.grid, self.precision = regions, grid, precision
        self.name = str(Path(name).absolute()) if Path(name).exists() else name
        self.device = usable_device(device)
        # Small batches stay in a CPU's cache.
        self.batch_size = batch_size or (4 if self.device.type == "cpu" else 128)
        try:
            version = stored["version"] if stored else None
            module, stated, own, rest = load_network(name, size, version)
            self._network = module.eval().float().to(self.device)
            blank = Image.new("RGB", (64, 64))
            resize = resize or ("squash" if regions else "crop" if size or not own else "model")
            self.preprocessing: dict[str, Any] = {
                "resize": resize,
                "size": size or (own(blank).shape[-1] if own else 224),
                **{k: np.resize(stated.get(k, v), 3).tolist() for k, v in _IMAGENET.items()},
            }
            if stored and version in (1, 2) and resize != "model":  # these had only mean and std
                self.preprocessing, rest = stored["preprocessing"], None
            self._after_resizing = rest
            self.transform: Any = own
            if resize != "model":
                self.transform = _bilinear(rest, **self.preprocessing)
            self.shape = self.encode([torch.as_tensor(self.transform(blank))]).shape[1:]
        except Exception as error:  # three libraries, a download and a user's file can fail
            reason = " ".join(str(error).split())[:300] or type(error).__name__
            advice = "Give a torchvision, timm or Hugging Face name, a folder or a ResNet's weights"
            raise InputError(f"encoder {name!r}", f"can't be used ({reason}). {advice}") from None
        digest = hashlib.sha256()
        for key, tensor in sorted(weights_of(module).items()):
            if not key.endswith("num_batches_tracked"):
                digest.update(key.encode() + tensor.cpu().numpy().tobytes())
        self.digest = digest.hexdigest()

    @classmethod
    def from_record(
        cls, record: dict[str, Any], source: PathLike, name: str | None, device: str | None = None
    ) -> "Encoder":
        """The encoder that a record from `source` describes. `name` replaces the recorded one."""
        if "classes" in record["encoder"]:
            raise InputError(source, "has features from object annotations, which no photo gives")
        try:
            name, digest = name or record["encoder"]["name"], record["encoder"]["weights_sha256"]
            resize, size = record["preprocessing"]["resize"], record["preprocessing"]["size"]
        except KeyError as error:
            raise InputError(source, f"its record is damaged: it lacks {error}") from None
        if resize not in ("model", "crop", "squash"):
            raise InputError(source, f"its record has the unknown resizing {resize!r}")
        grid, precision = record["encoder"].get("grid"), record["encoder"].get("precision")
        options = {"regions": bool(grid), "grid": grid, "precision": precision or "float32"}
        size = None if resize == "model" else size
        encoder = cls(str(name), resize, size, device, stored=record, **options)
        if (encoder.digest, encoder.preprocessing) != (digest, record["preprocessing"]):
            raise InputError(source, f"was made with other weights or preprocessing than {name}")
        return encoder

    def enlarge(self, factor: int) -> None:
        """Scale photos to `factor` times the size, unless the network takes only one size."""
        larger = self.preprocessing | {"size": factor * self.preprocessing["size"]}
        transform = _bilinear(self._after_resizing, **larger)
        with suppress(AssertionError, RuntimeError, ValueError):
            self.shape = self.encode([torch.as_tensor(transform(Image.new("RGB", (8, 8))))]).shape[
                1:
            ]
            self.preprocessing, self.transform = larger, transform

    def describe(self) -> dict[str, Any]:
        """The part of a corpus's record that says how its features were made."""
        encoder = {"name": self.name, "weights_sha256": self.digest, "width": self.shape[-1]}
        encoder["precision"] = self.precision
        if self.regions:
            encoder["grid"] = math.isqrt(self.shape[0])
        return {"encoder": encoder, "preprocessing": self.preprocessing}

    @torch.inference_mode()
    def encode(self, pixels: list[torch.Tensor]) -> np.ndarray:
        """From preprocessed photos, each (3, height, width), to float32 (photos, *shape)."""
        if len({photo.shape for photo in pixels}) > 1:
            return np.concatenate([self.encode([photo]) for photo in pixels])
        batch = torch.stack(pixels).to(self.device, memory_format=torch.channels_last)
        with torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16"):
            if not self.regions:
                return self._network(batch).float().cpu().numpy()
            cells = feature_grid(self._network, batch).float()
        if self.grid and self.grid < cells.size(2):
            cells = torch.nn.functional.adaptive_avg_pool2d(cells.cpu(), self.grid)
        return cells.flatten(2).mT.cpu().numpy()

    def encode_files(self, paths: Sequence[Path]) -> tuple[np.ndarray, dict[int, str]]:
        """A float32 row for each photo, and why any failed; those rows are zero."""
        features = np.zeros((len(paths), *self.shape), np.float32)
        failures: dict[int, str] = {}
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # decodes while the network runs
            loaded = enumerate(pool.map(self._load, paths))
            while batch := dict(islice(loaded, self.batch_size)):
                failures |= {row: item for row, item in batch.items() if isinstance(item, str)}
                if rows := [row for row in batch if row not in failures]:
                    features[rows] = self.encode([batch[row] for row in rows])
        return features, failures

    def _load(self, path: Path) -> Any:
        try:
            return self.preprocess(open_photo(path))
        except InputError as error:
            return error.cause

    def preprocess(self, photo: Image.Image) -> torch.Tensor:
        """From an RGB photo to the network's input, (3, height, width)."""
        longest = _LONGEST_STRIP * min(photo.size)
        if self.preprocessing["resize"] == "model" and max(photo.size) > longest:
            photo = transforms.CenterCrop([min(side, longest) for side in photo.size[::-1]])(photo)
        return torch.as_tensor(self.transform(photo))


def _bilinear(rest: Any, resize: str, size: int, mean: list[float], std: list[float]) -> Any:
    """Resize a photo, then apply `rest` or else `mean` and `std`.

    "crop" scales the shorter side to 8/7 of `size` and keeps the centre, as for ImageNet.
    """

    def scale(photo: Image.Image) -> Image.Image:
        box = _central_box(*photo.size, size) if resize == "crop" else None
        return photo.resize((size, size), Image.Resampling.BILINEAR, box)

    steps = [rest] if rest else [transforms.ToTensor(), transforms.Normalize(mean, std)]
    return transforms.Compose([scale, *steps])


def _central_box(width: int, height: int, size: int) -> tuple[float, float, float, float]:
    """The part that torchvision's Resize and CenterCrop keep; scaling only that saves work."""
    edges = []
    for side in (width, height):
        scaled = round(size * 8 / 7) * side // min(width, height)
        start = round((scaled - size) / 2)
        edges.append((start * side / scaled, (start + size) * side / scaled))
    (left, right), (top, bottom) = edges
    return left, top, right, bottom


def usable_device(name: str | None) -> torch.device:
    """The device called `name`, such as "cuda:1". Without a name, it is a GPU if there is one."""
    other = "mps" if torch.backends.mps.is_available() else "cpu"
    name = name or ("cuda" if torch.cuda.is_available() else other)
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!r}", str(error).splitlines()[0]) from None
