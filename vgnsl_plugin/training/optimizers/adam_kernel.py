"""Adam's update (Kingma and Ba 2015) in one pass over memory.

`weights`, `mean` and `variance` are (rows, columns). While a row has no gradient its moments decay
geometrically, so its steps can be deferred and summed. `deferred`, (rows, 3), holds for each row
the decay of its two moments since its last step, and the sum of its step sizes, each weighted by
the first decay over the root of the second.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import inlined, kernel

_TINY = np.float32(1e-30)  # a rare word's momentum would decay into slow subnormal numbers


@inlined
def _update(w: np.ndarray, m: np.ndarray, v: np.ndarray, g: np.ndarray, constants: tuple) -> None:
    scale, rate1, rate2, step_size, epsilon = constants
    for i in range(len(w)):
        gradient = scale * g[i]
        first = m[i] + rate1 * (gradient - m[i])
        first = first if abs(first) > _TINY else np.float32(0)
        second = v[i] + rate2 * (gradient * gradient - v[i])
        m[i], v[i] = first, second
        w[i] -= step_size * first / (np.sqrt(second) + epsilon)


@kernel
def adam_step(
    state: tuple, gradient: np.ndarray, rows: np.ndarray, constants: tuple, deferred: np.ndarray
) -> None:
    """Update `state`, which is (weights, mean, variance). `gradient[k]` is that of `rows[k]`.

    `rows` ascend. The others have a gradient of 0, and their step is deferred unless `deferred` is
    empty. `constants` are the gradient's scale, 1 - each beta, the step size and epsilon.
    """
    (weights, mean, variance), (_, rate1, rate2, step_size, _) = state, constants
    zeros, upcoming = np.zeros(weights.shape[1], np.float32), 0
    for row in range(len(weights)):
        if upcoming < len(rows) and rows[upcoming] == row:
            _update(weights[row], mean[row], variance[row], gradient[upcoming], constants)
            upcoming += 1
        elif not len(deferred):
            _update(weights[row], mean[row], variance[row], zeros, constants)
        else:
            decay = deferred[row, 0] * (1 - rate1)
            deferred[row, 0] = decay if decay > _TINY else 0
            deferred[row, 1] *= 1 - np.float64(rate2)
            if decay > _TINY:
                deferred[row, 2] += step_size * decay / np.sqrt(deferred[row, 1])


@kernel
def catch_up(state: tuple, rows: np.ndarray, deferred: np.ndarray, epsilon: np.float32) -> None:
    """Take these rows' deferred steps at once. Exact but for epsilon, which is taken as fixed."""
    for row in rows:
        w, m, v = state[0][row], state[1][row], state[2][row]
        decay1 = np.float32(deferred[row, 0] if deferred[row, 0] > 1e-12 else 0)
        decay2, distance = np.float32(deferred[row, 1]), np.float32(deferred[row, 2])
        for i in range(len(w)):
            w[i] -= distance * m[i] / (np.sqrt(v[i]) + epsilon)
            first = decay1 * m[i]
            m[i], v[i] = first if abs(first) > _TINY else np.float32(0), decay2 * v[i]
        deferred[row, 0], deferred[row, 1], deferred[row, 2] = 1, 1, 0
