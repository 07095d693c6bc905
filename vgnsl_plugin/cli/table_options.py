"""What the commands that turn a file of captions into a table share."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vgnsl_plugin.cli.caption_options import add_source_options, source_of, whole_number
from vgnsl_plugin.parsers.base import Parser

if TYPE_CHECKING:
    from vgnsl_plugin.corpora.captions import Caption
    from vgnsl_plugin.corpora.formats.source import Source


def add_table_options(parser: argparse.ArgumentParser, more: str = "") -> None:
    """Add the input, the output and `--jobs`. `more` ends the help of `--output`."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a file or folder of captions; - is standard input")
    add("--output", required=True, metavar="OUT", help=f"a .parquet, .csv or .jsonl file{more}")
    add("--jobs", type=whole_number(1, 1024), default=1, metavar="N", help="processes (default: 1)")
    add_source_options(parser, ids=True, images=False)


def write_table(
    arguments: argparse.Namespace,
    schema: dict[str, Any],
    compute: Callable[..., dict[str, Any]],
    noun: str,
    parser: Parser | None = None,
    batch_size: int = 2048,
    source: "Source | None" = None,
    batches: "Iterable[list[Caption]] | None" = None,
) -> None:
    """Run `tables.converting.convert`, show its progress and report how many `noun` it wrote.

    With `parser`, text that is not in its language gets one warning. A caller that has already
    read the captions gives their `source` and `batches`.
    """
    from tqdm import tqdm

    from vgnsl_plugin.tables.converting import convert

    def on_batch(texts: list[str]) -> None:
        if parser:
            parser.check_language(texts)
        bar.update(len(texts))

    pause = 0.5 if sys.stderr.isatty() else 30  # a log gets few lines
    bar = tqdm(unit=" captions", unit_scale=True, delay=2, mininterval=pause, leave=False)
    options = {"jobs": arguments.jobs, "batch_size": batch_size, "on_batch": on_batch}
    source = source or source_of(arguments.file, arguments)
    # A scheduler's SIGTERM unwinds as Ctrl-C does, which removes the unfinished output.
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        counts = convert(
            source, Path(arguments.output), schema, compute, batches=batches, **options
        )
    finally:
        signal.signal(signal.SIGTERM, handler)
        bar.close()
    print(
        f"{arguments.output}: {noun} {counts.rows:,}, captions {counts.captions:,}, "
        f"null or empty {counts.empty:,}",
        *(f"left out {note}" for note in counts.left_out),
        sep="; ",
        file=sys.stderr,
    )
