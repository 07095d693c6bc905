"""The map from image features to a visual-semantic embedding space."""

import torch
from torch import Tensor, nn


def unit(vectors: Tensor) -> Tensor:
    """The vectors along the last axis, scaled to length 1. Faster than torch's `normalize`."""
    return vectors * (vectors * vectors).sum(dim=-1, keepdim=True).clamp(min=1e-12).rsqrt()


class ImageProjection(nn.Module):
    """The paper's Φ: from features, (..., feature_width), to unit vectors, (..., dim).

    It first subtracts the buffer `mean` and, with `normalise_features`, scales to length 1.
    """

    mean: Tensor

    def __init__(self, feature_width: int, dim: int, normalise_features: bool = True) -> None:
        super().__init__()
        self.normalise_features = normalise_features
        self.register_buffer("mean", torch.zeros(feature_width))
        self.projection = nn.Linear(feature_width, dim)
        nn.init.xavier_uniform_(self.projection.weight)
        nn.init.zeros_(self.projection.bias)

    def forward(self, features: Tensor) -> Tensor:
        features = features - self.mean
        if self.normalise_features:
            features = unit(features)
        return unit(self.projection(features).to(features.dtype))
