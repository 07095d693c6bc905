"""The images of a compiled step: vectors that torch encoded, or features for kernels to project."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from vgnsl_plugin.kernels.compiling import add_scaled, dot, inverse_norm, set_scaled
from vgnsl_plugin.kernels.products import (
    Product,
    narrow,
    narrow_rows,
    scaled,
    set_widened,
    widened,
)
from vgnsl_plugin.training.models.image_projection import ImageProjection
from vgnsl_plugin.training.threads import Part, share, thread_count, threaded

Gradients = Callable[[np.float32], list[Tensor]]  # those of `inputs`, times a scale


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether a call does more than `forward`, as under pruning. Kernels would skip that."""
    return any(part._forward_pre_hooks or part._forward_hooks for part in module.modules())


class Encoded:
    """Unit vectors, (batch, dim), as a factor of the step's products.

    `prepare` and then `load` fill it. The first takes no product, so it can run beside a kernel.
    """

    def __init__(self, vectors: Tensor) -> None:
        self.inputs, self.shape = [vectors.float()], tuple(vectors.shape)

    def prepare(self, factor: np.ndarray) -> None:
        narrow_rows(self.inputs[0].detach().contiguous().numpy(), factor)

    def load(self) -> None:
        """Nothing is left to do."""

    def backpropagate(self, d_factor: np.ndarray) -> Gradients:
        return lambda scale: [scaled(d_factor, scale)]


class Projected:
    """As `Encoded(encoder(features))`, without the cost of torch's many small operations."""

    def __init__(self, encoder: ImageProjection, features: Tensor) -> None:
        self.inputs: list[Tensor] = [encoder.projection.weight, encoder.projection.bias]
        self.shape = len(features), encoder.projection.out_features
        self._features = features.contiguous().numpy()
        self._centring = encoder.mean.numpy(), encoder.normalise_features

    @staticmethod
    def takes(encoder: ImageProjection, features: Tensor) -> bool:
        fits = features.shape[1:] == encoder.mean.shape and features.dtype == torch.float32
        plain = type(encoder.projection) is torch.nn.Linear and not has_hooks(encoder)
        return plain and fits and features.device.type == "cpu" and not features.requires_grad

    def prepare(self, factor: np.ndarray) -> None:
        weight, bias = (parameter.detach().numpy() for parameter in self.inputs)
        self._rows = np.empty(self._features.shape, factor.dtype)
        matrix = np.empty(weight.shape, factor.dtype)
        _load(self._features, *self._centring, weight, self._rows, matrix)
        self._units = np.empty(factor.shape, np.float32), np.empty(len(factor), np.float32)
        self._forward = Product(self._rows, matrix.T), bias, factor

    def load(self) -> None:
        projection, bias, factor = self._forward
        _normalise(projection.compute(), bias, *self._units, factor)

    def backpropagate(self, d_factor: np.ndarray) -> Gradients:
        d_rows = np.empty(d_factor.shape, self._rows.dtype)
        d_biases = np.zeros((thread_count(), self.shape[1]), np.float32)
        _through_norm(*self._units, d_factor, d_rows, d_biases)
        d_weight, d_bias = Product(d_rows.T, self._rows).compute(), d_biases.sum(axis=0)
        return lambda scale: [scaled(d_weight, scale), torch.from_numpy(scale * d_bias)]


@threaded
def _load(
    features: np.ndarray,
    mean: np.ndarray,
    normalise: bool,
    weight: np.ndarray,
    rows: np.ndarray,
    matrix: np.ndarray,
    part: Part,
) -> None:
    """Fill the two factors, `rows` and `matrix`."""
    centred = np.empty_like(mean)
    for image in share(len(rows), part):
        for i in range(len(mean)):
            centred[i] = features[image, i] - mean[i]
        if normalise:
            set_scaled(centred, inverse_norm(centred), centred)
        narrow(rows[image], centred)
    for row in share(len(matrix), part):
        narrow(matrix[row], weight[row])


@threaded
def _normalise(
    products: np.ndarray,
    bias: np.ndarray,
    images: np.ndarray,
    inverse: np.ndarray,
    factor: np.ndarray,
    part: Part,
) -> None:
    """Fill `images` and `factor` with unit vectors, and `inverse` with 1 / their former norms."""
    vector = np.empty_like(bias)
    for image in share(len(images), part):
        row = products[image]
        for i in range(len(bias)):
            vector[i] = widened(row, i) + bias[i]
        inverse[image] = inverse_norm(vector)
        set_scaled(images[image], inverse[image], vector)
        narrow(factor[image], images[image])


@threaded
def _through_norm(
    images: np.ndarray,
    inverse: np.ndarray,
    d_images: np.ndarray,
    d_rows: np.ndarray,
    d_biases: np.ndarray,
    part: Part,
) -> None:
    """Fill `d_rows`, the products' gradient, and add the bias's to this part's `d_biases`."""
    d_vector, d_bias = np.empty_like(images[0]), d_biases[part[0]]
    for image in share(len(images), part):
        set_widened(d_vector, inverse[image], d_images[image])
        add_scaled(d_vector, -dot(images[image], d_vector), images[image])
        add_scaled(d_bias, np.float32(1), d_vector)
        narrow(d_rows[image], d_vector)
