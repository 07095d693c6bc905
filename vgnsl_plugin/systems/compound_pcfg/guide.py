"""Our guide for a compound PCFG's first steps, from the words that begin and end captions.

Without it, a grammar often settles on `((on a) table)` within a few hundred steps, and stays there.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vgnsl_plugin.text.punctuation import body_length
from vgnsl_plugin.text.words import WordList

_PAIR_BONUS = 3.0  # in nats: a tree counts 20 times more for each such phrase


class Guide:
    """Favours joining a word that often begins a caption, like "a", to the next word.

    It also disfavours phrases that end in a word that hardly ever ends a caption, like "on".
    """

    def __init__(self, words: WordList, captions: Sequence[Sequence[str]]) -> None:
        bodies = [tokens[:length] for tokens in captions if (length := body_length(tokens))]
        ids, offsets = words.encode(bodies)
        uses, starts, ends = (
            torch.from_numpy(np.bincount(some, minlength=words.size))
            for some in (ids, ids[offsets[:-1]], ids[offsets[1:] - 1])
        )
        self._opening = _PAIR_BONUS * (starts > 0.1 * uses)
        self._closing = ((ends + 1) / (0.01 * uses + 1)).log().clamp(max=0)

    def bonus(self, ids: Tensor) -> Tensor:
        """From (batch, tokens) to each phrase's log weight, (batch, first word, last word)."""
        opening, closing = (table.to(ids.device)[ids] for table in (self._opening, self._closing))
        return closing[:, None] + opening[:, :-1].diag_embed(1)
