"""Parsers that also give tags, lemmas and dependencies, in the scheme of spaCy's English models."""

from abc import abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from vgnsl_plugin.parsers.labelled import LabelledParser


class TokenArrays(NamedTuple):
    """The analysis of each token of a batch of sentences, laid end to end."""

    tag: np.ndarray
    """Shape: (tokens,). An index into the parser's `tags`."""
    head: np.ndarray
    """Shape: (tokens,). An index into the batch's tokens. A sentence's root is its own head."""
    relation: np.ndarray
    """Shape: (tokens,). An index into the parser's `relations`."""
    chunk_logits: np.ndarray
    """Shape: (tokens, 5). Of being outside any noun chunk; first, inside or last in one; alone."""
    states: np.ndarray
    """Shape: (tokens, ·). The encoder's output. It has no columns unless it was asked for."""


class Visibility(IntEnum):
    """When a box could be drawn around what a noun names."""

    NEVER = 0  # atmosphere, foreground
    ALWAYS = 1  # boat
    GROUP = 2  # pair, piece: if it could be drawn around what follows "of"
    PLACE = 3  # side, light, camera: if it is a thing, and not a place in the picture or its making
    PICTURE = 4  # photo, frame: if it is a picture within the picture


class DependencyParser(LabelledParser):
    """Gives each sentence one projective dependency tree, besides its phrases."""

    tags: Sequence[tuple[str, str]]
    """Pairs of a Penn tag and a universal part of speech."""
    relations: Sequence[str]

    @abstractmethod
    def analyse(
        self, tokens: Sequence[str], lengths: np.ndarray, states: bool = False
    ) -> TokenArrays:
        """`tokens` are spaCy's, of sentences of `lengths` (sentences,), laid end to end.

        With `states`, the result also keeps the encoder's output.
        """

    @abstractmethod
    def lemma(self, token: str, tag: int) -> str:
        """The token's dictionary form, given its index into `tags`."""

    @abstractmethod
    def visibility(self, lemma: str) -> Visibility:
        """What kind of thing a noun names."""
