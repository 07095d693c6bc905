"""Show where each phrase of a caption is in its photo.

With a photo and a CAPTION, it draws a .png or .jpg, or an .html page with the scene graph. With a
file of captions and --images, it writes the columns of `vgnsl objects` and each object's place,
a .json data set in COCO's format, or an .html page of the least sure captions.
"""

import argparse
import heapq
import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

from vgnsl_plugin.cli.caption_options import add_source_options, source_of, whole_number
from vgnsl_plugin.cli.table_options import write_table
from vgnsl_plugin.files import InputError, replacing
from vgnsl_plugin.installation import require
from vgnsl_plugin.trees.layout import visible

_DEFAULT_MODEL = "google/owlvit-base-patch32"
_REVIEWED = 200  # captions on one page


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `vgnsl ground`."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a photo, or a file or folder of captions")
    add("caption", metavar="CAPTION", nargs="?", help="with it, FILE is a photo and OUT a picture")
    kinds = ".png, .jpg or .html for a photo; .parquet, .csv, .jsonl, .json or .html for many"
    add("--output", required=True, metavar="OUT", help=kinds)
    add("--images", metavar="FOLDER", help="where the photos of FILE's captions are")
    models = "a zero-shot detector, or a model of regions such as vgnsl_regions"
    add("--model", default=_DEFAULT_MODEL, help=f"{models} (default: %(default)s)")
    add("--threshold", type=float, help="the least score that is found (default: the model's own)")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--encoder", help="where the encoder of a model of regions is, if it has moved")
    add("--jobs", type=whole_number(1, 1024), default=1, metavar="N", help="torch's threads")
    add_source_options(parser, ids=True, images=True)


def run(arguments: argparse.Namespace) -> None:
    """Draw one photo, or write the places in many."""
    if (arguments.caption is None) == (arguments.images is None):
        cause = "give either a photo and its caption, or a file of captions and --images FOLDER"
        raise InputError("vgnsl ground", cause)
    require("vgnsl ground", "torchvision", "PIL", extra="photos")
    if arguments.jobs > 1:  # as threads, since each process would load the model again
        import torch

        torch.set_num_threads(arguments.jobs)
        arguments.jobs = 1
    (_draw if arguments.images is None else _write_places)(arguments)


def _draw(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.grounding import locating, page, picture
    from vgnsl_plugin.text.offsets import without_surrogates

    output, caption = Path(arguments.output), without_surrogates(arguments.caption)
    kind = output.suffix.lower()
    if kind not in (".png", ".jpg", ".html"):
        raise InputError(output, "the picture of one photo is a .png, .jpg or .html file")
    photo = locating.shown(arguments.file)
    if output.exists() and output.samefile(arguments.file):
        raise InputError(output, "is the photo; give the output another name")
    if not caption.strip():
        raise InputError("the caption", "is empty")
    locator = locating.locator_for(arguments.model, arguments.encoder, arguments.device)
    graph, spans = locating.graph_of(caption, locator), locating.objects_of(caption, locator)
    objects = locating.place(locator, locator.encode(photo), graph, spans, arguments.threshold)
    with replacing(output) as partial:
        if kind == ".html":
            sections = [page.section(photo, graph, objects)]
            partial.write_text(page.to_page(Path(arguments.file).name, sections), "utf-8")
        else:
            picture.draw(photo, caption, objects).save(partial, "png" if kind == ".png" else "jpeg")
    for own in objects:
        absent = "the model doesn't know it" if own.score is None else "not found"
        point = "x {:.2f}, y {:.2f}".format(*own.point) if own.point else absent
        print(visible(f"{own.text}: {point}"))
    if not objects:
        print("The caption names no object to point at.", file=sys.stderr)


def _write_places(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from vgnsl_plugin.corpora.captions import sample
    from vgnsl_plugin.corpora.names import clean_name
    from vgnsl_plugin.grounding.coco import to_coco
    from vgnsl_plugin.grounding.locating import locator_for
    from vgnsl_plugin.grounding.table import SCHEMA, Album
    from vgnsl_plugin.tables.converting import FORMATS, caption_batches, check_output

    source, output = source_of(arguments.file, arguments), Path(arguments.output)
    check_output(source, output, [*FORMATS, ".json", ".html"])
    batches = list(caption_batches(source, 2048))  # names are matched against the whole table
    captions = [caption for batch in batches for caption in batch]
    for caption in captions:
        caption.image = caption.image and clean_name(caption.image, source.path, caption.line)
    journal, model = output.with_name(f".{output.name}.unfinished"), Path(arguments.model)
    settings = [arguments.model, model.exists() and model.stat().st_mtime, arguments.threshold]
    pairs = [(caption.image or "", caption.text) for caption in captions]
    locator = locator_for(arguments.model, arguments.encoder, arguments.device)
    if locator.language != "en":
        raise InputError(arguments.model, "is not for English, the only language of the objects")
    try:
        album = Album(pairs, Path(arguments.images), journal, settings)
    except sqlite3.Error as error:
        raise InputError(journal, f"can't keep the run's progress: {error}") from None
    threshold = locator.threshold if arguments.threshold is None else arguments.threshold
    pause = 0.5 if sys.stderr.isatty() else 30  # a log gets few lines
    for name in tqdm(album.texts, unit="photo", delay=2, mininterval=pause, leave=False):
        album.look_at(name, locator, threshold)

    if output.suffix.lower() in FORMATS:
        write_table(arguments, SCHEMA, album.columns, "objects", source=source, batches=batches)
    else:
        with replacing(output) as partial, open(partial, "w", encoding="utf-8") as file:
            if output.suffix.lower() == ".json":
                json.dump(to_coco(album, captions), file, default=str)
            else:
                file.write(_review(album, pairs, threshold))
    album.journal.close()
    journal.unlink()
    failed, missed, total = list(album.failures), album.outcomes[False], album.outcomes.total()
    print(
        f"photos {len(album.texts) - len(failed):,}, missing or broken {len(failed):,}"
        + f": {sample(failed)}" * bool(failed),
        f"objects looked for {total:,}, not found {missed:,} ({missed / max(total, 1):.1%})",
        sep="; ",
        file=sys.stderr,
    )


def _review(album: Any, captions: list[tuple[str, str]], threshold: float) -> str:
    """A page of the captions whose weakest object has the lowest score."""
    from vgnsl_plugin.graphs import scene_graphs
    from vgnsl_plugin.grounding.locating import Location, shown
    from vgnsl_plugin.grounding.page import section, to_page

    def places(caption: tuple[str, str]) -> list[Location]:
        return [Location(**row) for row in album.result(*caption)[1]]

    def sureness(caption: tuple[str, str]) -> float:
        return min((-1 if own.score is None else own.score for own in places(caption)), default=1)

    usable = [caption for caption in captions if album.result(*caption)]
    worst = heapq.nsmallest(_REVIEWED, usable, key=sureness)
    photos = (shown(album.paths[album.files[name]]) for name, _ in worst)
    graphs = scene_graphs([text for _, text in worst])
    sections = map(section, photos, graphs, map(places, worst), [name for name, _ in worst])
    title = f"{len(worst):,} of {len(usable):,} captions, the least sure first."
    return to_page(f"{title} A phrase that scores below {threshold:g} is struck through.", sections)
