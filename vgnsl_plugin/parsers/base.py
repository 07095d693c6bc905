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
    """A parser. Get one from `load_parser`, or subclass this with `parse` and the two states.

    >>> from vgnsl_plugin import load_parser
    >>> parser = load_parser("grammar_coco")
    >>> parser.kind, parser.language, parser.knows("dog"), parser.concreteness("blorft")
    ('grammar', 'en', True, None)
    """

    kind: ClassVar[str]
    """Names the class in stored models."""

    language: str | None = None
    """The spaCy code of the language that it was trained on; None if any will do."""

    _warned_of_language = False

    @abstractmethod
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Parse a batch. A sentence's tree does not depend on the others.

        Args:
            sentences: a list of tokens for each sentence.

        Returns:
            A tree for each sentence, which is binary unless the model is labelled.

        >>> from vgnsl_plugin import load_parser
        >>> load_parser("left").parse([["a", "cat", "sleeps"]])[0].spans
        [(0, 3), (0, 2)]
        """

    def parse_constrained(
        self, sentences: Sequence[Sequence[str]], spans: Sequence[Sequence[Span]]
    ) -> list[Tree]:
        """Parse a batch in which some phrases are known.

        Args:
            sentences: a list of tokens for each sentence.
            spans: for each sentence, half-open spans that don't cross each other.

        Returns:
            For each sentence, the best tree that has those spans as phrases.

        >>> from vgnsl_plugin import load_parser
        >>> load_parser().parse_constrained([["a", "cat", "sleeps"]], [[(1, 3)]])[0].spans
        [(0, 3), (1, 3)]
        """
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
        """Score a caption's phrases against an image. Only VG-NSL can.

        Args:
            tokens: the caption.
            image: (features,), from the encoder that the model was trained with.

        Returns:
            The span, similarity and concreteness of each phrase and word of the caption's tree.

        >>> from vgnsl_plugin import load_parser
        >>> scores = load_parser("vgnsl_hi").ground(["a", "cat"], [0.5] * 2048)
        >>> sorted((score.start, score.end) for score in scores)
        [(0, 1), (0, 2), (1, 2)]
        """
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
