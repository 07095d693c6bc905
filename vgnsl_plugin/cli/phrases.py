"""Write the labelled phrases of a file of captions, one row a phrase.

The columns are id, start and end (in characters), label, text, confidence and innermost.
"""

import argparse
from functools import partial

from vgnsl_plugin.cli.parser_options import add_language_option, language_for
from vgnsl_plugin.cli.start_up import import_libraries
from vgnsl_plugin.cli.table_options import add_table_options, write_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    add = parser.add_argument
    add("--model", default="phrases_en", metavar="NAME_OR_PATH", help="default: phrases_en")
    add("--label", nargs="+", action="extend", help="keep only phrases with these labels")
    add("--innermost", action="store_true", help="keep those with none of the same label inside")
    add_language_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.parsers.loading import loaded
    from vgnsl_plugin.tables.finding import SCHEMA, find_phrases

    parser = loaded(arguments.model)
    language = language_for(parser, arguments.language)
    find = partial(
        find_phrases,
        model=arguments.model,
        labels=arguments.label,
        innermost=arguments.innermost,
        language=language,
    )
    import_libraries(arguments, language)
    find(["Warm up. Again"])  # checks the options, and loads the kernels before workers are forked
    write_table(arguments, SCHEMA, find, "phrases", parser)
