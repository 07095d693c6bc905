"""CHAIR (Rohrbach et al. 2018): how often captions mention objects that their photos lack."""

import re
import warnings
import zlib
from collections.abc import Iterable
from functools import lru_cache

from vgnsl_plugin.corpora.captions import sample
from vgnsl_plugin.files import InputError, PathLike, read_lines
from vgnsl_plugin.grading.claims import Claims, as_list
from vgnsl_plugin.grading.stored import FOLDER, read_kinds
from vgnsl_plugin.grading.vectors import WORD
from vgnsl_plugin.grading.wordnet import bundled_wordnet
from vgnsl_plugin.graphs import Offsets

_READ_AS = read_kinds("compounds.txt")


class Classes:
    """The classes in a file of CHAIR's format: on each line a class and its synonyms."""

    def __init__(self, path: PathLike | None = None, encoding: str | None = None) -> None:
        self.path = path or FOLDER / "classes.txt"
        lines = [re.split("[,;\t]", x) for x in read_lines(self.path, encoding if path else None)]
        rows = [row for line in lines if (row := [*filter(None, map(_key, line))])]
        # As in the published script, a synonym of two classes belongs to the later one.
        listed = {term: row[0] for row in rows for term in row} | {row[0]: row[0] for row in rows}
        self._class = {phrase: listed.get(word) for phrase, word in _READ_AS.items()} | listed
        # The script counts the colour in "an orange cat". A file of classes is read likewise.
        self._as_script, self._of_chunk = bool(path), lru_cache(1 << 16)(self._class_of_chunk)
        words = "nouns+adjectives" if self._as_script else "nouns"
        self.signature = f"classes:{zlib.crc32(repr(rows).encode()):08x}|words:{words}"

    def present(self, objects: list[Iterable[str]]) -> list[set[str]]:
        """The classes among each photo's `objects`. Names that are no class get a warning."""
        groups = list(map(as_list, objects))
        known = {name: self._class.get(_key(str(name))) for group in groups for name in group}
        if unknown := [name for name, found in known.items() if not found]:
            cause = f"has no class for {len(unknown)} of the true objects: {sample(unknown)}"
            if len(unknown) == len(known):
                raise InputError(self.path, f"{cause}. Give your own with --classes (`classes`)")
            warnings.warn(f"{self.path}: {cause}. CHAIR leaves them out", stacklevel=3)
        return [{found for name in group if (found := known[name])} for group in groups]

    def mentioned(self, claims: Claims) -> list[tuple[str, Offsets]]:
        """The class and the place of each mention of a class in a parsed caption."""
        found: list[tuple[str, Offsets]] = []
        places = claims.chunks + claims.adjectives * self._as_script
        for span in sorted(places, key=lambda span: (span.start, -span.end)):
            if name := self._of_chunk(claims.text[span.start : span.end]):
                # The adjective in "a remote control" is no second mention.
                is_repeat = found and found[-1][0] == name and span.end <= found[-1][1].end
                found += [] if is_repeat else [(name, span)]
        return found

    def _class_of_chunk(self, chunk: str) -> str | None:
        """The longest listed phrase that ends the chunk decides, so a `teddy bear` is no bear."""
        *before, noun = WORD.findall(chunk.lower())[-6:] or [""]
        forms = [noun, *bundled_wordnet().lemmas(noun, "noun")]
        phrases = (" ".join([*before[i:], form]) for i in range(len(before) + 1) for form in forms)
        return next((self._class[phrase] for phrase in phrases if phrase in self._class), None)


def _key(term: str) -> str:
    return " ".join(WORD.findall(term.lower()))
