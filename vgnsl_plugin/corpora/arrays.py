"""The files that hold image features: .npy, .npz, .pt and .safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vgnsl_plugin.corpora.captions import sample
from vgnsl_plugin.files import InputError

_ID_ENDINGS = ("id", "ids", "name", "names", "paths", "files", "keys")


def load_features(path: Path) -> tuple[np.ndarray, list[str] | None]:
    """The array, of shape (images, ...), and its rows' images if the file names them."""
    try:
        with path.open("rb"):
            content = _LOADERS.get(path.suffix.lower(), _numpy)(path)
    except InputError:
        raise
    except Exception as error:  # each of the libraries fails in many ways
        if reason := getattr(error, "strerror", None):
            raise InputError(path, f"can't be read: {reason}") from None
        kind = path.suffix if path.suffix in (".npz", *_LOADERS) else ".npy"
        cause = f"is cut short, or not a {kind} file of numbers ({sample([error])})"
        raise InputError(path, cause) from None
    if not isinstance(content, dict):
        return content, None
    arrays = {str(key): value for key, value in content.items() if value.ndim}
    if len(arrays) > 1 and len({array.shape for array in arrays.values()}) == 1:
        rows = [array[0] if len(array) == 1 else array for array in arrays.values()]
        if rows[0].ndim == 1 or all("." in key or key.isdecimal() for key in arrays):
            return np.stack(rows), list(arrays)
    tables = [key for key, array in arrays.items() if array.ndim > 1]
    if len(tables) != 1:
        cause = "should hold one array of features, or a vector under each image's name"
        raise InputError(path, f"{cause}; it has {sample(list(content)) or 'nothing'}")
    features = arrays.pop(tables[0])
    ids = [key for key in arrays if key.lower().endswith(_ID_ENDINGS)]
    ids = [
        key for key in arrays if arrays[key].dtype.kind in "US" and key in (ids or arrays)
    ] or ids
    if len(ids) > 1 or (ids and len(arrays[ids[0]]) != len(features)):
        raise InputError(path, f"should name each of its {len(features)} rows once: {sample(ids)}")
    return features, arrays[ids[0]].astype(str).tolist() if ids else None


def _numpy(path: Path) -> Any:
    content = np.load(path, mmap_mode="r")
    if isinstance(content, np.ndarray):
        return np.asarray(content)
    with content:
        return dict(content)


def _safetensors(path: Path) -> Any:
    from safetensors.numpy import load_file

    try:
        return load_file(path)
    except TypeError:  # NumPy has no bfloat16
        from safetensors.torch import load_file as load_tensors

        return _from_torch(load_tensors(path))


def _torch(path: Path) -> Any:
    import torch

    return _from_torch(torch.load(path, "cpu", weights_only=True))


def _from_torch(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _from_torch(item) for key, item in value.items() if type(item) is not dict}
    if isinstance(value, list | tuple):
        return np.array([_from_torch(item) for item in value])
    if not hasattr(value, "detach"):
        return np.asarray(value)
    return (value.float() if "bfloat" in str(value.dtype) else value).detach().numpy()


_LOADERS = {".safetensors": _safetensors, ".pt": _torch, ".pth": _torch}
