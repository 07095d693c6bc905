"""The map from image features to a visual-semantic embedding space."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


class ImageProjection(nn.Module):
    """The paper's Φ: centred features, (batch, feature_width), to unit vectors, (batch, dim)."""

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
            features = normalize(features, dim=-1, eps=1e-6)
        return normalize(self.projection(features).to(features.dtype), dim=-1, eps=1e-6)
