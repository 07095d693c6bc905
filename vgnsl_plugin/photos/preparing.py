"""From a caption file and its images' features to a corpus in the authors' layout."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from vgnsl_plugin import __version__
from vgnsl_plugin.corpora import record
from vgnsl_plugin.corpora.captions import CaptionFile
from vgnsl_plugin.corpora.tokens import tokens_of
from vgnsl_plugin.files import InputError
from vgnsl_plugin.photos import output
from vgnsl_plugin.photos.extraction import Photos
from vgnsl_plugin.photos.objects import Objects
from vgnsl_plugin.photos.splitting import given_splits, hold_out, require_names


def prepare(
    file: CaptionFile,
    images: Photos | Objects,
    folder: Path,
    *,
    lists: dict[str, str],
    restval: bool,
    dev_size: int | None,
    test_size: int,
    seed: int,
    overwrite: bool,
) -> dict[str, Any]:
    """Write the corpus and return its record. Quick checks come before any slow work.

    `lists` maps splits to files that name their images. The rest are the command's options.
    """
    if file.path.name.endswith("_caps.txt") and file.path.parent.resolve() == folder.resolve():
        raise InputError(folder, f"holds the input {file.path.name}; write to another folder")
    require_names(file)
    with output.working_in(folder, overwrite) as work:
        photos = images.find(file)
        splits = given_splits(file, lists, restval)
        left_out = {name: images.lack for name in splits if name not in photos}
        lacking = f"images, with their captions, that have {images.lack} in {images.place}"
        file.skip(lacking, sorted(left_out))
        file.captions = [caption for caption in file.captions if caption.image in photos]
        captions = defaultdict(list)
        for caption, tokens in zip(file.captions, tokens_of(file)):
            captions[str(caption.image)].append(tokens)
        names = list(captions)
        if not names:
            raise InputError(images.place, f"has {images.lack} for any image that is to be used")
        hold_out({name: splits[name] for name in names}, dev_size, test_size, seed)  # to fail early

        features, failures = images.features(names, work)
        unreadable = {names[row]: failures[row] for row in sorted(failures)}
        causes = [f"{name} ({cause})" for name, cause in unreadable.items()]
        file.skip("unreadable photos, with their captions", causes)
        splits = {name: splits[name] for name in names if name not in unreadable}
        if "train" not in splits.values():
            raise InputError(images.place, "has no usable photo for training")
        hold_out(splits, dev_size, test_size, seed)

        files: dict[str, Any] = {}
        counts = {}
        for split in sorted(set(splits.values()), key=lambda split: (split != "train", split)):
            rows = [row for row, name in enumerate(names) if splits.get(name) == split]
            groups = {names[row]: captions[names[row]] for row in rows}
            files |= output.split_files(split, groups, output.Rows(features, rows))
            counts[split] = {"images": len(rows), "captions": sum(map(len, groups.values()))}
        fields = {
            "made_by": f"vgnsl_plugin {__version__}",
            "source": {
                "name": file.path.name,
                "format": file.format,
                "language": file.language,
                "tokenized": file.tokenized,
            },
            **images.description,
            "seed": seed,
            "splits": counts,
            "left_out": dict(sorted((left_out | unreadable).items())),
        }
        output.publish(folder, files | {record.NAME: record.record_text(fields)})
    return fields
