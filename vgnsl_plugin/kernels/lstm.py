"""One layer of a bidirectional LSTM, without torch."""

import numpy as np

from vgnsl_plugin.kernels.compiling import inlined, kernel
from vgnsl_plugin.kernels.products import add_product, pack, unit_scale
from vgnsl_plugin.kernels.tiles import COLUMNS, ROWS


class BiLstm:
    """`recurrent` (2, H, 4H) has each direction's matrix, with gates in torch's order."""

    def __init__(self, recurrent: np.ndarray) -> None:
        if recurrent.shape[2] % COLUMNS:
            raise ValueError("the size of an LSTM state must be a multiple of 16")
        self._size = recurrent.shape[1]
        self._packed = tuple(pack(matrix, quantised=True) for matrix in recurrent)

    def __call__(
        self, table: np.ndarray, ids: np.ndarray, starts: np.ndarray, onto: np.ndarray | None = None
    ) -> np.ndarray:
        """Each fencepost's states after the words to its left and to its right, (fenceposts, 2H).

        table: (rows, 8H), the input's share of the gates of both directions.
        ids: (tokens,), each token's row of `table`.
        starts: (sentences + 1,), the bounds of the sentences among the tokens.
        onto: an earlier layer's result, to which this one's is added in place.
        """
        if onto is None:
            onto = np.zeros((len(ids) + len(starts) - 1, 2 * self._size), np.float32)
        states = onto.reshape(len(onto), 2, self._size)
        _run(states, table, self._packed, ids, starts, np.argsort(-np.diff(starts)))
        return onto


@kernel
def token_states(states: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """From the fenceposts' states to the tokens' (tokens, 2H): each direction after reading it."""
    size = states.shape[1] // 2
    tokens, halves = np.empty((bounds[-1], 2, size), np.float32), states.reshape(-1, 2, size)
    for sentence in range(len(bounds) - 1):
        for token in range(bounds[sentence], bounds[sentence + 1]):
            for side in range(2):
                for i in range(size):
                    tokens[token, side, i] = halves[token + sentence + 1 - side, side, i]
    return tokens.reshape(-1, 2 * size)


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, within 1e-4. Unlike the library's tanh, it vectorises."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    y = x * x
    above = f(135135) + y * (f(17325) + y * (f(378) + y))
    return x * above / (f(135135) + y * (f(62370) + y * (f(3150) + y * f(28))))


@kernel
def _run(
    states: np.ndarray,
    table: np.ndarray,
    packed: tuple[np.ndarray, np.ndarray],
    ids: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
) -> None:
    """`order` has the longest sentence first, and `ROWS` neighbours in it advance together."""
    size = states.shape[2]
    gates, memory = np.empty((ROWS, 4 * size), np.float32), np.empty((ROWS, size), np.float32)
    by_gate, flat = gates.reshape(ROWS, 4, size), gates.reshape(-1)
    by_side = table.reshape(len(table), 2, 4 * size)
    # The latest states, in the form of `products.quantise`.
    hidden = np.empty((ROWS, size // 2 + 1), np.int32)
    hidden.view(np.float32)[:, -1] = unit_scale(size)
    integers, factor = hidden.view(np.int16), np.float32(1) / unit_scale(size)
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one pass serves all four gates.
    scales = np.full((ROWS, 4, size), np.float32(0.5))
    scales[:, 2] = 1
    scale = scales.reshape(-1)
    for side in range(2):
        weights = packed[side]
        for first in range(0, len(order), ROWS):
            group = order[first : first + ROWS]
            memory[:], active = 0, len(group)
            for step in range(starts[group[0] + 1] - starts[group[0]]):
                while starts[group[active - 1] + 1] - starts[group[active - 1]] <= step:
                    active -= 1
                for row in range(active):
                    at = starts[group[row] + 1] - 1 - step if side else starts[group[row]] + step
                    word = ids[at]
                    for i in range(4 * size):
                        gates[row, i] = by_side[word, side, i]
                if step:
                    add_product(gates, hidden[:active], weights)
                for i in range(active * 4 * size):
                    flat[i] = scale[i] * _tanh(scale[i] * flat[i]) + (np.float32(1) - scale[i])
                for row in range(active):
                    at = starts[group[row] + 1] - 1 - step if side else starts[group[row]] + step
                    post = at + group[row] + 1 - side
                    for i in range(size):
                        kept = by_gate[row, 1, i] * memory[row, i]
                        memory[row, i] = kept + by_gate[row, 0, i] * by_gate[row, 2, i]
                    for i in range(size):
                        state = by_gate[row, 3, i] * _tanh(memory[row, i])
                        states[post, side, i] += state
                        integers[row, i] = np.int32(np.rint(state * factor))
