"""Turn photos and their captions into a corpus to train on.

Tokenises, splits by image and extracts features. Run it again to resume after an interruption.
"""

import argparse
import json
import os
import shlex
from pathlib import Path
from typing import Any

from vgnsl_plugin.cli.caption_options import add_caption_options, open_with_options, whole_number
from vgnsl_plugin.files import InputError
from vgnsl_plugin.installation import CONFIGS, require

_SPLITS = ("train", "dev", "test")
_ENCODER_OPTIONS = ("resize", "size", "device", "batch_size", "grid", "precision")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("captions", help="caption file, Multi30K task folder or image folder")
    parser.add_argument("--images", metavar="FOLDER", help="default: the captions' folder")
    parser.add_argument(
        "--objects",
        metavar="FILE",
        nargs="+",
        help="COCO instances files, whose annotated objects stand in for photos and an encoder",
    )
    parser.add_argument("--output", metavar="DIR", required=True, help="folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace a corpus in DIR")
    add_caption_options(parser)

    group = parser.add_argument_group("splitting (by default, as the source does)")
    for split in _SPLITS:
        group.add_argument(f"--{split}-images", metavar="LIST", help="file of image names")
    group.add_argument("--restval", action="store_true", help="train on Karpathy's restval too")
    group.add_argument(
        "--dev-size",
        type=whole_number(0),
        metavar="N",
        help="photos to hold out if there is no dev split (default: a tenth, at most 1000)",
    )
    group.add_argument(
        "--test-size",
        type=whole_number(0),
        default=0,
        metavar="N",
        help="the same for test (default: 0)",
    )
    group.add_argument("--seed", type=int, default=0, help="chooses those photos (default: 0)")

    group = parser.add_argument_group("encoding the photos")
    group.add_argument(
        "--encoder",
        help="a torchvision, timm or Hugging Face image model, by name or folder, "
        "or a ResNet's weights file (default: resnet101, as in the paper)",
    )
    group.add_argument(
        "--resize",
        choices=("crop", "squash"),
        help="crop: keep the centre; squash: keep the whole photo (default: the model's way)",
    )
    group.add_argument("--size", type=whole_number(32, 2048), help="pixels (default: the model's)")
    group.add_argument(
        "--regions",
        action="store_true",
        help="store a grid of features for each whole photo, to train a model that can point",
    )
    group.add_argument(
        "--grid",
        type=whole_number(2),
        metavar="N",
        help="average the regions down to N by N (default: the encoder's own grid)",
    )
    group.add_argument(
        "--precision",
        choices=("float32", "bfloat16"),
        default="float32",
        help="of the encoder; bfloat16 is faster on a GPU, or a CPU with avx512_bf16",
    )
    group.add_argument("--batch-size", type=whole_number(1), help="default: 4, or 128 on a GPU")
    group.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: a GPU if there is one)")


def run(arguments: argparse.Namespace) -> None:
    """Write the corpus, then print its sizes and the command that trains on it."""
    require("vgnsl prepare", "filelock", *() if arguments.objects else ("torchvision", "PIL"))
    from vgnsl_plugin.photos.extraction import Photos
    from vgnsl_plugin.photos.objects import Objects
    from vgnsl_plugin.photos.preparing import prepare

    file = open_with_options(arguments.captions, arguments)
    folder, objects = Path(arguments.output), arguments.objects
    for option in ("images", "encoder", "resize", "size", "regions", "grid"):
        if objects and getattr(arguments, option):
            raise InputError(f"--{option}", "is for photos, and --objects reads none")
    photos = Path(arguments.images or (file.path if file.path.is_dir() else file.path.parent))
    options = {key: getattr(arguments, key) for key in _ENCODER_OPTIONS}
    options["name"] = arguments.encoder or "resnet101"
    options["regions"] = arguments.regions or bool(arguments.grid)
    if options["regions"] and arguments.resize == "crop":
        raise InputError("--resize crop", "would hide the photos' edges from --regions")
    record = prepare(
        file,
        Objects(objects, arguments.encoding) if objects else Photos(photos, **options),
        folder,
        lists={name: path for name in _SPLITS if (path := getattr(arguments, f"{name}_images"))},
        restval=arguments.restval,
        dev_size=arguments.dev_size,
        test_size=arguments.test_size,
        seed=arguments.seed,
        overwrite=arguments.overwrite,
    )
    way = "position, with the ids beside them" if file.format in ("lines", "vcpcfg") else "name"
    print(f"paired captions and photos by {way}")
    for split, counts in record["splits"].items():
        print(f"{split}: {counts['images']:,} photos, {counts['captions']:,} captions")
    if record["left_out"]:
        print(f"left out: {len(record['left_out']):,}, listed in {folder / 'corpus.json'}")
    print(f"\nTrain a parser with:\n\n{_training_command(folder, record)}")


def _training_command(folder: Path, record: dict[str, Any]) -> str:
    # Without a dev split the path must still be set, or it would point at the demo corpus.
    dev = str(folder / "dev_caps.txt") if "dev" in record["splits"] else None
    overrides = {"train_data_path": str(folder / "train_caps.txt"), "validation_data_path": dev}
    if record["source"]["language"] != "en":
        overrides["dataset_reader.language"] = record["source"]["language"]
    name = "vgnsl_hi_coco.jsonnet" if "classes" in record["encoder"] else "vgnsl_hi.jsonnet"
    name = "vgnsl_regions.jsonnet" if "grid" in record["encoder"] else name
    config = Path("training_configs", name)
    words = ["allennlp", "train", str(config if config.exists() else CONFIGS / name)]
    words += ["-s", str(Path("runs", Path(os.path.abspath(folder)).name))]
    if not Path(".allennlp_plugins").exists():
        words += ["--include-package", "vgnsl_plugin.components"]
    return shlex.join([*words, "-o", json.dumps(overrides, ensure_ascii=False)])
