"""The exact inside and outside passes of a simple PCFG (Liu, Yang, Kim and Tu 2023).

Children are drawn independently, p(A → B C) = L[A, B] · R[A, C]. So a parent needs only a span's
`maps`: for each nonterminal A, the span's probability as A's left child, then as A's right child.
With N nonterminals a sentence costs O(n² N² + n³ N).

Against underflow, each float32 row is normalised, and its factor is kept in the float64 `scales`.
After each word, the scales of the spans that end there are divided by that of the widest.
"""

from typing import NamedTuple

import numpy as np

from vgnsl_plugin.kernels.compiling import dot, inlined, kernel
from vgnsl_plugin.parsers.charts import MAX_LENGTH, cell

FLOOR = 1e-7
"""Added to rules and word maps, so that no sentence is impossible and no product subnormal."""

MAX_BONUS, MAX_BONUS_SUM = 50, 600
"""For one span, and for all that end at one word. Their exponentials must fit a float."""

_NO_BONUSES = np.empty(0, np.float32)
_NEGLIGIBLE = 1e-20
_SMALLEST_SCALE = 1e-100


class Passes(NamedTuple):
    """The results for a batch. The last two are kept only on request."""

    log_totals: np.ndarray  # Shape: (sentences,); log Σ_trees p(tree) · exp(Σ_spans bonus)
    marginals: np.ndarray  # Shape: (cells,)
    insides: np.ndarray  # Shape: (cells, N); inside probabilities, normalised in each cell
    d_maps: np.ndarray  # Shape: (cells, 2N); outside scores, the gradient of `log_totals`


class InsideOutside:
    """Runs both passes with float32 `rules` (N, 2N), `root` (N,) and `word_maps` (words, 2N)."""

    def __init__(self, rules: np.ndarray, root: np.ndarray, word_maps: np.ndarray) -> None:
        self.rules, self.root, self.word_maps = rules, root, word_maps
        self._tables = rules, rules.T.copy(), root, word_maps

    def __call__(
        self,
        ids: np.ndarray,
        starts: np.ndarray,
        lengths: np.ndarray,
        offsets: np.ndarray,
        bonuses: np.ndarray = _NO_BONUSES,
        keep: bool = False,
    ) -> Passes:
        """Sentence `s` is `ids[starts[s]:][:lengths[s]]`, with its chart at `offsets[s]`.

        A bonus of -inf forbids a span. Every other span must keep a split into allowed ones.
        """
        size, rows = len(self.root), offsets[-1] if keep else cell(0, MAX_LENGTH + 1)
        marginals = np.zeros(offsets[-1], np.float32)
        charts = marginals, np.zeros((rows, size), "f"), np.empty((rows, 2 * size), "f")
        batch = ids, starts, lengths, offsets, bonuses
        return Passes(_inside_outside(*self._tables, *batch, *charts, keep), *charts)


@inlined
def _times_matrix(target: np.ndarray, vector: np.ndarray, matrix: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] = 0
    whole = len(vector) // 8 * 8
    for k in range(0, whole, 8):  # eight rows a pass, so that stores don't set the pace
        a, b, c, d = vector[k], vector[k + 1], vector[k + 2], vector[k + 3]
        e, f, g, h = vector[k + 4], vector[k + 5], vector[k + 6], vector[k + 7]
        for i in range(len(target)):
            target[i] += (
                (a * matrix[k, i] + b * matrix[k + 1, i])
                + (c * matrix[k + 2, i] + d * matrix[k + 3, i])
                + (e * matrix[k + 4, i] + f * matrix[k + 5, i])
                + (g * matrix[k + 6, i] + h * matrix[k + 7, i])
            )
    for k in range(whole, len(vector)):
        for i in range(len(target)):
            target[i] += vector[k] * matrix[k, i]


@kernel
def _inside_outside(
    rules: np.ndarray,
    rules_transposed: np.ndarray,
    root: np.ndarray,
    word_maps: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    bases: np.ndarray,
    bonuses: np.ndarray,
    marginals: np.ndarray,
    insides: np.ndarray,
    d_maps: np.ndarray,
    keep: bool,
) -> np.ndarray:
    """Fills the charts of `Passes`. Without `keep`, its last two hold one sentence at a time."""
    size = len(root)
    cells = cell(0, MAX_LENGTH + 1)
    maps = np.empty((cells, 2 * size), np.float32)
    scales, gains = np.empty(cells, np.float64), np.empty(cells, np.float64)
    as_left = np.empty(cells, np.float64)  # `scales`, raised so that no product underflows
    d_inside = np.empty(size, np.float32)
    log_totals = np.zeros(len(lengths), np.float64)
    for sentence in range(len(lengths)):
        length, base = lengths[sentence], bases[sentence]
        if length < 2:
            continue
        if length > MAX_LENGTH:
            raise ValueError("the sentence is too long for the inside pass")
        row, top = base if keep else 0, cell(0, length)
        for end in range(1, length + 1):
            here, word = cell(end - 1, end), ids[starts[sentence] + end - 1]
            scales[here] = gains[here] = 1.0
            for i in range(2 * size):
                maps[here, i], d_maps[row + here, i] = word_maps[word, i], 0
            widest = here
            for start in range(end - 2, -1, -1):
                here, largest = cell(start, end), 0.0
                if len(bonuses) and bonuses[base + here] == -np.inf:
                    scales[here] = gains[here] = 0.0
                    insides[row + here], d_maps[row + here] = 0, 0
                    continue
                widest = here
                for middle in range(start + 1, end):
                    largest = max(largest, as_left[cell(start, middle)] * scales[cell(middle, end)])
                inside = insides[row + here]
                for i in range(size):
                    inside[i] = 0
                for middle in range(start + 1, end):
                    left, right = cell(start, middle), cell(middle, end)
                    share = np.float32(as_left[left] * scales[right] / largest)
                    if share > _NEGLIGIBLE:
                        x, y = maps[left], maps[right, size:]
                        for i in range(size):
                            inside[i] += share * x[i] * y[i]
                total = np.float32(0)
                for i in range(size):
                    total += inside[i]
                for i in range(size):
                    inside[i] /= total
                gains[here] = 1 / (largest * total)
                scales[here] = largest * total
                if len(bonuses):
                    scales[here] *= np.exp(bonuses[base + here])
                _times_matrix(maps[here], inside, rules)
                for i in range(2 * size):
                    d_maps[row + here, i] = 0
            prefix = scales[widest]
            log_totals[sentence] += np.log(prefix)
            for here in range(cell(0, end), cell(0, end + 1)):
                scales[here] /= prefix
                as_left[here] = max(scales[here], _SMALLEST_SCALE) if gains[here] else 0.0
                gains[here] *= prefix

        probability = dot(root, insides[row + top])
        log_totals[sentence] += np.log(probability)
        for end in range(length, 1, -1):
            for start in range(end - 1):
                here = cell(start, end)
                if here == top:
                    for i in range(size):
                        d_inside[i] = root[i] / probability
                else:
                    _times_matrix(d_inside, d_maps[row + here], rules_transposed)
                marginal = dot(d_inside, insides[row + here])
                marginals[base + here] += marginal
                if marginal < 1e-12:
                    continue
                for middle in range(start + 1, end):
                    left, right = cell(start, middle), cell(middle, end)
                    share = np.float32(as_left[left] * scales[right] * gains[here])
                    if share > _NEGLIGIBLE:
                        x, y = maps[left], maps[right, size:]
                        d_x, d_y = d_maps[row + left], d_maps[row + right, size:]
                        for i in range(size):
                            d_x[i] += share * d_inside[i] * y[i]
                        for i in range(size):
                            d_y[i] += share * d_inside[i] * x[i]
    return log_totals
