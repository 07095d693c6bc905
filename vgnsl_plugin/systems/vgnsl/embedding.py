"""Word embeddings (section 3.2), optionally in part from pretrained vectors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class WordEmbedding(nn.Module):
    """(size, dim) values from N(0, deviation²). The first `frozen_dim` columns are pretrained."""

    allows_sparse_gradients = True
    frozen: Tensor
    before_reading: Callable[..., None] | None = None
    """Set by a lazy optimiser. It brings the given rows, or all, up to date."""

    def __init__(self, size: int, dim: int, deviation: float = 1.0, frozen_dim: int = 0) -> None:
        super().__init__()
        self.sparse = False
        self.register_buffer("frozen", torch.zeros(size, frozen_dim))
        self.weight = nn.Parameter(deviation * torch.randn(size, dim - frozen_dim))

    def forward(self, ids: Tensor) -> Tensor:
        if self.before_reading:
            self.before_reading(ids.numpy().ravel())
        trained = nn.functional.embedding(ids, self.weight, sparse=self.sparse)
        return torch.cat([self.frozen[ids], trained], dim=-1) if self.frozen.size(1) else trained

    def _save_to_state_dict(self, *args: Any) -> None:
        if self.before_reading:
            self.before_reading()
        super()._save_to_state_dict(*args)

    def _load_from_state_dict(self, *args: Any) -> None:
        self.state_dict()  # takes the deferred steps now, or they would move the loaded weights
        super()._load_from_state_dict(*args)
