"""Features for new photos, made as those of a prepared corpus were."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vgnsl_plugin.corpora.record import read_record
from vgnsl_plugin.encoders.encoder import Encoder
from vgnsl_plugin.files import InputError, PathLike


def encode_photos(
    photos: PathLike | Iterable[PathLike], corpus: PathLike, *, encoder: str | None = None
) -> np.ndarray:
    """Encode new photos as those of a prepared corpus were.

    Args:
        photos: One path, or several.
        corpus: The corpus's folder, or its `corpus.json`.
        encoder: Where the same weights are now, if they have moved.

    Returns:
        Float32 features: (width,) for one path, and (photos, width) for several. For a corpus of
        regions, each photo has (regions, width).

    >>> from vgnsl_plugin.cli import main
    >>> from vgnsl_plugin.installation import DEMO
    >>> _ = Path("in.csv").write_text("image,caption\\ncoffee.jpg,A cup\\ncamera.jpg,A man")
    >>> options = "--encoder facebook/dinov2-small --dev-size 0 --output corpus".split()
    >>> main(["prepare", "in.csv", "--images", str(DEMO), *options])
    paired captions and photos by name
    ...
    0
    >>> encode_photos(DEMO / "coffee.jpg", "corpus").shape
    (384,)
    """
    model = Encoder.from_record(read_record(corpus), corpus, encoder)
    paths = [Path(photos)] if isinstance(photos, str | os.PathLike) else list(map(Path, photos))
    features = np.zeros((len(paths), *model.shape), np.float32)
    for start in range(0, len(paths), 512):  # decoded photos take far more memory than features
        features[start : start + 512], failures = model.encode_files(paths[start : start + 512])
        for row, cause in failures.items():
            raise InputError(paths[start + row], cause)
    return features[0] if isinstance(photos, str | os.PathLike) else features
