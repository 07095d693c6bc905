"""The options for reading captions, which every command shares."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vgnsl_plugin.corpora.captions import CaptionFile
    from vgnsl_plugin.corpora.formats.source import Source

_SOURCE_OPTIONS = ("caption_column", "image_column", "id_column", "encoding")


def add_encoding_option(parser: Any) -> None:
    """Add `--encoding` to a parser or a group of its options."""
    parser.add_argument("--encoding", help="of the input, such as cp1252 (default: UTF-8)")


def add_source_options(
    parser: argparse.ArgumentParser, *, ids: bool, images: bool, format_flag: str = "--format"
) -> Any:
    """Add the options that `source_of` reads, and return their group."""
    group = parser.add_argument_group("reading the captions")
    formats = "lines, table, jsonl, json, parquet, tar, flickr, multi30k or trees"
    add = group.add_argument
    add(format_flag, dest="input_format", metavar="NAME", help=f"{formats} (default: by name)")
    add("--caption-column", metavar="NAME", help="a name, a number from 1, or outer.inner")
    if images:
        add("--image-column", metavar="NAME", help="the column of the images' names")
    if ids:
        add("--id-column", metavar="NAME", help="default: id, else image names, else row numbers")
    add_encoding_option(group)
    return group


def source_of(path: str, arguments: argparse.Namespace) -> "Source":
    """The file to stream, with the options of `add_source_options`."""
    from vgnsl_plugin.corpora.formats.source import Source

    options = {name: value for name, value in vars(arguments).items() if name in _SOURCE_OPTIONS}
    options["language"] = getattr(arguments, "language", None) or "en"
    needs_images = "image_column" in options
    return Source(Path(path), arguments.input_format, needs_images=needs_images, **options)


def add_caption_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for reading a corpus, which `open_with_options` reads."""
    add = add_source_options(parser, ids=False, images=True).add_argument
    add("--split", help="read only this split, such as train or train+restval")
    add("--language", default="en", help="spaCy's code, for tokenising raw text (default: en)")
    add("--tokenized", action=argparse.BooleanOptionalAction, help="the text is already tokenised")


def open_with_options(path: str, arguments: argparse.Namespace) -> "CaptionFile":
    """All the captions of the file, read with the options of `add_caption_options`."""
    from vgnsl_plugin.corpora.reading import open_captions

    names = ("split", "caption_column", "image_column", "language", "tokenized", "encoding")
    options = {name: getattr(arguments, name) for name in names}
    return open_captions(path, format=arguments.input_format, **options)


def whole_number(least: int, most: int = 10**9) -> Callable[[str], int]:
    """An argparse type for the integers in this range."""

    def convert(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"needs a whole number from {least} to {most:,}")
        return int(text)

    return convert
