"""The two lower bounds of the thesis's chapter 4 on a box of coefficients."""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import hot_loop, summing_loop
from hybridopt.kernels.data import EPS, L0, L2, Data
from hybridopt.kernels.mode_fit import improve, rows_of_mode


class Workspace(NamedTuple):
    centre: Floats2D  # (modes, p)
    middle: Floats2D  # (modes, n): |residual| at the centre
    swing: Floats2D  # (modes, n): how far the residual moves from that within the box
    nearest: Floats  # (n,): a least |residual| over the modes
    labels: Ints
    rows: Ints


@summing_loop
def _ranges(
    A: Floats2D,
    y: Floats,
    lower: Floats,
    upper: Floats,
    centre: Floats,
    middle: Floats,
    swing: Floats,
) -> None:
    rounding = (len(A) + 2) * EPS
    for i in range(len(y)):
        middle[i], swing[i] = y[i], rounding * abs(y[i])
    for j in range(len(A)):
        at = centre[j] = 0.5 * (lower[j] + upper[j])
        half = 0.5 * (upper[j] - lower[j]) + rounding * max(abs(lower[j]), abs(upper[j]))
        column = A[j]
        for i in range(len(y)):
            middle[i] -= at * column[i]
            swing[i] += half * abs(column[i])
    for i in range(len(y)):
        middle[i] = abs(middle[i])


@summing_loop
def total_loss(sizes: Floats, w: Floats, loss: int, epsilon: float) -> float:
    total = 0.0
    if loss == L0:
        for i in range(len(w)):
            total += w[i] if sizes[i] > epsilon else 0.0
    elif loss == L2:
        for i in range(len(w)):
            total += w[i] * min(sizes[i], epsilon) ** 2
    else:
        for i in range(len(w)):
            total += w[i] * min(sizes[i], epsilon)
    return total


@hot_loop
def box_bound(
    data: Data, lower: Floats2D, upper: Floats2D, cutoff: float, space: Workspace
) -> float:
    """A lower bound on the cost in the box; it stops improving once it reaches `cutoff`.

    Pointwise (4.9): in the box a row's |residual| under a mode is within `swing` of `middle`, so
    the row costs at least the loss of the least such value over the modes.

    Constant classification (4.10, 4.13): if one mode's largest |residual| is at most epsilon and
    every other mode's least, the row costs its plain loss under that mode throughout the box.
    Such rows cost at least their best fit within the box; the others keep their pointwise bound.
    """
    centre, middle, swing, nearest, labels, rows = space
    modes, n = len(middle), len(nearest)
    shrink = 1.0 - (n + modes) * EPS
    nearest[:] = np.inf
    for k in range(modes):
        _ranges(data.A, data.y, lower[k], upper[k], centre[k], middle[k], swing[k])
        for i in range(n):
            least = max(middle[k, i] - swing[k, i], 0.0)
            labels[i] = k if least < nearest[i] else labels[i]
            nearest[i] = min(nearest[i], least)
    pointwise = total_loss(nearest, data.w, data.loss, data.epsilon) * shrink
    if pointwise >= cutoff or data.loss == L0:
        return pointwise

    for i in range(n):
        own = labels[i]
        ceiling = data.epsilon
        for k in range(modes):
            ceiling = min(ceiling, middle[k, i] - swing[k, i] if k != own else np.inf)
        is_constant = middle[own, i] + swing[own, i] <= ceiling
        labels[i] = own if is_constant else -1
        nearest[i] = 0.0 if is_constant else nearest[i]
    bound = total_loss(nearest, data.w, data.loss, data.epsilon)
    for k in range(modes):
        members = rows_of_mode(labels, k, data.w, rows)
        if len(members) > 0 and bound * shrink < cutoff:
            bound += improve(data, members, lower[k], upper[k], centre[k].copy())
    return max(bound * shrink, pointwise)


@hot_loop
def cost_at_centre(data: Data, space: Workspace) -> float:
    """The cost at the centre of the box that was bounded last."""
    middle, nearest = space.middle, space.nearest
    nearest[:] = middle[0]
    for k in range(1, len(middle)):
        for i in range(len(nearest)):
            nearest[i] = min(nearest[i], middle[k, i])
    return total_loss(nearest, data.w, data.loss, data.epsilon)
