"""Write the scene graphs of captions, one row a fact, or draw one caption's graph."""

import argparse
import os
import re
from functools import partial

from vgnsl_plugin.cli.start_up import import_libraries
from vgnsl_plugin.cli.table_options import add_table_options, write_table
from vgnsl_plugin.files import InputError, replacing

add_arguments = partial(add_table_options, more=", or an .svg, for which FILE is a caption's text")


def run(arguments: argparse.Namespace) -> None:
    from vgnsl_plugin.graphs import scene_graphs
    from vgnsl_plugin.parsers.loading import loaded
    from vgnsl_plugin.tables.facts import SCHEMA, find_facts

    import_libraries(arguments, "en")
    if not arguments.output.lower().endswith(".svg"):
        find_facts(["Two dogs nap on a rug. It is red"])  # loads the kernels before any fork
        write_table(arguments, SCHEMA, find_facts, "facts", loaded("phrases_en"))
    elif os.path.isfile(arguments.file) or re.fullmatch(r"-|\S*(/|[./]\w+)", arguments.file):
        raise InputError(arguments.file, "an .svg shows one caption: give its text, not a file")
    else:
        with replacing(arguments.output) as unfinished:
            unfinished.write_text(scene_graphs([arguments.file])[0].to_svg(), "utf-8")
