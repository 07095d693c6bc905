"""spaCy's rules for English text, kept on disk because importing spaCy is slow."""

import json
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import cache_from_source
from pathlib import Path
from typing import NamedTuple

from vgnsl_plugin.files import InputError, replacing


class Rules(NamedTuple):
    """The tokenizer's regular expressions and exceptions, and the marks that end sentences."""

    prefix: str
    suffix: str
    infix: str
    url: str
    exceptions: dict[str, list[str]]
    stops: list[str]


@cache
def english_rules() -> Rules:
    """Those of the installed spaCy. Like compiled kernels, they are stored in `__pycache__`."""
    path = Path(cache_from_source(__file__)).with_name(f"spacy-{version('spacy')}-rules-1.json")
    with suppress(OSError, ValueError, TypeError):
        return Rules(*json.loads(path.read_bytes()))
    is_unedited = "spacy" not in sys.modules  # a program may have changed spaCy's defaults
    rules = _from_spacy()
    if is_unedited:
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as unfinished:
                unfinished.write_text(json.dumps(rules), encoding="ascii")
    return rules


def _from_spacy() -> Rules:
    from spacy import util
    from spacy.attrs import ORTH
    from spacy.lang.en import EnglishDefaults as defaults
    from spacy.lang.tokenizer_exceptions import URL_MATCH
    from spacy.pipeline import Sentencizer

    return Rules(
        util.compile_prefix_regex(defaults.prefixes or ()).pattern,
        util.compile_suffix_regex(defaults.suffixes or ()).pattern,
        util.compile_infix_regex(defaults.infixes or ()).pattern,
        URL_MATCH.__self__.pattern,  # type: ignore[attr-defined]
        {text: [t[ORTH] for t in tokens] for text, tokens in defaults.tokenizer_exceptions.items()},
        Sentencizer.default_punct_chars,
    )
