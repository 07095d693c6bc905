"""What `parse` and `phrases` share: the text's language, and starting its tokeniser."""

import argparse
import sys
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


def load_spacy(arguments: argparse.Namespace) -> None:
    """Import spaCy without torch, which would be most of a command's start-up time and memory.

    spaCy then lacks its torch layers, so a program that calls `main` with arguments is left alone.
    """
    if arguments.owns_process and "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import spacy  # noqa: F401
        finally:
            del sys.modules["torch"]
