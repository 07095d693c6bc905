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
    """Float32 features: (width,) for one path, and (photos, width) for several.

    `corpus` is its folder or its `corpus.json`. `encoder` says where the same weights are now.
    """
    model = Encoder.from_record(read_record(corpus), corpus, encoder)
    paths = [Path(photos)] if isinstance(photos, str | os.PathLike) else list(map(Path, photos))
    batches = [paths[i : i + model.batch_size] for i in range(0, len(paths), model.batch_size)]
    rows = [np.zeros((0, model.width), np.float32)]
    for batch, (features, failures) in zip(batches, model.encode_batches(batches)):
        for index, cause in failures.items():
            raise InputError(batch[index], cause)
        rows.append(features)
    return rows[1][0] if isinstance(photos, str | os.PathLike) else np.concatenate(rows)
