"""Quasi-Newton descent on a cost that depends on a few linear functions of each row."""

from collections import deque
from collections.abc import Callable

import numpy as np

from hybridopt.core import Floats
from hybridopt.fitting.attempts.table import Reals, Work, ridged

# From the functions' values: the cost, its slope in each value, and its mean curvature in them.
Rating = Callable[[Reals], tuple[float, Reals, Reals]]

# Past steps, the changes that they made to the gradient, and the products of the two.
_History = deque[tuple[Floats, Floats, float]]

_MEMORY, _WINDOW, _MOST_CUTS = 25, 14, 12


def descended(
    Z: Reals, theta: Floats, rate: Rating, is_stalled: Callable[[float, float], bool], rounds: int
) -> Work[Floats]:
    """L-BFGS. With whitened columns, the mean curvature is a good first guess at the Hessian.

    `is_stalled` is given the cost of some rounds ago and the present one.
    """

    def values_of(functions: Floats) -> Reals:
        return np.ascontiguousarray((Z @ functions.astype(Z.dtype).T).T)

    values = values_of(theta)
    cost, slopes, curvature = rate(values)
    gradient = (slopes @ Z).astype(np.float64)
    costs, history = deque([cost], _WINDOW), _History(maxlen=_MEMORY)
    for _ in range(rounds):
        step = _step(gradient, np.asarray(np.linalg.inv(ridged(curvature, 1e-2))), history)
        change, fall, length = values_of(step), float(np.vdot(step, gradient)), 1.0
        for _ in range(_MOST_CUTS):
            trial = values + length * change
            new_cost, slopes, curvature = rate(trial)
            yield 1.5e5 + len(Z) * (0.7 * Z.shape[1] + 10.0 * len(theta))
            if new_cost < cost + 1e-4 * length * fall:
                break
            length *= 0.3
        else:
            break
        before, gradient = gradient, (slopes @ Z).astype(np.float64)
        theta, values, cost = theta + length * step, trial, new_cost
        if (bend := length * float(np.vdot(step, gradient - before))) > 0:
            history.append((length * step, gradient - before, bend))
        if len(costs) == _WINDOW and is_stalled(costs[0], cost):
            break
        costs.append(cost)
    return theta


def _step(gradient: Floats, inverse: Floats, history: _History) -> Floats:
    step, shares = -gradient, []
    for move, turn, bend in reversed(history):
        shares.append(np.vdot(move, step) / bend)
        step -= shares[-1] * turn
    step = inverse @ step
    if history:
        _, turn, bend = history[-1]
        step *= bend / np.vdot(turn, inverse @ turn)
    for move, turn, bend in history:
        step += (shares.pop() - np.vdot(turn, step) / bend) * move
    return step
