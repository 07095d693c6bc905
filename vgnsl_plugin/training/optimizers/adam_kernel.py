"""Adam's update (Kingma and Ba 2015) in one pass over memory.

`weights`, `mean` and `variance` are (rows, columns). `constants` are the gradient's scale, the
betas' complements, and the step size and epsilon with the bias corrections folded in.

Without a gradient a row's moments decay geometrically, so its steps can be put off and summed.
`deferred`, (rows, 3), holds what each row is owed: the factors of its two moments, and the sum of
its step sizes, each weighted by the first factor over the root of the second.
"""

import numpy as np

from vgnsl_plugin.kernels.compiling import dot, inlined
from vgnsl_plugin.training.threads import Part, share, threaded

_TINY = np.float32(1e-30)  # a rare word's momentum would decay into slow subnormal numbers


@inlined
def _update(w: np.ndarray, m: np.ndarray, v: np.ndarray, g: np.ndarray, c: np.ndarray) -> None:
    scale, rate1, rate2, step_size, epsilon = c[0], c[1], c[2], c[3], c[4]
    for i in range(len(w)):
        gradient = scale * g[i]
        first = m[i] + rate1 * (gradient - m[i])
        first = first if abs(first) > _TINY else np.float32(0)
        second = v[i] + rate2 * (gradient * gradient - v[i])
        m[i], v[i] = first, second
        w[i] -= step_size * first / (np.sqrt(second) + epsilon)


@threaded
def add_squares(matrices: tuple[np.ndarray, ...], totals: np.ndarray, part: Part) -> None:
    """Add each part's sum of squares to its entry of `totals`."""
    for matrix in matrices:
        total = 0.0
        for row in share(len(matrix), part):
            total += dot(matrix[row], matrix[row])
        totals[part[0]] += total


@threaded
def adam_steps(updates: tuple[tuple[np.ndarray, ...], ...], part: Part) -> None:
    """Each update is the arguments of `_adam_step` for one parameter."""
    for weights, mean, variance, gradient, rows, constants, deferred in updates:
        _adam_step(weights, mean, variance, gradient, rows, constants, deferred, part)


@inlined
def _adam_step(
    weights: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    gradient: np.ndarray,
    rows: np.ndarray,
    constants: np.ndarray,
    deferred: np.ndarray,
    part: Part,
) -> None:
    """Update a part of the rows. `gradient[k]` is that of row `rows[k]`, which ascend.

    Other rows have a gradient of 0. Their step is put off, unless `deferred` is empty.
    """
    zeros = np.zeros(weights.shape[1], np.float32)
    mine = share(len(weights), part)
    if len(deferred) and len(rows):  # frequent words come first, so share out the gradient's rows
        mine = share(len(rows), part)
        last = rows[mine.stop] if part[0] + 1 < part[1] else len(weights)
        mine = range(rows[mine.start] if part[0] else 0, last)
    upcoming = np.searchsorted(rows, mine.start)
    for row in mine:
        if upcoming < len(rows) and rows[upcoming] == row:
            _update(weights[row], mean[row], variance[row], gradient[upcoming], constants)
            upcoming += 1
        elif not len(deferred):
            _update(weights[row], mean[row], variance[row], zeros, constants)
        else:
            first, second = deferred[row, 0] * (1 - constants[1]), deferred[row, 1]
            deferred[row, 0] = first if first > _TINY else 0
            deferred[row, 1] = second = second * (1 - np.float64(constants[2]))
            if first > _TINY:
                deferred[row, 2] += constants[3] * first / np.sqrt(second)


@threaded
def catch_up(
    weights: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    deferred: np.ndarray,
    rows: np.ndarray,
    epsilon: np.float32,
    part: Part,
) -> None:
    """Take these rows' deferred steps at once. Exact but for epsilon, which is taken as fixed."""
    for row in rows[part[0] :: part[1]]:  # rare words, which are owed most, come last
        if deferred[row, 0] == 1:
            continue
        decay1, decay2 = np.float32(deferred[row, 0]), np.float32(deferred[row, 1])
        distance, w, m, v = np.float32(deferred[row, 2]), weights[row], mean[row], variance[row]
        decay1 = decay1 if decay1 > 1e-12 else np.float32(0)
        for i in range(len(w)):
            w[i] -= distance * m[i] / (np.sqrt(v[i]) + epsilon)
            first = decay1 * m[i]
            m[i], v[i] = first if abs(first) > _TINY else np.float32(0), decay2 * v[i]
        deferred[row, 0], deferred[row, 1], deferred[row, 2] = 1, 1, 0
