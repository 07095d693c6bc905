"""The simplified parsers of Kojima, Averbuch-Elor, Rush and Artzi (2020)."""

import torch
from torch import Tensor, nn

from vgnsl_plugin.systems.vgnsl.easy_first import Derivation, EasyFirstParser, combine, derive, unit
from vgnsl_plugin.training.settings import check_choice, check_range

_FIXED_WEIGHTS = {"mean": [0.5, 0.5], "mean_hi": [1.0, 20.0]}  # of the left and the right tag
_COMBINES = {"mean": lambda left, right: (left + right) / 2, "max": torch.maximum}


@EasyFirstParser.register("bottleneck")
class BottleneckParser(EasyFirstParser):
    """Chooses its merges from tags of `dim` numbers. The matcher still gets the full vectors.

    training_configs/kojima.jsonnet explains the arguments.
    """

    def __init__(
        self,
        embedding_dim: int,
        hidden_dim: int,
        dim: int = 1,
        score_fn: str = "ws",
        combine_fn: str = "mean",
    ) -> None:
        super().__init__()
        check_range(1, dim=dim)
        check_choice(["ws", *_FIXED_WEIGHTS] if dim == 1 else ["ws"], score_fn=score_fn)
        check_choice(_COMBINES, combine_fn=combine_fn)
        width, self._join = max(hidden_dim // 2, 1), _COMBINES[combine_fn]
        layers = nn.Linear(embedding_dim, width), nn.ReLU(), nn.Linear(width, dim, bias=False)
        self.tagger, self.output = nn.Sequential(*layers), nn.Linear(2 * dim, 1, bias=False)
        if score_fn in _FIXED_WEIGHTS:
            self.output.weight.requires_grad_(False).copy_(torch.tensor(_FIXED_WEIGHTS[score_fn]))

    def tag(self, words: Tensor) -> Tensor:
        """From word vectors, (..., embedding_dim), to their tags, (..., dim)."""
        return self.tagger(unit(words))

    def choose(self, tags: Tensor, lengths: Tensor, draws: Tensor | None) -> tuple[Tensor, ...]:
        """The merges' log probabilities, and the draws that repeat those merges.

        Both are (batch, merges). The draws are for a parser that scores every pair alike.
        """
        positions, log_probabilities, *_ = derive(tags, lengths, draws, self._score, self._join)
        pairs = lengths[:, None] - 1 - torch.arange(positions.size(1), device=tags.device)
        return log_probabilities, (positions + 0.5) / pairs.clamp(min=1)

    def _score(self, left: Tensor, right: Tensor) -> Tensor:
        return self.output(torch.cat([left, right], dim=-1)).squeeze(-1)

    def score(self, left: Tensor, right: Tensor) -> Tensor:
        return self._score(self.tag(left), self.tag(right))

    def forward(self, words: Tensor, lengths: Tensor, draws: Tensor | None = None) -> Derivation:
        log_probabilities, repeat = self.choose(self.tag(words), lengths, draws)
        vectors = derive(words, lengths, repeat, lambda left, _: 0 * left[..., 0].detach(), combine)
        return vectors._replace(log_probabilities=log_probabilities)
