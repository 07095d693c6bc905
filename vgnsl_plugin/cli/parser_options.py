"""What `parse` and `phrases` share: the text's language, and starting its tokeniser."""

import argparse
import gc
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
    """Import spaCy without torch, and Numba without SciPy. Those would double the start-up time.

    spaCy then lacks its torch layers, so a program that calls `main` with arguments is left alone.
    """
    if arguments.owns_process:
        unneeded = {"torch", "scipy"} - sys.modules.keys()
        sys.modules.update(dict.fromkeys(unneeded))  # type: ignore[arg-type]
        gc.disable()  # imports make many objects and little garbage
        try:
            import spacy  # noqa: F401

            if "numba" in sys.modules:
                import numba.np.arraymath  # noqa: F401
        finally:
            gc.freeze()
            gc.enable()
            for name in unneeded:
                del sys.modules[name]
