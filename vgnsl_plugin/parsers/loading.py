"""Finding a parser by name or path."""

import os
from functools import lru_cache
from pathlib import Path

from vgnsl_plugin.files import InputError
from vgnsl_plugin.parsers import forking  # noqa: F401 (it must note the process before any fork)
from vgnsl_plugin.parsers.base import Parser
from vgnsl_plugin.parsers.trivial import SHAPES, TrivialParser

BUNDLED = Path(__file__).parents[1] / "bundled"
DEFAULT_ENGLISH = "grammar_coco"  # not grammar_en, which is for non-commercial use only


def bundled_names() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(path.parent.name for path in BUNDLED.glob("*/parser.json"))


def load_parser(model: str | os.PathLike[str] | None = None, language: str = "en") -> Parser:
    """Load a parser, without AllenNLP and without the network.

    Args:
        model: a `model.tar.gz`, a training folder, the name of a bundled model, or `left`,
            `right`, `right_punct` or `random`. For a file called `left`, write `./left`.
        language: if there is no `model`, this chooses the bundled grammar: `grammar_de` for
            "de", `grammar_fr` for "fr", and otherwise `grammar_coco`.

    Returns:
        The parser. A model that is missing or damaged raises `InputError`.

    >>> print(load_parser("right").parse([["a", "cat", "sleeps"]])[0])
    (X (XX a) (X (XX cat) (XX sleeps)))
    """
    names = bundled_names()
    if model is None:
        has_own = language != "en" and f"grammar_{language}" in names
        model = f"grammar_{language}" if has_own else DEFAULT_ENGLISH
    if isinstance(model, str) and model in SHAPES:
        return TrivialParser(model)
    path = BUNDLED / model if isinstance(model, str) and model in names else Path(model)
    path = path.expanduser()
    if not path.exists():
        choices = ", ".join([*names, *SHAPES])
        raise InputError(model, f"no such file, and not the name of a model ({choices})")

    from vgnsl_plugin.parsers import storage

    return storage.from_files(storage.read_files(path), path)


def loaded(model: Parser | str | os.PathLike[str]) -> Parser:
    """As `load_parser(model)`, but the same parser each time, until its file changes.

    >>> loaded("right") is loaded(loaded("right"))
    True
    """
    if isinstance(model, Parser):
        return model
    modified = os.stat(model).st_mtime_ns if os.path.exists(model) else None
    return _loaded(model if isinstance(model, str) else Path(model), modified)


@lru_cache(maxsize=4)
def _loaded(model: str | Path, _modified: int | None) -> Parser:
    return load_parser(model)
