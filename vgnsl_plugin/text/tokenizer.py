"""Raw text to tokens, in the style of the training captions."""

from functools import cache
from typing import Any

from vgnsl_plugin.errors import InputError


@cache
def _spacy_tokenizer(language: str) -> Any:
    import spacy

    try:
        return spacy.blank(language).tokenizer
    except ImportError as error:
        raise InputError(f"language {language!r}", f"spaCy can't tokenise it: {error}") from None


def tokenize(text: str, language: str = "en") -> list[str]:
    """spaCy's tokens for the language, without whitespace and with `t-shirt` kept whole."""
    tokens: list[str] = []
    pieces = [token for token in _spacy_tokenizer(language)(text) if not token.is_space]
    glue_next = False
    for index, piece in enumerate(pieces):
        inner_hyphen = (
            piece.text == "-"
            and 0 < index < len(pieces) - 1
            and text[piece.idx - 1].isalnum()
            and text[piece.idx + 1].isalnum()
        )
        if inner_hyphen or glue_next:
            tokens[-1] += piece.text
        else:
            tokens.append(piece.text)
        glue_next = inner_hyphen
    return tokens
