"""Finding the photos that captions name, and checking that they open."""

import os
import unicodedata
from pathlib import Path

from tqdm import tqdm

from vgnsl_plugin.corpora.captions import CaptionFile, sample
from vgnsl_plugin.corpora.inspection import digest
from vgnsl_plugin.corpora.names import match_names
from vgnsl_plugin.files import InputError, PathLike
from vgnsl_plugin.photos.splitting import require_names


def find_photos(file: CaptionFile, folder: PathLike) -> dict[str, Path]:
    """The photo of each image that has one, anywhere below the folder."""
    present = files_below(Path(folder))
    require_names(file)
    names = [caption.image for caption in file.captions if caption.image]
    found = match_names(names, present, file.path)
    if not found:
        examples = f"; it has {sample(list(present), 2)}" if present else ""
        cause = f"has none of the photos of {file.path}, such as {names[0]}"
        raise InputError(folder, cause + examples)
    return {name: present[found[name]] for name in names if name in found}


def files_below(folder: Path) -> dict[str, Path]:
    """Each file by its path from the folder. Hidden folders are left out."""
    if not folder.is_dir():
        raise InputError(folder, "is not a folder")
    files = {}
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        inside = Path(parent).relative_to(folder)
        for name in sorted(names):
            files[unicodedata.normalize("NFC", (inside / name).as_posix())] = Path(parent, name)
    return files


def photo_digests(photos: dict[str, Path]) -> tuple[dict[str, bytes], dict[str, str]]:
    """A digest of each readable photo's pixels, and the cause for each of the others."""
    from vgnsl_plugin.encoders.opening import open_photo

    digests, failures = {}, {}
    for name, path in tqdm(photos.items(), "reading photos", unit="photo", delay=2, leave=False):
        try:
            photo = open_photo(path)
            digests[name] = digest(repr(photo.size).encode() + photo.tobytes())
        except InputError as error:
            failures[name] = error.cause
    return digests, failures
