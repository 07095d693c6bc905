"""Image features, checked and pooled."""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from tqdm import trange

from vgnsl_plugin.corpora.arrays import load_features
from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.files.atomic import writing

_BLOCK_BYTES = 1 << 23


class FeatureFile:
    """Features of shape (images, width). `names` are their images, if the file itself has them.

    The file may hold several `regions` an image, as (images, regions, width) or as maps, (images,
    width, height, breadth). Their means go into a temporary file, and a .npy is memory-mapped.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        array, self.names = load_features(self.path)
        _check_shape(array, path)
        self._rows = self._stored = array
        self.regions = math.prod(array.shape[2:] if array.ndim == 4 else array.shape[1:-1])
        step = max(1, _BLOCK_BYTES // array[0].nbytes)
        with tempfile.TemporaryFile() as pooled, np.errstate(all="ignore"):
            for start in trange(0, len(array), step, desc=self.path.name, delay=5, leave=False):
                block = array[start : start + step]
                if block.ndim > 2 or block.itemsize > 4:
                    block = _as_float32(np.array(block, order="C"))
                if block.ndim > 2:
                    block = block.mean(1 if block.ndim == 3 else (2, 3))
                    with writing(tempfile.gettempdir()):
                        pooled.write(block.tobytes())
                        pooled.flush()
                if not (finite := np.isfinite(block).all(1)).all():
                    cause = f"row {start + finite.argmin()} (counting from 0) has a NaN or infinite"
                    raise InputError(path, f"{cause} value")
            if array.ndim > 2:
                self._rows = np.asarray(np.memmap(pooled, np.float32, "r")).reshape(len(array), -1)

    @property
    def width(self) -> int:
        """The length of one image's vector."""
        return int(self._rows.shape[1])

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Those rows, as a new float32 array of shape (rows, width)."""
        return _as_float32(self._rows[np.asarray(rows, np.int64)])

    def take_regions(self, rows: np.ndarray) -> np.ndarray:
        """Those rows before pooling, (rows, regions, width), in float16 or float32."""
        if self._stored.ndim == 2:
            cause = (
                "has one vector an image, and no regions; make them with `vgnsl prepare --regions`"
            )
            raise InputError(self.path, cause)
        block = self._stored[np.asarray(rows, np.int64)]
        if block.ndim == 4:
            block = block.reshape(len(block), self.width, -1).swapaxes(1, 2)
        return block if block.dtype == np.float16 else block.astype(np.float32)

    def first_equal_rows(self) -> np.ndarray:
        """For each row, the first row with the same values."""
        first: dict[int, int] = {}
        # Among a million rows, two different ones share a 64-bit hash once in 30 million files.
        hashes = (hash(row.tobytes()) for row in self._rows)
        return np.array([first.setdefault(key, row) for row, key in enumerate(hashes)], np.int64)


def _check_shape(array: np.ndarray, path: PathLike) -> None:
    shape = array.shape
    if array.dtype.kind not in "fiub":
        raise InputError(path, f"holds values of type {array.dtype}, not numbers")
    if not 2 <= len(shape) <= 4 or min(shape) < 1:
        shapes = "(images, width), (images, regions, width) or (images, width, height, breadth)"
        raise InputError(path, f"has shape {shape}, but features have shape {shapes}")
    if len(shape) == 4 and shape[1] == shape[2] < shape[3]:
        raise InputError(path, f"has shape {shape}, with the channels last; put them second")


def _as_float32(block: np.ndarray) -> np.ndarray:
    # torch widens float16 ten times as fast as NumPy, but is too slow to import for that alone.
    torch = sys.modules.get("torch")
    if torch is not None and block.dtype == np.float16:
        return torch.from_numpy(block).float().numpy()
    return block.astype(np.float32, copy=False)
