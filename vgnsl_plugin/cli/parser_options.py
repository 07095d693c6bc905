"""What `parse` and `phrases` share: the text's language."""

import argparse
import warnings

from vgnsl_plugin.parsers.base import Parser


def add_language_option(parser: argparse.ArgumentParser) -> None:
    """Add `--language`, which `language_for` reads."""
    parser.add_argument(
        "--language", metavar="CODE", help="a spaCy language code (default: the model's, or en)"
    )


def language_for(parser: Parser, given: str | None) -> str:
    """The language of the text: the given one, else the model's. A mismatch gets a warning."""
    language = given or parser.language or "en"
    if parser.language not in (None, language):
        warnings.warn(
            f"the model's language is {parser.language!r}, not {language!r}, so its trees will be "
            "poor. `vgnsl init DIR` starts a project in which to train one",
            stacklevel=1,
        )
    return language
