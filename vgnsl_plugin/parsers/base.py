"""The interface that every trained parser has: tokens in, trees out."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from vgnsl_plugin.files import InputError
from vgnsl_plugin.text.languages import looks_foreign
from vgnsl_plugin.trees.tree import Span, Tree

if TYPE_CHECKING:
    import numpy as np

Settings = dict[str, Any]
Arrays = dict[str, "np.ndarray"]


class LanguageWarning(UserWarning):
    """The text is plainly not in the model's language."""


class PhraseScore(NamedTuple):
    """How well the tokens from `start` up to `end` fit an image."""

    start: int
    end: int
    similarity: float
    concreteness: float


class Parser(ABC):
    """A parser. Get one from `load_parser`."""

    kind: ClassVar[str]
    """Names the class in stored models."""

    language: str | None = None
    """The spaCy code of the language that it was trained on; None if any will do."""

    _warned_of_language = False

    @abstractmethod
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """A tree for each list of tokens: binary unless labelled, and independent of the batch."""

    def parse_constrained(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]]
    ) -> list[Tree]:
        """The best trees in which each sentence's `spans`, which must not cross, are phrases."""
        raise InputError(
            f"the {self.kind} model", "can't be given spans; use a grammar or a labelled model"
        )

    def check_language(self, texts: Sequence[str | Sequence[str]]) -> None:
        """Warn, once for this parser, if a batch of texts or token lists is in another language."""
        if not self._warned_of_language and looks_foreign(texts, self.language):
            self._warned_of_language = True
            warnings.warn(
                f"the text does not look like the model's language, {self.language!r}, so its "
                "trees will be poor. Choose a model of the text's language, or train one",
                LanguageWarning,
                stacklevel=2,
            )

    def knows(self, token: str) -> bool:
        """Whether the token is in the parser's word list."""
        return False

    def concreteness(self, token: str) -> float | None:
        """The word's concreteness, or None if the word or the parser has none."""
        return None

    def ground(self, tokens: Sequence[str], image: Sequence[float]) -> list[PhraseScore]:
        """Each phrase and word of the caption's tree, scored against the image's features."""
        raise InputError(
            f"the {self.kind} model", "can't score images; use a VG-NSL model, such as vgnsl_hi"
        )

    @abstractmethod
    def to_state(self) -> tuple[Settings, Arrays]:
        """What is stored: JSON values, and arrays by name."""

    @classmethod
    @abstractmethod
    def from_state(cls, settings: Settings, arrays: Arrays) -> Parser:
        """The inverse of `to_state`. Raises ValueError or KeyError if the parts don't fit.

        Compiled kernels don't check bounds, so every shape is checked here.
        """


def check_shapes(arrays: Arrays, **shapes: tuple[int, ...]) -> None:
    """Raise ValueError unless each named array has the given shape."""
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {shape}")
