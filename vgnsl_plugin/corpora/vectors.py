"""Word vectors in the text formats of fastText, word2vec and GloVe."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from vgnsl_plugin.files import InputError, PathLike, stream_lines
from vgnsl_plugin.text.words import normalise


def read_vectors(
    path: PathLike, wanted: set[str], encoding: str | None = None
) -> dict[str, np.ndarray]:
    """The float32 vectors of those wanted words that the file has, read a line at a time.

    A word that the file has only in another case takes the first such entry.
    """
    exact: dict[str, np.ndarray] = {}
    folded: dict[str, np.ndarray] = {}
    width = count = 0
    promised = None
    # word2vec cuts long words in the middle of a character. No wanted word is among those.
    stream = stream_lines(path, encoding, strict=False)
    lines = tqdm(stream, Path(path).name, unit="word", delay=5, leave=False)
    for number, line in enumerate(lines, 1):
        # Only spaces and tabs separate: fastText has words made of other white space.
        line = line.replace("\t", " ").strip(" ")
        if not line:
            continue
        word, _, rest = line.partition(" ")
        if not width:
            if word.isdecimal() and rest.strip().isdecimal() and int(rest):
                promised, width = int(word), int(rest)
                continue
            width = len(_numbers(rest.split(), path, number))
        count += 1
        lowered = normalise(word)
        if word in wanted and word not in exact:
            found = exact
        elif lowered in wanted and lowered not in exact and lowered not in folded:
            found, word = folded, lowered
        else:
            continue
        values = rest.split()
        if len(values) > width and not _is_number(values[-width - 1]):
            continue  # GloVe has a few entries with spaces in them
        if len(values) != width:
            raise InputError(path, f"{word!r} has {len(values)} values, not {width}", number)
        found[word] = _numbers(values, path, number)
    if not count:
        raise InputError(path, "holds no word vectors")
    if promised is not None and count < promised:
        cause = f"is cut short: its first line promises {promised} words, and it has {count}"
        raise InputError(path, cause)
    return folded | exact


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _numbers(values: list[str], path: PathLike, line: int) -> np.ndarray:
    if not values or not all(map(_is_number, values)):
        raise InputError(path, "is not a word followed by numbers, with spaces between", line)
    with np.errstate(over="ignore"):
        vector = np.array(list(map(float, values)), np.float32)
    if not np.isfinite(vector).all():
        raise InputError(path, "has a NaN or infinite value", line)
    return vector
