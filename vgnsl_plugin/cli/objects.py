"""Write the things that a file of captions mentions, one row a thing.

The columns are id, start and end (in characters), text, confidence, head, lemma, modifiers,
number, mention_start, mention_end and visual.
"""

import argparse
from functools import partial

from vgnsl_plugin.cli.start_up import import_libraries
from vgnsl_plugin.cli.table_options import add_table_options, write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add = parser.add_argument
    add("--model", default="phrases_en", metavar="NAME_OR_PATH", help="default: phrases_en")
    add("--all", action="store_true", help="also write pronouns, abstractions and 'the image'")


def run(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.parsers.loading import loaded
    from vgnsl_plugin.tables.objects import SCHEMA, find_objects

    parser = loaded(arguments.model)
    find = partial(find_objects, model=arguments.model, visual_only=not arguments.all)
    import_libraries(arguments, parser.language or "en")
    find(["Two dogs. A cat"])  # checks the model, and loads the kernels before workers are forked
    write_table(arguments, SCHEMA, find, "objects", parser)
