"""The training step of the paper's parser, matcher and reward, by compiled kernels on a CPU."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vgnsl_plugin.kernels.autograd import KnownGradients
from vgnsl_plugin.kernels.products import FACTOR_TYPES, Product
from vgnsl_plugin.systems.vgnsl import matching_kernels, word_kernels
from vgnsl_plugin.systems.vgnsl.compiled_images import Encoded, Projected
from vgnsl_plugin.systems.vgnsl.easy_first import MlpParser
from vgnsl_plugin.systems.vgnsl.embedding import WordEmbedding
from vgnsl_plugin.systems.vgnsl.forest import Forest
from vgnsl_plugin.systems.vgnsl.matcher import Matcher
from vgnsl_plugin.systems.vgnsl.reinforce import Reinforce, Step

_ROW_MULTIPLE = 16  # oneDNN compiles a bfloat16 product anew for each shape


@dataclass
class CompiledStep:
    """Gives the same `Step` and gradients as its four modules do in torch.

    `dtype` is that of the matrix products. All else is float32. Python's own work stands in the
    `running` blocks where it can, so that other threads needn't wait for it.
    """

    embedding: WordEmbedding
    parser: MlpParser
    matcher: Matcher
    reinforce: Reinforce
    dtype: torch.dtype = torch.float32

    def __post_init__(self) -> None:
        self._workspace: dict[str, np.ndarray] = {}

    def __call__(self, ids: Tensor, images: Tensor | Projected, draws: Tensor | None) -> Step:
        """`ids` are (batch, tokens) with markers; `images` and `draws` are as for the modules."""
        pictures = Encoded(images) if isinstance(images, Tensor) else images
        hidden, embedding = self.parser.hidden, self.embedding
        inputs = embedding.weight, hidden.weight, hidden.bias, self.parser.output.weight
        trained, scorer, bias, output = (weight.detach().numpy() for weight in inputs)
        distinct, tokens, lengths = word_kernels.index_words(ids.numpy(), len(trained))
        size, batch, dim, halves = len(distinct), len(lengths), scorer.shape[1] // 2, 2 * len(bias)
        if pictures.shape != (batch, dim):  # kernels check no bounds
            raise ValueError(f"The image vectors have shape {pictures.shape}, not {(batch, dim)}")
        forest = Forest(size, dim, (bias, output[0]), tokens, lengths, self._scratch)
        rows, words = (forest.table, forest.inverse), self._factor("words", size, dim)
        targets = self._scratch("targets", halves + batch, dim, dtype=words.dtype)
        if embedding.before_reading:
            embedding.before_reading(distinct)
        tables = embedding.frozen.numpy(), trained
        with word_kernels.load_factors.running(tables, distinct, scorer, *rows, words, targets):
            pictures.prepare(targets[halves:])
            products = Product(words, targets.T)
            d_products = self._factor("d_products", size, len(targets))
            d_vectors = np.empty((size, dim), np.float32)
        pictures.load()
        word_kernels.load_products(products.compute(), *rows, forest.cosines[:size])

        forest.sample(np.full(ids.shape, -1, np.float32) if draws is None else draws.numpy())
        forest.match(matching_kernels.OBJECTIVES[self.matcher.objective], self.matcher.margin)
        report = forest.reward(self.reinforce.head_initial_weight, ids.size(1) - 1)
        if not torch.is_grad_enabled():
            return Step(*map(torch.from_numpy, report))

        def gradients(d_loss: Tensor) -> list[Tensor]:
            """Reads no scratch memory, so it stays right if another step comes first."""
            scale = np.float32(d_loss.item() / batch)
            large = np.empty((size, trained.shape[1]), np.float32), np.empty_like(scorer)
            unscaled = d_vectors, d_words.result, d_targets.result
            with word_kernels.scale_gradients.running(scale, *unscaled, *large):
                small = scale * d_layers.sum(axis=0)
                d_rows, *others = map(torch.from_numpy, (*large, small[0], small[1:]))
                others += d_images(scale)
            return [embedding.gradient(torch.from_numpy(distinct), d_rows), *others]

        by_thread, d_layers = forest.backpropagate()
        with word_kernels.collect_gradients.running(*by_thread, d_vectors, d_products):
            d_words, d_targets = Product(d_products, targets), Product(d_products.T, words)
            loss, *rest = map(torch.from_numpy, report)
            step = Step(KnownGradients.apply(loss, gradients, *inputs, *pictures.inputs), *rest)
        d_words.compute()
        d_images = pictures.backpropagate(d_targets.compute()[halves:])
        return step

    def _factor(self, name: str, rows: int, columns: int) -> np.ndarray:
        """Scratch memory for `dtype`, perhaps with further rows of zeros."""
        padding = 0 if self.dtype == torch.float32 else -rows % _ROW_MULTIPLE
        matrix = self._scratch(name, rows + padding, columns, dtype=FACTOR_TYPES[self.dtype])
        matrix[rows:] = 0
        return matrix

    def _scratch(self, name: str, *shape: int, dtype: type | np.dtype = np.float32) -> np.ndarray:
        """Memory that is kept between steps, because fresh megabytes cost page faults."""
        size = math.prod(shape)
        if len(self._workspace.get(name, ())) <= size:
            self._workspace[name] = torch.empty(2 * size).numpy()  # torch aligns to cache lines
        return np.ndarray(shape, dtype, self._workspace[name])
