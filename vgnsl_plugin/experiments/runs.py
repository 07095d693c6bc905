"""One training run: what identifies it, and what its folder holds."""

import hashlib
import json
import mimetypes
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from allennlp.common.params import Params, with_overrides

from vgnsl_plugin.files import InputError, PathLike, replacing
from vgnsl_plugin.installation import CONFIGS
from vgnsl_plugin.parsers.storage import ARCHIVE_FILE, DESCRIPTION_FILE

VERSION = 1
"""The format version of run.json and of the other files in a run's folder."""

_SAMPLE_BYTES = 1 << 24


@dataclass(frozen=True)
class Run:
    """One seed of one config, whose `config` includes the overrides. Epochs count from 1."""

    name: str
    config: dict[str, Any]
    output: Path
    keep_epochs: bool = False
    """Whether each epoch's weights are kept, so that any of them can be chosen later."""

    @cached_property
    def folder(self) -> Path:
        """Named by a hash of the config and of its files' contents, but not of their paths."""
        config = _by_content(self.config)
        del config["pytorch_seed"]
        config.pop("type", None)  # it changes no weight, and stored runs are named without it
        config["trainer"]["cuda_device"] = -1
        identity = json.dumps([config, self.keep_epochs], sort_keys=True)
        name = f"{config['model'].get('type')}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"
        return self.output / "runs" / name / f"seed{self.seed}"

    @property
    def seed(self) -> int:
        return self.config["pytorch_seed"]

    @property
    def planned_epochs(self) -> int:
        return self.config["trainer"].get("num_epochs", 20)

    @property
    def finished(self) -> bool:
        return (self.folder / "run.json").exists()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`epochs`, the model's own `best_epoch`, `cpu_seconds`, `captions`, `gpu`, `warnings`."""
        path = self.folder / "run.json"
        summary = read_json(path)
        if summary.get("version") != VERSION:
            raise InputError(path, f"is not of version {VERSION}, which this release reads")
        return summary

    def mark_finished(self, **summary: Any) -> None:
        write_json(self.folder / "run.json", {"version": VERSION, **summary})

    def weights_file(self, epoch: int) -> Path:
        return self.folder / "epochs" / f"{epoch}.th"

    def spans_file(self, epoch: int) -> Path:
        return self.folder / "epochs" / f"{epoch}.npz"

    def spans(self, epoch: int) -> np.ndarray:
        """That epoch's trees of the validation captions, as `corpus_spans` gives them."""
        with np.load(self.spans_file(epoch)) as stored:
            return stored["spans"]


def plan_runs(
    config: PathLike,
    overrides: Mapping[str, Any],
    seeds: Iterable[int],
    output: PathLike,
    read: Callable[[Path], Params] = Params.from_file,
) -> list[Run]:
    """A `Run` of the config, with its dotted `overrides`, for each seed. Nothing is trained."""
    path = find_config(config)
    try:
        resolved = with_overrides(read(path).params, dict(overrides))
    except (RuntimeError, ValueError) as error:
        raise InputError(path, str(error).strip()) from None
    if not all(isinstance(resolved.get(key), dict) for key in ("model", "trainer")):
        raise InputError(path, "is not a training config: it needs a `model` and a `trainer`")
    epochs = resolved["trainer"].get("num_epochs", 1)
    if not isinstance(epochs, int | float) or epochs < 1:
        raise InputError(path, f"trainer.num_epochs must be a number of at least 1, not {epochs!r}")
    if "distributed" in resolved:
        raise InputError(path, "is distributed, but here each run gets one process")
    return [Run(path.stem, resolved | {"pytorch_seed": seed}, Path(output)) for seed in seeds]


def find_config(config: PathLike) -> Path:
    """A file, or the name of a config in ./training_configs or among those that we ship."""
    name = f"{config}.jsonnet"
    for path in (Path(config), Path("training_configs", name), CONFIGS / name):
        if path.is_file():
            return path
    raise InputError(config, "no such file, and not the name of a training config")


def fingerprint(path: PathLike) -> str:
    """A digest of a file's size and its first and last 16 MB, since features can be gigabytes."""
    status = Path(path).stat()
    return _fingerprint(Path(path).resolve(), status.st_size, status.st_mtime_ns)


@cache
def _fingerprint(path: Path, size: int, changed: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with open(path, "rb") as stream:
        digest.update(stream.read(_SAMPLE_BYTES))
        stream.seek(max(stream.tell(), size - _SAMPLE_BYTES))
        digest.update(stream.read())
    return digest.hexdigest()[:16]


def _by_content(value: Any) -> Any:
    """The config with each path replaced by the fingerprints of its files."""
    if isinstance(value, dict):
        return {key: _by_content(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_content(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and set(value) & set("./"):
        if os.path.isfile(value):
            features = Path(value.removesuffix("caps.txt") + "ims.npy")
            return [fingerprint(path) for path in (Path(value), features) if path.is_file()]
        if os.path.isdir(value):  # a model, or a corpus such as a Multi30K task
            parts = (Path(value, name) for name in (DESCRIPTION_FILE, ARCHIVE_FILE))
            files = list(filter(Path.is_file, parts))[:1] or sorted(Path(value).rglob("*"))
            kinds = {path: mimetypes.guess_type(path)[0] or "" for path in files if path.is_file()}
            return [fingerprint(path) for path in kinds if not kinds[path].startswith("image/")]
    return value


def read_json(path: Path) -> Any:
    """Raises an `InputError` that names the file if it is damaged."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError(path, f"is damaged: {error}") from None


def write_json(path: Path, content: Any) -> None:
    """Write atomically, making the folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
