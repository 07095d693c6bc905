"""The grid of features that a network computes before it pools them."""

import inspect
import math
from typing import Any

import torch
from torchvision import models


def feature_grid(module: Any, pixels: torch.Tensor) -> torch.Tensor:
    """From a `Network.module` and square photos to (photos, width, rows, columns)."""
    if hasattr(module, "forward_features"):  # timm
        states = module.forward_features(pixels)
        if getattr(module, "output_fmt", None) == "NHWC":
            states = states.permute(0, 3, 1, 2)
    elif isinstance(module, models.ResNet):
        states = torch.nn.Sequential(*list(module.children())[:-2])(pixels)
    elif isinstance(module, models.VisionTransformer):
        patches = module.conv_proj(pixels).flatten(2).mT
        states = module.encoder(
            torch.cat([module.class_token.expand(len(pixels), 1, -1), patches], 1)
        )
    elif hasattr(module, "model"):  # transformers
        run = getattr(module.model, "vision_model", module.model).forward
        options = {"interpolate_pos_encoding"} & set(inspect.signature(run).parameters)
        output = run(pixel_values=pixels, **dict.fromkeys(options, True))
        states = output.last_hidden_state
        if "ids_restore" in output:  # a masked autoencoder shuffles its patches
            states = states[:, 1:].take_along_dim(output.ids_restore[..., None], dim=1)
    else:
        raise ValueError("of torchvision's models, only ResNets and ViTs give regions")
    if states.ndim == 4:
        return states
    # The patches come last, after a few class and register tokens.
    side = math.isqrt(states.size(1))
    return states[:, -side * side :].mT.unflatten(2, (side, side))
