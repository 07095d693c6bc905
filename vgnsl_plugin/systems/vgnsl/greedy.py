"""Greedy easy-first parsing as a compiled loop: O(n log n) a sentence, and no torch."""

import numpy as np

from vgnsl_plugin.kernels.compiling import add_scaled, inlined, inverse_norm, kernel, set_scaled


@inlined
def _place(scores: np.ndarray, winners: np.ndarray, leaves: int, gap: int, score: float) -> None:
    """Update a tournament tree, whose root is the best gap, the leftmost among equals."""
    scores[gap] = score
    match = (leaves + gap) // 2
    while match:
        left, right = winners[2 * match], winners[2 * match + 1]
        winners[match] = right if scores[right] > scores[left] else left
        match //= 2


@inlined
def pair_score(left: np.ndarray, a: float, right: np.ndarray, b: float, layer: tuple) -> np.float32:
    """`MlpParser.score`, from the two children's products with the hidden layer's weights.

    `a` and `b` are 1 / the children's norms. `layer` is the hidden bias and the output weights.
    """
    (bias, output), total = layer, np.float32(0)
    for i in range(len(bias)):
        total += output[i] * max(a * left[i] + b * right[i] + bias[i], np.float32(0))
    # Overflowing weights must not let a closed gap, at minus infinity, win.
    return total if total > -np.inf else np.float32(-3e38)


@kernel
def parse_greedily(
    table: np.ndarray,
    inverse_norms: np.ndarray,
    layer: tuple[np.ndarray, np.ndarray],
    ids: np.ndarray,
    offsets: np.ndarray,
    wholes: np.ndarray,
    pooled: bool,
    phrases: np.ndarray,
) -> np.ndarray:
    """The pre-order spans of all sentences, `length - 1` each, with the markers removed.

    Sentence i is `ids[offsets[i]:offsets[i + 1]]`. A row of `table`, (words + 2, dim + 2 * hidden),
    is a word's vector and its products with the scorer's left and right weights; the last two rows
    are the markers'. Two outputs are filled unless they are empty. `phrases`, (spans, dim), gets
    each span's unit vector. `wholes`, (sentences, dim), gets each root's or, if `pooled`, the sum
    of those of all the sentence's words and phrases.
    """
    hidden = len(layer[0])
    dim = table.shape[1] - 2 * hidden
    lengths = offsets[1:] - offsets[:-1]
    spans = np.empty((np.maximum(lengths - 1, 0).sum(), 2), np.int64)
    room = lengths.max() + 2
    # A constituent lives at its first position, unnormalised, with 1 / its norm beside it.
    rows = np.empty((room, table.shape[1]), np.float32)
    inverse = np.empty(room, np.float32)
    words = np.empty(room, np.int64)  # its row of `table`; -1 once it is a phrase
    end_of, start_before = np.empty(room, np.int64), np.empty(room + 1, np.int64)
    scores, winners = np.empty(2 * room, np.float32), np.empty(4 * room, np.int64)
    made, slots = np.empty((room, 2), np.int64), np.empty(room, np.int64)
    made_vectors = np.empty((room if len(phrases) else 0, dim), np.float32)
    written, one = 0, np.float32(1)
    for sentence in range(len(lengths)):
        size = lengths[sentence] + 2
        words[0], words[size - 1] = len(table) - 2, len(table) - 1
        for place in range(size - 2):
            words[place + 1] = ids[offsets[sentence] + place]
        for place in range(size):
            inverse[place] = inverse_norms[words[place]]
            end_of[place], start_before[place + 1], slots[place] = place + 1, place, 0
            if pooled and 0 < place < size - 1:
                add_scaled(wholes[sentence], inverse[place], table[words[place]])

        # Gap g lies before position g.
        leaves = 2
        while leaves < size:
            leaves *= 2
        for gap in range(leaves):
            winners[leaves + gap], scores[gap] = gap, -np.inf
            if 0 < gap < size:
                x, y = table[words[gap - 1], dim:], table[words[gap], dim + hidden :]
                scores[gap] = pair_score(x, inverse[gap - 1], y, inverse[gap], layer)
        for match in range(leaves - 1, 0, -1):
            left, right = winners[2 * match], winners[2 * match + 1]
            winners[match] = right if scores[right] > scores[left] else left

        count = 0
        for _ in range(size - 1):
            gap = winners[1]
            start, end = start_before[gap], end_of[gap]
            row = rows[start]  # gets `easy_first.combine` of the two children
            y = table[words[gap]] if words[gap] >= 0 else rows[gap]
            b = one if words[gap] >= 0 else inverse[gap]
            if words[start] >= 0:
                x = table[words[start]]
                for i in range(len(row)):
                    row[i] = x[i] + b * y[i]
            else:
                a = inverse[start]
                for i in range(len(row)):
                    row[i] = a * row[i] + b * y[i]
            a = inverse_norm(row[:dim])
            inverse[start], words[start], end_of[start], start_before[end] = a, -1, end, start

            _place(scores, winners, leaves, gap, -np.inf)
            if start > 0:
                other = start_before[start]
                x = table[words[other], dim:] if words[other] >= 0 else rows[other, dim:]
                score = pair_score(x, inverse[other], row[dim + hidden :], a, layer)
                _place(scores, winners, leaves, start, score)
            if end < size:
                y = table[words[end]] if words[end] >= 0 else rows[end]
                score = pair_score(row[dim:], a, y[dim + hidden :], inverse[end], layer)
                _place(scores, winners, leaves, end, score)
            if 1 < gap < size - 1:  # merges with a bare marker leave no phrase
                made[count, 0], made[count, 1] = max(start, 1) - 1, min(end, size - 1) - 1
                slots[made[count, 0]] += 1
                if len(phrases):
                    set_scaled(made_vectors[count], a, row)
                if pooled:
                    add_scaled(wholes[sentence], a, row)
                count += 1
        if len(wholes) and not pooled:
            add_scaled(wholes[sentence], inverse[0], rows[0])

        # Counting sort by start; of two phrases with one start, the later contains the earlier.
        for place in range(size):
            written += slots[place]
            slots[place] = written
        for index in range(count):
            slots[made[index, 0]] -= 1
            slot = slots[made[index, 0]]
            spans[slot, 0], spans[slot, 1] = made[index, 0], made[index, 1]
            if len(phrases):
                set_scaled(phrases[slot], one, made_vectors[index])
    return spans
