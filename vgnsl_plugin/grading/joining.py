"""Joining a file of captions with each photo's references and true objects."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from operator import contains
from typing import Any, NamedTuple

from vgnsl_plugin.corpora.captions import Caption, CaptionFile, sample
from vgnsl_plugin.corpora.formats import read_captions
from vgnsl_plugin.corpora.formats.source import Source
from vgnsl_plugin.corpora.names import clean_name, match_names
from vgnsl_plugin.files import InputError, read_text
from vgnsl_plugin.photos.objects import RELEASE_PREFIX, without_outlines

_OBJECT = re.compile(r"\w[^,;|]*")  # one cell may list several
_COLUMN_OPTION = re.compile(r"--(?:caption-|(image-))column( \(\w+\))?")


class Corpus(NamedTuple):
    """The first file's `rows`, and for each of them the texts of every file."""

    rows: list[Caption]
    captions: list[list[str]]  # of each system
    references: list[list[str]]
    objects: list[list[str]]
    counts: dict[str, int]  # of the images, and of all that a user might not expect


def read_corpus(sources: dict[str, Source]) -> Corpus:
    """Read and join the `sources`: "A", and any of "B", "references" and "objects"."""
    files = {role: _read(role, source) for role, source in sources.items()}
    first, groups, counts = files["A"], {}, {}
    for role in reversed([*files][1:]):
        advice = ". If the systems saw different images, grade each file alone" * (role == "B")
        groups[role], counts[f"images_only_in_{role}"] = join(first, files[role], advice)
    rows, captions = first.captions, [[row.text for row in first.captions]]
    if "B" in files:
        if {*map(len, groups["B"])} != {1} or counts["images_only_in_B"]:
            join(files["B"], first)  # which names the image
            raise InputError(files["B"].path, f"needs one caption for each of {first.path}")
        captions.append([text for (text,) in groups["B"]])
    references = [[*filter(None, own)] for own in groups.get("references", [[]] * len(rows))]
    if "references" in files and (bare := [row for row, own in zip(rows, references) if not own]):
        cause = f"has only blank texts for {sample([row.image or row.id for row in bare])}"
        raise InputError(files["references"].path, cause)
    objects = [_OBJECT.findall(",".join(cells)) for cells in groups.get("objects", [])]
    for letter, texts in zip("AB", captions):
        counts[f"empty_in_{letter}"] = texts.count("")
        counts[f"same_as_a_reference_in_{letter}"] = sum(map(contains, references, texts))
    counts = {"images": len(rows)} | {name: count for name, count in counts.items() if count}
    return Corpus(rows, captions, references, objects, counts)


def join(file: CaptionFile, other: CaptionFile, advice: str = "") -> tuple[list[list[str]], int]:
    """The texts of `other` about each caption's photo, and how many photos only `other` has.

    A photo that stands twice in `file`, or that `other` lacks, is an error. The message about a
    photo that is lacking ends in the `advice`.
    """
    if file.has_names != other.has_names:
        nameless, named = (other, file) if file.has_names else (file, other)
        raise InputError(nameless.path, f"names no images, so it can't be joined with {named.path}")
    if not file.has_names:
        return _by_order(file, other), 0
    by_name, by_number = defaultdict(list), defaultdict(list)
    for row in other.captions:
        by_name[RELEASE_PREFIX.sub("", row.image or "")].append(row.text)
        by_number[row.image_number or ""].append(row.text)
    names = [RELEASE_PREFIX.sub("", caption.image or "") for caption in file.captions]
    # COCO's results name a photo by its id, which need not be in its file's name.
    matched, groups = {name: name for name in names if name in by_number}, by_number
    loose = match_names(names, by_name, file.path) if matched.keys() != {*names} else {}
    if len(loose) > len(matched):
        matched, groups = loose, by_name
    if lost := [caption for caption, name in zip(file.captions, names) if name not in matched]:
        cause = f"{other.path} lacks {len(lost):,} of its images: {sample([c.image for c in lost])}"
        cause += f". That file has {sample([*by_name], 2)}{advice}"
        raise InputError(file.path, cause, lost[0].line)
    first: dict[str, Caption] = {}
    for caption, name in zip(file.captions, names):
        if first.setdefault(matched[name], caption) is not caption:
            cause = f"the image {caption.image} stands twice; give one caption for each image"
            raise InputError(file.path, cause, caption.line)
    return [groups[name] for name in first], len(groups) - len(first)


def _read(role: str, source: Source) -> CaptionFile:
    """One of the files. An object is held as a caption of its photo."""
    if role == "objects" and ".json" in map(str.lower, source.path.suffixes):
        with suppress(json.JSONDecodeError):  # the reader takes JSON Lines, and explains the rest
            text = read_text(source.path, source.encoding)
            found = json.loads(text, object_pairs_hook=without_outlines)
            if isinstance(found, dict) and "categories" in found:
                return CaptionFile(source.path, "coco", _instances(found, source))
    try:
        file = read_captions(source)
    except InputError as error:  # references and objects have options of their own
        own = _COLUMN_OPTION.sub(rf"--{role}-\1column", error.cause)
        raise InputError(error.source, error.cause if role in "AB" else own, error.line) from None
    if role in "AB" and (notes := [note for note in file.skipped if "name no image" in note]):
        raise InputError(file.path, f"has {notes[0]}; a mean would leave them out")
    return file


def _by_order(file: CaptionFile, other: CaptionFile) -> list[list[str]]:
    """Each caption takes as many consecutive rows. Blank last lines may be empty captions."""
    filled, rows = len(file.captions), other.captions
    fitting = [n for n in range(filled, filled + file.blank_tail + 1) if len(rows) % n == 0]
    if fitting[1:] or not (each := other.divide_among(count := max([filled, *fitting]))):
        cause = f"can't tell how the {len(rows):,} rows of {other.path} divide among its {filled:,}"
        raise InputError(file.path, f"{cause} captions; name each row's image in both")
    file.captions += [Caption("", line, id=line) for line in range(filled + 1, count + 1)]
    file.blank_tail = 0
    return [[row.text for row in rows[i * each : (i + 1) * each]] for i in range(count)]


def _instances(document: dict[str, Any], source: Source) -> list[Caption]:
    try:
        classes = {str(kind["id"]): str(kind["name"]) for kind in document["categories"]}
        photos = {str(p["id"]): str(p.get("file_name", p["id"])) for p in document["images"]}
        boxes = {(str(b["image_id"]), str(b["category_id"])) for b in document["annotations"]}
        rows = [(photo, classes[kind]) for photo, kind in sorted(boxes)]
        rows += [(photo, "") for photo in photos]  # a photo may have no box
        names = {photo: clean_name(name, source.path) for photo, name in photos.items()}
        return [Caption(text, image=names[photo], image_number=photo) for photo, text in rows]
    except (KeyError, TypeError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(source.path, f"is not a COCO instances file: {detail}") from None
