"""Sampling a batch's trees, and the gradient through them, as compiled loops.

A constituent is a weighted sum of word vectors, and both the scorer and the matcher begin with a
linear map of it. So each distinct word is projected once, and a merge adds the projections.

A row of `table`, (rows, dim + 2 * hidden + batch), is a constituent's unnormalised vector and its
products with the scorer's left and right weights and with the batch's images. `inverse`, (rows,),
is 1 / that vector's norm. The first `words` rows are the distinct words'. The phrases of one
caption at a time follow, in `longest` rows for each thread. They are rebuilt for the backward pass,
which is cheaper than fetching them from beyond the cache. `d_x` is the loss's gradient with respect
to `x`.

`layout` is (dim, words, longest). `tokens` are the captions' words as rows, one caption after the
other. A part takes a run of captions.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import add_scaled, clear, inlined, inverse_norm, set_scaled
from vgnsl_plugin.training.threads import Part, share, threaded

# Columns of `pairs`: a candidate pair's rows, and the first and last merge at which it competed.
LEFT, RIGHT, FIRST, LAST = range(4)


@inlined
def _merge(
    table: np.ndarray, inverse: np.ndarray, words: int, dim: int, left: int, right: int, parent: int
) -> None:
    """Words are summed at their full length, phrases as unit vectors."""
    a = np.float32(1) if left < words else inverse[left]
    b = np.float32(1) if right < words else inverse[right]
    row, x, y = table[parent], table[left], table[right]
    for i in range(len(row)):
        row[i] = a * x[i] + b * y[i]
    inverse[parent] = inverse_norm(row[:dim])


def empty_policy(merges: int, batch: int) -> tuple[np.ndarray, ...]:
    """What `sample_trees` notes for `backpropagate`.

    The candidate `pairs` and their scores, with room for three a merge; the pair that each merge
    chose, and its softmax's log total; and where each caption's pairs end.
    """
    pairs, scores = np.empty((3 * merges, 4), np.int64), np.empty(3 * merges, np.float32)
    chosen, log_totals = np.empty(merges, np.int64), np.empty(merges, np.float32)
    return pairs, scores, chosen, log_totals, np.empty(batch, np.int64)


@threaded
def sample_trees(
    table: np.ndarray,
    inverse: np.ndarray,
    layout: tuple[int, int, int],
    bias: np.ndarray,
    output: np.ndarray,
    tokens: np.ndarray,
    lengths: np.ndarray,
    policy: tuple,
    draws: np.ndarray,
    cosines: np.ndarray,
    children: np.ndarray,
    positions: np.ndarray,
    log_probabilities: np.ndarray,
    part: Part,
) -> None:
    """The forward pass. A negative draw takes the best merge.

    Fills `policy`, the merges' rows of `cosines` and their `children`, as `matching_kernels` takes
    them, and their `positions` and `log_probabilities`.
    """
    (dim, words, longest), (pairs, scores, chosen, log_totals, pair_ends) = layout, policy
    hidden, scratch, captions = len(bias), words + part[0] * longest, share(len(lengths), part)
    inverse = inverse.copy()  # or threads would write to one cache line
    nodes, weights = np.empty(longest, np.int64), np.empty(longest, np.float32)
    standing = np.empty(longest, np.int64)  # the pair at each gap; -1 if not yet scored
    token = lengths[: captions.start].sum()
    merge = token - captions.start
    for caption in captions:
        pair_count = 3 * merge
        for place in range(lengths[caption]):
            nodes[place], standing[place] = tokens[token], -1
            token += 1
        for step in range(lengths[caption] - 1):
            gaps, place = lengths[caption] - 1 - step, 0
            for gap in range(gaps):
                if standing[gap] < 0:
                    left, right = nodes[gap], nodes[gap + 1]
                    pairs[pair_count, LEFT], pairs[pair_count, RIGHT] = left, right
                    pairs[pair_count, FIRST] = merge
                    x, y = table[left, dim:], table[right, dim + hidden :]
                    a, b, score = inverse[left], inverse[right], np.float32(0)
                    for i in range(hidden):
                        score += output[i] * max(a * x[i] + b * y[i] + bias[i], np.float32(0))
                    scores[pair_count], standing[gap] = score, pair_count
                    pair_count += 1
                pairs[standing[gap], LAST] = merge
                if scores[standing[gap]] > scores[standing[place]]:
                    place = gap
            best, total = scores[standing[place]], np.float32(0)
            for gap in range(gaps):
                total += np.exp(scores[standing[gap]] - best)
                weights[gap] = total
            if draws[caption, step] >= 0:
                place = 0
                while place < gaps - 1 and weights[place] <= draws[caption, step] * total:
                    place += 1
            chosen[merge], positions[merge] = standing[place], place
            log_totals[merge] = best + np.log(total)
            log_probabilities[merge] = scores[chosen[merge]] - log_totals[merge]

            parent = scratch + step
            _merge(table, inverse, words, dim, nodes[place], nodes[place + 1], parent)
            node = words + merge
            set_scaled(cosines[node], inverse[parent], table[parent, dim + 2 * hidden :])
            for side in (LEFT, RIGHT):
                row = nodes[place + side]
                children[merge, side] = row if row < words else node - (parent - row)
            for gap in range(place + 1, gaps):
                nodes[gap], standing[gap] = nodes[gap + 1], standing[gap + 1]
            nodes[place], standing[place], standing[max(place - 1, 0)] = parent, -1, -1
            merge += 1
        pair_ends[caption] = pair_count


@inlined
def through_unit(
    row: np.ndarray, inverse: np.float32, d_unit: np.ndarray, d_row: np.ndarray
) -> np.float32:
    """Backpropagate through `inverse * row`, and return the gradient of `inverse`."""
    d_inverse = np.float32(0)
    for i in range(len(d_unit)):
        d_inverse += d_unit[i] * row[i]
        d_row[i] += inverse * d_unit[i]
    return d_inverse


@threaded
def backpropagate(
    table: np.ndarray,
    inverse: np.ndarray,
    layout: tuple[int, int, int],
    bias: np.ndarray,
    output: np.ndarray,
    tokens: np.ndarray,
    lengths: np.ndarray,
    policy: tuple,
    rewards: np.ndarray,
    d_cosines: np.ndarray,
    d_tables: np.ndarray,
    d_inverses: np.ndarray,
    used: np.ndarray,
    d_layers: np.ndarray,
    part: Part,
) -> None:
    """The backward pass. From `d_cosines` on, the arrays are indexed by part first.

    `d_inverses` and `used` must be zeros. `used` then marks the words whose rows of `d_tables` were
    written. `d_layers` gets the gradients of `bias` and `output`.
    """
    (dim, words, longest), (pairs, scores, chosen, log_totals, pair_ends) = layout, policy
    hidden, scratch, captions = len(bias), words + part[0] * longest, share(len(lengths), part)
    inverse, d_table, d_inverse = inverse.copy(), d_tables[part[0]], d_inverses[part[0]]
    middle, images, zero = dim + hidden, dim + 2 * hidden, np.float32(0)
    d_bias, d_output, d_hidden = np.zeros_like(bias), np.zeros_like(bias), np.empty_like(bias)
    first = lengths[: captions.start].sum() - captions.start
    for caption in captions:
        length = lengths[caption]
        for word in tokens[first + caption : first + caption + length]:
            if not used[part[0], word]:
                used[part[0], word] = True
                clear(d_table[word])
        for step in range(length - 1):
            made, node = chosen[first + step], scratch + step
            _merge(table, inverse, words, dim, pairs[made, LEFT], pairs[made, RIGHT], node)
            row, d_row, d_inverse[node] = table[node, images:], d_table[node], 0
            clear(d_row)
            for layer in range(len(d_cosines)):
                d_own = d_cosines[layer, words + first + step]
                d_inverse[node] += through_unit(row, inverse[node], d_own, d_row[images:])

        # REINFORCE: a pair's logit was in the softmax of each merge from FIRST to LAST.
        for pair in range(3 * first, pair_ends[caption]):
            d_score = zero
            for merge in range(pairs[pair, FIRST], pairs[pair, LAST] + 1):
                probability = np.exp(scores[pair] - log_totals[merge])
                d_score += rewards[merge] * (probability - np.float32(chosen[merge] == pair))
            left, right = pairs[pair, LEFT], pairs[pair, RIGHT]
            if d_score == 0:
                continue
            x, y, a, b = table[left, dim:], table[right, middle:], inverse[left], inverse[right]
            for i in range(hidden):
                activation = max(a * x[i] + b * y[i] + bias[i], zero)
                d_output[i] += d_score * activation
                d_hidden[i] = d_score * output[i] * np.float32(activation > zero)
                d_bias[i] += d_hidden[i]
            d_inverse[left] += through_unit(x, a, d_hidden, d_table[left, dim:])
            d_inverse[right] += through_unit(y, b, d_hidden, d_table[right, middle:])

        for step in range(length - 2, -1, -1):
            node = scratch + step
            d_row = d_table[node]
            add_scaled(d_row[:dim], -d_inverse[node] * inverse[node] ** 3, table[node])
            for side in (LEFT, RIGHT):
                child = pairs[chosen[first + step], side]
                if child < words:
                    add_scaled(d_table[child], np.float32(1), d_row)
                else:
                    d_inverse[child] += through_unit(
                        table[child], inverse[child], d_row, d_table[child]
                    )
        first += length - 1
    set_scaled(d_layers[part[0], 0], np.float32(1), d_bias)
    set_scaled(d_layers[part[0], 1], np.float32(1), d_output)
