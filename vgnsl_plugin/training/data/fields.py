"""The fields of an instance, and the batch that a model receives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Optional

import torch
from allennlp.data import Field, Vocabulary

from vgnsl_plugin.corpora.corpus import Corpus
from vgnsl_plugin.text.words import PADDING, normalise
from vgnsl_plugin.trees.tree import Tree

WORDS = "tokens"
# A model is built without seeing data, so these two facts about it travel in the vocabulary.
FEATURE_WIDTH = "feature_width_labels"
LANGUAGE = "language_labels"


@dataclass(slots=True)
class CaptionMetadata:
    """Tokens as written and any gold tree. `index` and `image_row` are places in `corpus()`."""

    tokens: Sequence[str]
    index: int = 0
    image_row: int = 0
    gold: Optional[Tree] = None
    corpus: Optional[Callable[[], Corpus]] = field(default=None, compare=False, repr=False)

    def to_json(self) -> dict[str, Any]:
        return {"tokens": list(self.tokens), "index": self.index, "image_row": self.image_row}


@dataclass(slots=True)
class Batch:
    """The arguments of a model's `forward`."""

    word_ids: torch.Tensor  # Shape: (batch, tokens); padded with 0, without sentence markers
    captions: list[CaptionMetadata]
    images: Optional[torch.Tensor]  # Shape: (batch, feature width)
    extras: dict[str, Any]  # any further arguments, such as a grammar's `span_bonuses`


@dataclass(slots=True, eq=False)
class WordsField(Field):
    """Word ids, padded with 0. Far lighter than a `TextField`, which has an object per token."""

    tokens: Sequence[str]
    language: str
    feature_width: int = 0
    _ids: Sequence[int] = ()

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        for token in self.tokens:
            counter[WORDS][normalise(token)] += 1
        counter[LANGUAGE][self.language] += 1
        if self.feature_width:
            counter[FEATURE_WIDTH][str(self.feature_width)] += 1

    def index(self, vocab: Vocabulary) -> None:
        self._ids = [vocab.get_token_index(normalise(token), WORDS) for token in self.tokens]

    def get_padding_lengths(self) -> dict[str, int]:
        return {"num_tokens": len(self.tokens)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> torch.Tensor:
        padding = [PADDING] * (padding_lengths["num_tokens"] - len(self._ids))
        return torch.tensor([*self._ids, *padding], dtype=torch.long)

    def empty_field(self) -> "WordsField":
        return WordsField([], self.language)

    def human_readable_repr(self) -> list[str]:
        return list(self.tokens)

    def __len__(self) -> int:
        return len(self.tokens)
