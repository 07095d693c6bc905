"""Phrases in which a noun names no thing, such as `in the heart of`: see `words/idioms.txt`."""

import re
from functools import cache

import numpy as np

from vgnsl_plugin.meaning.analysis import Analysis
from vgnsl_plugin.meaning.word_lists import FOLDER, among

_SIGNS = {"...": r"(?:\S+ ){0,2}", "^": "^", "$": r"(?:$|[,.;:!?)] )"}
_SIGNS["#"] = r"(?:[\d.,]+|one|two|three|four|five|six|seven|eight|nine|ten|\w+ty|hundred) "


def in_idioms(a: Analysis, heads: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Shape: (chunks,), as are the chunks' `heads` and `names`."""
    found, words = among(_idioms(), names), a.lower.tolist()
    at = heads[found]
    starts = np.maximum(at - 6, a.sentence_bounds[a.sentence[at]]).tolist()
    ends = np.minimum(at + 6, a.sentence_bounds[a.sentence[at] + 1]).tolist()
    found[found] = [
        bool(_pattern(name).search(" ".join([*words[i:head], "[]", *words[head + 1 : j], ""])))
        for name, i, head, j in zip(names[found], starts, at.tolist(), ends)
    ]
    return found


@cache
def _idioms() -> dict[str, list[str]]:
    idioms: dict[str, list[str]] = {}
    for line in (FOLDER / "idioms.txt").read_text("utf-8").splitlines():
        if nouns := not line.startswith("# ") and re.search(r"\[(.*)\]", line):
            for noun in nouns[1].split("/"):
                idioms.setdefault(noun, []).append(line.replace(nouns[0], "[]"))
    return idioms


@cache
def _pattern(noun: str) -> re.Pattern[str]:
    def choices(slot: str) -> str:
        words = [
            _SIGNS.get(w) or re.escape(w).replace(r"\*", r"\w*") + " " for w in slot.split("/")
        ]
        return f"(?:{'|'.join(words)})"

    idioms = ("".join(map(choices, idiom.split())) for idiom in _idioms()[noun])
    return re.compile(rf"(?<!\S)(?:{'|'.join(idioms)})")
