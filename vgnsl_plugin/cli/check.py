"""Check a corpus before a long run.

Reads it exactly as training would, and reports counts, lengths, unknown words, and missing and
duplicate images. Unknown words are those outside the first corpus's vocabulary.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgnsl_plugin.cli.caption_options import add_caption_options, open_with_options, whole_number
from vgnsl_plugin.files import InputError
from vgnsl_plugin.installation import require

if TYPE_CHECKING:
    from vgnsl_plugin.corpora.captions import CaptionFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "captions", nargs="+", help="caption files, the training one first; or a corpus's folder"
    )
    parser.add_argument("--images", metavar="FOLDER", help="also open every photo in this folder")
    parser.add_argument("--features", metavar="FILE", help="default: X_ims.npy beside X_caps.txt")
    parser.add_argument("--trees", metavar="FILE", help="default: X_trees.txt beside X_caps.txt")
    parser.add_argument(
        "--min-count", type=whole_number(1), default=4, help="of a known word (default: 4)"
    )
    parser.add_argument(
        "--max-words", type=whole_number(1), default=10_000, help="known (default: 10000)"
    )
    parser.add_argument("--json", action="store_true", help="print every finding as JSON")
    add_caption_options(parser)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from vgnsl_plugin.corpora import inspection
    from vgnsl_plugin.corpora.reading import to_corpus

    if arguments.images:
        require("vgnsl check --images", "PIL")
    paths = [path for given in arguments.captions for path in _expand(given, arguments.split)]
    if len(paths) > 1 and (arguments.features or arguments.trees):
        raise InputError("--features and --trees", "go with one caption file at a time")
    reports: list[dict[str, Any]] = []
    vocabulary: set[str] = set()
    first_images: set[bytes] = set()
    for path in paths:
        file = open_with_options(path, arguments)
        whole = to_corpus(file, arguments.features, arguments.trees)
        photos = None
        if arguments.images:
            from vgnsl_plugin.photos.opening import find_photos, photo_digests

            photos = find_photos(file, arguments.images)
        for split, indices in _parts(file):
            corpus = whole.subset(np.array(indices))
            part = replace(file, captions=[file.captions[index] for index in indices])
            if not reports:
                common = inspection.word_counts(corpus).most_common(arguments.max_words)
                vocabulary = {word for word, count in common if count >= arguments.min_count}
            report: dict[str, Any] = {"file": str(file.path), "split": split, "format": file.format}
            report |= inspection.describe_text(corpus, vocabulary.__contains__)
            report |= {"tokenized": file.tokenized, "vocabulary": len(vocabulary)}
            if photos is None:
                digests = inspection.feature_digests(part, corpus)
            else:
                names = dict.fromkeys(str(caption.image) for caption in part.captions)
                found = {name: photos[name] for name in names if name in photos}
                digests, report["unreadable_photos"] = photo_digests(found)
                report["missing_photos"] = [name for name in names if name not in photos]
            if digests:
                report["duplicate_images"] = inspection.duplicates(digests.items())
                if reports:
                    shared = [name for name, digest in digests.items() if digest in first_images]
                    report["also_in_first"] = shared
                else:
                    first_images = set(digests.values())
            reports.append(report | {"pairing": file.pairing, "left_out": file.skipped})
    print(json.dumps(reports, indent=2) if arguments.json else "\n\n".join(map(_text, reports)))


def _expand(path: str, split: str | None) -> list[str]:
    """A folder in the authors' layout stands for its caption files, the training one first."""
    inside = [] if split else sorted(Path(path).glob("*_caps.*"))
    inside.sort(key=lambda file: not file.name.startswith("train_"))
    return list(map(str, inside)) or [path]


def _parts(file: "CaptionFile") -> Iterator[tuple[str | None, list[int]]]:
    splits = dict.fromkeys(caption.split for caption in file.captions)
    for split in sorted(splits, key=lambda split: split != "train"):
        yield split, [i for i, caption in enumerate(file.captions) if caption.split == split]


def _text(report: dict[str, Any]) -> str:
    from vgnsl_plugin.corpora.captions import sample

    def counted(items: list[str]) -> str:
        return f"{len(items):,}: {sample(items)}" if items else "none"

    least, most = report["captions_per_image"].values()
    each = least if least == most else f"{least} to {most}"
    width, unknown = report["feature_width"], report["commonest_unknown"]
    rows = {
        "format": f"{report['format']}, {'tokenised' if report['tokenized'] else 'raw text'}",
        "captions": "{captions:,} ({empty_captions:,} empty, {one_word_captions:,} of one word)",
        "images": f"{report['images']:,}, captions of each: {each}",
        "features": f"{width} wide" if width else "none",
        "pairing": report["pairing"] or "none",
        "gold trees": f"{report['trees']:,}" if report["trees"] else "none",
        "length": "mean {mean:.1f}, median {median:g}, longest {max:,}".format(**report["length"]),
        "words": "{tokens:,} tokens, {distinct_words:,} distinct, vocabulary of {vocabulary:,}",
    }
    rows = {label: value.format(**report) for label, value in rows.items()}
    rows["unknown words"] = f"{report['unknown_percent']:.2f}% of tokens"
    rows["unknown words"] += f", such as {sample(unknown)}" if unknown else ""
    if "missing_photos" in report:
        rows["missing photos"] = counted(report["missing_photos"])
        rows["unreadable"] = counted([f"{k} ({v})" for k, v in report["unreadable_photos"].items()])
    if "duplicate_images" in report:
        rows["duplicates"] = counted([" = ".join(group) for group in report["duplicate_images"]])
    if "also_in_first" in report:
        rows["also in first"] = counted(report["also_in_first"])
    title = report["file"] + (f" ({report['split']})" if report["split"] else "")
    lines = [*rows.items(), *(("left out", note) for note in report["left_out"])]
    return "\n".join([title, *(f"  {label:<16}{value}" for label, value in lines)])
