"""Show where each phrase of a caption is in its photo.

With a photo and a CAPTION, it draws a .png, or an .html page with the tree beside the photo.
With a file of captions and --images, it writes the columns of `vgnsl objects`, then point (x, y),
box (left, top, right, bottom) and score. Coordinates run from 0 to 1.
"""

import argparse
import sys
from pathlib import Path

from vgnsl_plugin.cli.table_options import add_table_options, write_table
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.installation import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `vgnsl ground`."""
    add_table_options(parser, images=True)
    add = parser.add_argument
    add("caption", metavar="CAPTION", nargs="?", help="with it, FILE is a photo and OUT a picture")
    add("--images", metavar="FOLDER", help="where the photos of FILE's captions are")
    add("--model", default="vgnsl_regions", metavar="NAME_OR_PATH", help="default: vgnsl_regions")
    add("--encoder", help="where the model's encoder is, if it has moved")


def run(arguments: argparse.Namespace) -> None:
    """Draw one photo, or write the table for many."""
    if (arguments.caption is None) == (arguments.images is None):
        cause = "give either a photo and its caption, or a file of captions and --images FOLDER"
        raise InputError("vgnsl ground", cause)
    require("vgnsl ground", "torchvision", "PIL")
    (_draw if arguments.images is None else _write_places)(arguments)


def _draw(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.encoders.opening import open_photo
    from vgnsl_plugin.grounding import page, picture
    from vgnsl_plugin.grounding.locating import locator_for
    from vgnsl_plugin.text.offsets import without_surrogates

    output, caption = Path(arguments.output), without_surrogates(arguments.caption)
    kind = output.suffix.lower()
    if kind not in (".png", ".jpg", ".html"):
        raise InputError(output, "the picture of one photo is a .png, .jpg or .html file")
    photo = open_photo(arguments.file)
    if output.exists() and output.samefile(arguments.file):
        raise InputError(output, "is the photo; give the output another name")
    if not caption.strip():
        raise InputError("the caption", "is empty")
    locator = locator_for(arguments.model, arguments.encoder)
    locator.parser.check_language([caption])
    grid = locator.encode(photo)
    objects = locator.in_grid(grid, caption, locator.objects(caption))
    with replacing(output) as partial:
        if kind == ".html":
            tree, spans = locator.tree(caption)
            nodes = locator.in_grid(grid, caption, spans)
            partial.write_text(page.to_page(photo, caption, objects, tree, nodes), "utf-8")
        else:
            picture.draw(photo, caption, objects).save(partial, "png" if kind == ".png" else "jpeg")
    for found in objects:
        place = "x {:.2f}, y {:.2f}".format(*found.point) if found.point else "no known word"
        print(f"{found.text}: {place}")
    if not objects:
        print("The caption names no object to point at.", file=sys.stderr)


def _write_places(arguments: argparse.Namespace) -> None:
    import torch

    from vgnsl_plugin.corpora.captions import sample
    from vgnsl_plugin.grounding.locating import locator_for
    from vgnsl_plugin.grounding.table import SCHEMA, FolderLocator

    if arguments.jobs > 1:  # as threads, since each process would encode a photo again
        torch.set_num_threads(arguments.jobs)
        arguments.jobs = 1
    locator = locator_for(arguments.model, arguments.encoder)
    if locator.language != "en":
        raise InputError(arguments.model, "is not for English, the only language of the objects")
    photos = FolderLocator(locator, Path(arguments.images))
    write_table(arguments, SCHEMA, photos.columns, "objects", locator.parser, batch_size=64)
    failed = f": {sample(list(photos.failures))}" if photos.failures else ""
    print(
        f"photos {len(photos):,}, missing or broken {len(photos.failures):,}{failed}",
        file=sys.stderr,
    )
