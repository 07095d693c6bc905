"""L-BFGS for smooth convex objectives, since the base install has no SciPy."""

from collections import deque
from collections.abc import Callable

import numpy as np

_MEMORY, _TOLERANCE = 10, 1e-5


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, steps: int
) -> np.ndarray:
    """`objective` gives its value and gradient. Stops early once a step gains next to nothing."""
    point, (value, gradient) = start, objective(start)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction, shares = -gradient, []
        for move, change, curvature in reversed(history):
            shares.append(float(move @ direction) / curvature)
            direction -= shares[-1] * change
        if history:
            direction *= history[-1][2] / float(history[-1][1] @ history[-1][1])
        else:
            direction /= max(float(np.linalg.norm(direction)), 1)
        for (move, change, curvature), share in zip(history, reversed(shares)):
            direction += (share - float(change @ direction) / curvature) * move
        for _ in range(20):  # backtrack until Armijo's condition holds
            new_value, new_gradient = objective(point + direction)
            if new_value <= value + 1e-4 * float(gradient @ direction):
                break
            direction /= 2
        else:
            break
        change, gain = new_gradient - gradient, value - new_value
        if (curvature := float(direction @ change)) > 0:
            history.append((direction, change, curvature))
        point, value, gradient = point + direction, new_value, new_gradient
        if gain <= _TOLERANCE * abs(value):
            break
    return point
