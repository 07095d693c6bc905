"""`EasyFirstParser.forward` with the paper's scorer, and its gradient, as compiled loops.

A constituent is a weighted sum of word vectors, and both the scorer and the matcher begin with a
linear map of it. So each distinct word is projected once, and a merge adds the projections.

A row of `table`, (words + merges + 1, dim + 2 * hidden + batch), is a constituent's unnormalised
vector, followed by its products with the scorer's left and right weights and with the batch's
images. The first `words` rows are the distinct words'. The rest hold one caption's phrases at a
time, which the backward pass rebuilds: that is faster than fetching them from beyond the cache.
`tokens`, (batch, merges + 1), are the captions as rows of the table. `layer` is the scorer's hidden
bias and output weights. `d_x` is the loss's gradient with respect to `x`.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import (
    add_scaled,
    clear,
    inlined,
    inverse_norm,
    kernel,
    set_scaled,
)
from vgnsl_plugin.systems.vgnsl.greedy import pair_score

# Columns of `pairs`: a candidate pair's two rows, and the first and last step at which it competed.
LEFT, RIGHT, FIRST, LAST = range(4)


@inlined
def _combine(
    table: np.ndarray, inverse: np.ndarray, words: int, dim: int, pair: np.ndarray, parent: int
) -> None:
    """`easy_first.combine`. A row stays unnormalised, and `inverse` gets 1 / its norm."""
    left, right = pair[LEFT], pair[RIGHT]
    a = np.float32(1) if left < words else inverse[left]
    b = np.float32(1) if right < words else inverse[right]
    row, x, y = table[parent], table[left], table[right]
    for i in range(len(row)):
        row[i] = a * x[i] + b * y[i]
    inverse[parent] = inverse_norm(row[:dim])


@kernel
def sample_trees(
    table: np.ndarray, layer: tuple, tokens: np.ndarray, lengths: np.ndarray, draws: np.ndarray
) -> tuple:
    """Build each caption's tree. `draws` are as in torch, but a negative one takes the best merge.

    Returns the merges' `positions` and `log_probabilities`, (batch, merges); the `cosines` of all
    words and phrases to the images, (nodes, batch); the `nodes` that are each merge's left child,
    right child and parent, (batch, merges, 3); and a record for `backpropagate`.
    """
    (batch, longest), hidden = tokens.shape, len(layer[0])
    words, dim = len(table) - longest, table.shape[1] - 2 * hidden - batch
    shape, room = (batch, longest - 1), 3 * longest  # a merge makes at most two new pairs
    positions, chosen = np.zeros(shape, np.int64), np.empty(shape, np.int64)
    log_probabilities, log_totals = np.zeros(shape, np.float32), np.empty(shape, np.float32)
    pairs, scores = np.empty((batch, room, 4), np.int64), np.empty((batch, room), np.float32)
    pair_counts, nodes = np.zeros(batch, np.int64), np.empty((batch, longest - 1, 3), np.int64)
    cosines = np.empty((words + (lengths - 1).sum(), batch), np.float32)
    inverse, weights = np.empty(len(table), np.float32), np.empty(longest, np.float32)
    for word in range(words):
        inverse[word] = inverse_norm(table[word, :dim])
        set_scaled(cosines[word], inverse[word], table[word, -batch:])
    node = words
    for caption in range(batch):
        rows, own_pairs, own_scores = tokens[caption].copy(), pairs[caption], scores[caption]
        standing = np.full(longest, -1)  # the pair at each gap; -1 if not yet scored
        for step in range(lengths[caption] - 1):
            gaps, place = lengths[caption] - 1 - step, 0
            for gap in range(gaps):
                if standing[gap] < 0:
                    left, right, new = rows[gap], rows[gap + 1], pair_counts[caption]
                    own_pairs[new, LEFT], own_pairs[new, RIGHT] = left, right
                    x, y = table[left, dim:], table[right, dim + hidden :]
                    own_scores[new] = pair_score(x, inverse[left], y, inverse[right], layer)
                    own_pairs[new, FIRST], standing[gap], pair_counts[caption] = step, new, new + 1
                own_pairs[standing[gap], LAST] = step
                if own_scores[standing[gap]] > own_scores[standing[place]]:
                    place = gap
            best, total = own_scores[standing[place]], np.float32(0)
            for gap in range(gaps):
                total += np.exp(own_scores[standing[gap]] - best)
                weights[gap] = total
            if draws[caption, step] >= 0:
                place = 0
                while place < gaps - 1 and weights[place] <= draws[caption, step] * total:
                    place += 1
            pair, parent, log_total = standing[place], words + step, best + np.log(total)
            chosen[caption, step], positions[caption, step] = pair, place
            log_totals[caption, step] = log_total
            log_probabilities[caption, step] = own_scores[pair] - log_total

            _combine(table, inverse, words, dim, own_pairs[pair], parent)
            set_scaled(cosines[node], inverse[parent], table[parent, -batch:])
            for role, row in enumerate((rows[place], rows[place + 1], parent)):
                nodes[caption, step, role] = row if row < words else node - (parent - row)
            for gap in range(place + 1, gaps):
                rows[gap], standing[gap] = rows[gap + 1], standing[gap + 1]
            rows[place], standing[place], standing[max(place - 1, 0)] = parent, -1, -1
            node += 1
    record = inverse, pairs, scores, pair_counts, chosen, log_totals
    return positions, log_probabilities, cosines, nodes, record


@inlined
def _through_unit(
    row: np.ndarray, inverse: float, d_unit: np.ndarray, d_row: np.ndarray
) -> np.float32:
    """Backpropagate through `inverse * row` into `d_row`, and return the gradient of `inverse`."""
    d_inverse = np.float32(0)
    for i in range(len(d_unit)):
        d_inverse += d_unit[i] * row[i]
        d_row[i] += inverse * d_unit[i]
    return d_inverse


@kernel
def backpropagate(
    table: np.ndarray,
    layer: tuple,
    lengths: np.ndarray,
    record: tuple,
    d_log_probabilities: np.ndarray,
    d_cosines: np.ndarray,
    scale: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The backward pass of `sample_trees`: the gradients of the words' rows and of `layer`.

    The gradient of the cosines is `scale * d_cosines`.
    """
    (bias, output), (inverse, pairs, scores, pair_counts, chosen, log_totals) = layer, record
    hidden, batch, zero = len(bias), len(lengths), np.float32(0)
    words, dim = len(table) - chosen.shape[1] - 1, table.shape[1] - 2 * hidden - batch
    middle, images = dim + hidden, dim + 2 * hidden
    d_table, d_inverse = np.zeros_like(table), np.zeros_like(inverse)
    d_bias, d_output, d_hidden = np.zeros_like(bias), np.zeros_like(bias), np.empty_like(bias)
    node, d_own = words, np.empty(batch, np.float32)
    for caption in range(batch):
        for step in range(lengths[caption] - 1):
            at = words + step
            _combine(table, inverse, words, dim, pairs[caption, chosen[caption, step]], at)
            clear(d_table[at])
            set_scaled(d_own, np.float32(scale), d_cosines[node])
            d_inverse[at] = _through_unit(
                table[at, images:], inverse[at], d_own, d_table[at, images:]
            )
            node += 1

        # A pair's score was in the softmax of each step from FIRST to LAST.
        for pair in range(pair_counts[caption]):
            d_score, (left, right, first, last) = zero, pairs[caption, pair]
            for step in range(first, last + 1):
                probability = np.exp(scores[caption, pair] - log_totals[caption, step])
                taken = np.float32(chosen[caption, step] == pair)
                d_score += d_log_probabilities[caption, step] * (taken - probability)
            if d_score == 0:
                continue
            x, y, a, b = table[left, dim:], table[right, middle:], inverse[left], inverse[right]
            for i in range(hidden):
                activation = max(a * x[i] + b * y[i] + bias[i], zero)
                d_output[i] += d_score * activation
                d_hidden[i] = d_score * output[i] * np.float32(activation > zero)
                d_bias[i] += d_hidden[i]
            d_inverse[left] += _through_unit(x, a, d_hidden, d_table[left, dim:])
            d_inverse[right] += _through_unit(y, b, d_hidden, d_table[right, middle:])

        for step in range(lengths[caption] - 2, -1, -1):
            at = words + step
            d_row = d_table[at]
            add_scaled(d_row[:dim], -d_inverse[at] * inverse[at] ** 3, table[at])
            for child in pairs[caption, chosen[caption, step], :FIRST]:
                if child < words:
                    add_scaled(d_table[child], np.float32(1), d_row)
                else:
                    row = table[child]
                    d_inverse[child] += _through_unit(row, inverse[child], d_row, d_table[child])
    for word in range(words):
        row, d_row = table[word], d_table[word]
        set_scaled(d_own, np.float32(scale), d_cosines[word])
        through = _through_unit(row[images:], inverse[word], d_own, d_row[images:])
        add_scaled(d_row[:dim], -(d_inverse[word] + through) * inverse[word] ** 3, row)
    return d_table[:words], d_bias, d_output
