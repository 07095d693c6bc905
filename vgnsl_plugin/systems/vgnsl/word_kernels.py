"""From the weights to the words' rows of `tree_kernels`' table, and their gradients back.

Those rows hold the product of two factors: `words`, (distinct words, dim), and `targets`,
(2 * hidden + batch, dim), which are the scorer's left and right weights and the images. Factors and
products with a row for each word may end in rows of zeros. A call does one `part` of the rows.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import add_scaled, clear, inverse_norm, kernel, set_scaled
from vgnsl_plugin.kernels.products import narrow, set_widened, widened
from vgnsl_plugin.systems.vgnsl.tree_kernels import through_unit
from vgnsl_plugin.text.words import PADDING
from vgnsl_plugin.training.threads import Part, share, threaded

_ONE = np.float32(1)


@kernel
def index_words(ids: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct ids in ascending order, each token's place among them, and the lengths."""
    places, lengths = np.zeros(size, np.int64), np.zeros(len(ids), np.int64)
    distinct, tokens = np.empty(ids.size, np.int64), np.empty(ids.size, np.int64)
    words = count = 0
    for (caption, _), word in np.ndenumerate(ids):
        if not 0 <= word < size:
            raise IndexError("A word id is beyond the embedding")
        if word != PADDING:
            places[word], tokens[count] = 1, word
            lengths[caption] += 1
            count += 1
    for word in range(size):
        if places[word]:
            places[word], distinct[words] = words, word
            words += 1
    for token in range(count):
        tokens[token] = places[tokens[token]]
    return distinct[:words], tokens[:count], lengths


@threaded
def load_factors(
    embedding: tuple[np.ndarray, np.ndarray],
    distinct: np.ndarray,
    scorer: np.ndarray,
    table: np.ndarray,
    inverse: np.ndarray,
    words: np.ndarray,
    targets: np.ndarray,
    part: Part,
) -> None:
    """Fill the table's vectors, `inverse`, `words`, and `targets` up to the images.

    `embedding` is (frozen, trained), and `scorer` the hidden layer's weights, (hidden, 2 * dim).
    """
    (frozen, trained), hidden, dim = embedding, len(scorer), words.shape[1]
    for word in share(len(distinct), part):
        vector = table[word, :dim]
        set_scaled(vector[: frozen.shape[1]], _ONE, frozen[distinct[word]])
        set_scaled(vector[frozen.shape[1] :], _ONE, trained[distinct[word]])
        inverse[word] = inverse_norm(vector)
        narrow(words[word], vector)
    for unit in share(hidden, part):
        narrow(targets[unit], scorer[unit])
        narrow(targets[hidden + unit], scorer[unit, dim:])


@threaded
def load_products(
    products: np.ndarray,
    table: np.ndarray,
    inverse: np.ndarray,
    cosines: np.ndarray,
    part: Part,
) -> None:
    """Complete the words' rows, and their `cosines` to the images, (distinct words, batch)."""
    for word in share(len(cosines), part):
        set_widened(table[word, -products.shape[1] :], _ONE, products[word])
        set_scaled(cosines[word], inverse[word], table[word, -cosines.shape[1] :])


@threaded
def collect_gradients(
    table: np.ndarray,
    inverse: np.ndarray,
    d_cosines: np.ndarray,
    d_tables: np.ndarray,
    d_inverses: np.ndarray,
    used: np.ndarray,
    d_vectors: np.ndarray,
    d_products: np.ndarray,
    part: Part,
) -> None:
    """Sum the threads' gradients of each word into `d_vectors` and the factor `d_products`.

    `used`, (threads, distinct words), marks the rows of `d_tables` that hold a gradient.
    """
    dim, images, d_row = d_vectors.shape[1], -d_cosines.shape[2], np.empty_like(table[0])
    for word in share(len(d_vectors), part):
        row, d_inverse = table[word], np.float32(0)
        clear(d_row)
        for thread in range(len(d_tables)):
            d_own = d_cosines[thread, word]
            d_inverse += through_unit(row[images:], inverse[word], d_own, d_row[images:])
            if used[thread, word]:
                d_inverse += d_inverses[thread, word]
                add_scaled(d_row, _ONE, d_tables[thread, word])
        d_vector, along = d_vectors[word], -d_inverse * inverse[word] ** 3
        for i in range(dim):
            d_vector[i] = d_row[i] + along * row[i]
        narrow(d_products[word], d_row[dim:])


@threaded
def scale_gradients(
    scale: np.float32,
    d_vectors: np.ndarray,
    d_words: np.ndarray,
    d_targets: np.ndarray,
    d_trained: np.ndarray,
    d_scorer: np.ndarray,
    part: Part,
) -> None:
    """Fill `d_trained`, by distinct word, and `d_scorer`: the reverse of `load_factors`."""
    hidden, dim, trained = len(d_scorer), d_targets.shape[1], -d_trained.shape[1]
    for word in share(len(d_trained), part):
        d_row, direct, by_products = (
            d_trained[word],
            d_vectors[word, trained:],
            d_words[word, trained:],
        )
        for i in range(len(d_row)):
            d_row[i] = scale * (direct[i] + widened(by_products, i))
    for unit in share(hidden, part):
        set_widened(d_scorer[unit, :dim], scale, d_targets[unit])
        set_widened(d_scorer[unit, dim:], scale, d_targets[hidden + unit])
