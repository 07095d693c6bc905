"""Image names: reading them, and matching those in a caption file to photos or feature rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from vgnsl_plugin.files import InputError, PathLike, read_lines

EXTENSION = r"\.(jpe?g|png|webp|gif|bmp|tiff?|avif|heic)"
_EXTENSION = re.compile(f"{EXTENSION}$", re.IGNORECASE)
_URL = re.compile(r"[a-z][a-z\d]+://\S+")
_FEATURE_SUFFIXES = (".npy", ".npz", ".safetensors", ".pt")
_CAPTION_NUMBER = re.compile(r"(#[a-z]+)?#\d+$")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_LAYOUT_NAME = re.compile(
    r"(.*?)(caps\.(txt|jsonl?)|ims\.(npy|npz|pt|safetensors))(\.(gz|bz2|xz|zip))?",
    re.IGNORECASE | re.DOTALL,
)


def clean_name(name: str, source: PathLike, line: int | None = None) -> str:
    """A name without surrounding space or a final `#3`, with forward slashes."""
    name = _CAPTION_NUMBER.sub("", name.strip()).replace("\\", "/").removeprefix("./")
    if _ROUNDED_NUMBER.fullmatch(name):
        cause = f"the image id {name} was rounded by a spreadsheet; format that column as text"
        raise InputError(source, cause, line)
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] if number else unicodedata.normalize("NFC", name)


def is_photo_name(text: str) -> bool:
    """Whether the text ends in a photo's extension, perhaps followed by `#3`."""
    return _EXTENSION.search(_CAPTION_NUMBER.sub("", text.strip())) is not None


def is_image(text: str) -> bool:
    """Whether the text is a photo's name or a web address."""
    return is_photo_name(text) or _URL.fullmatch(text.strip()) is not None


def read_names(path: PathLike, encoding: str | None = None) -> list[str]:
    """A list of images, one a line."""
    names = [clean_name(line, path, n) for n, line in enumerate(read_lines(path, encoding), 1)]
    while names and not names[-1]:
        names.pop()
    if not names:
        raise InputError(path, "names no images")
    if "" in names:
        raise InputError(path, "is blank, but should name an image", names.index("") + 1)
    return names


def beside(path: Path, ending: str) -> Path | None:
    """The file that goes with this one: `X_ids.txt` for `X_caps.txt`, `X_ims.npy` or `X.csv`."""
    layout = _LAYOUT_NAME.fullmatch(path.name)
    name = (layout[1] if layout else f"{path.stem}_") + ending
    for suffix in _FEATURE_SUFFIXES if ending == "ims" else ("", ".gz", ".bz2", ".xz", ".zip"):
        sibling = path.with_name(name + suffix)
        # A broken link is a file that was meant to be there.
        if sibling != path and (sibling.exists() or sibling.is_symlink()):
            return sibling
    return None


def match_names(names: Iterable[str], available: Iterable[str], source: PathLike) -> dict[str, str]:
    """For each name, the available one that means the same image, if there is one.

    Failing an exact match, the two may differ in case, in leading zeros, and in an extension or
    leading folders that only one of them has. Doubt is never settled by guessing.
    """
    exact = dict.fromkeys(available)
    wanted = dict.fromkeys(names)
    found = {name: name for name in wanted if name in exact}
    if len(found) == len(wanted):
        return found
    by_stem = defaultdict(list)
    for candidate in exact:
        by_stem[_parts(candidate)[1]].append(candidate)
    loose = {}
    for name in (name for name in wanted if name not in found):
        fitting = [other for other in by_stem.get(_parts(name)[1], ()) if _agree(name, other)]
        if len(fitting) > 1:
            raise InputError(source, f"the image {name!r} could be {fitting[0]} or {fitting[1]}")
        if fitting:
            loose[name] = fitting[0]
    # If a/1.jpg and b/1.jpg both fit 1.jpg, nothing says whose it is.
    spellings = {(target, _parts(name)[0]) for name, target in (found | loose).items()}
    claims = Counter(target for target, _ in spellings)
    return found | {name: target for name, target in loose.items() if claims[target] == 1}


def _parts(name: str) -> tuple[tuple[str, ...], str, str]:
    """Folders, stem and extension."""
    *folders, file = name.casefold().split("/")
    stem = _EXTENSION.sub("", file)
    return tuple(folders), stem.lstrip("0") if stem.isdecimal() else stem, file[len(stem) :]


def _agree(first: str, second: str) -> bool:
    (folders, _, extension), (other_folders, _, other_extension) = _parts(first), _parts(second)
    same_place = all(a == b for a, b in zip(reversed(folders), reversed(other_folders)))
    return same_place and (extension == other_extension or not extension or not other_extension)
