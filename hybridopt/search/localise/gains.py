"""What rows can gain by leaving their switching mode for a rival, while the modes move a little.

With residuals a and b under the two, the gain a^2 - b^2 is (a - b)(a + b). At the fit these two
factors have opposite signs, and sizes U and V. So the row gains only if one of them moves past 0:
if they move by x and y, it gains at most (x - U)(V + y) or (y - V)(U + x).
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Levels
from hybridopt.kernels.compiler import entry, inlined, kernel

MODE_BITS = 6
MODE_MASK = (1 << MODE_BITS) - 1


class Pairs(NamedTuple):
    """Rows with a rival mode. Sizes are times the root of the row's weight."""

    values: Floats2D  # the frame's
    keys: Ints  # the row, then its mode and the rival in MODE_BITS each
    sizes: Floats2D  # (pair, 4): U, V, and the largest x and y


@inlined
def _unpacked(key: int, p: int) -> tuple[np.uint64, int, int]:
    """The row, and where the coefficients of its mode and of the rival begin."""
    own, rival = (key >> MODE_BITS) & MODE_MASK, key & MODE_MASK
    return np.uint64(key >> 2 * MODE_BITS), own * p, rival * p


@entry
def list_pairs(
    pairs: Pairs, theta: Floats2D, labels: Levels, start: int, stop: int, step: int, widest: Floats
) -> int:
    """List the pairs in a range of rows, but for those that plainly cannot gain; return how many.

    The moves of the modes must have sum_k |delta_k|^2 / widest[k] <= 1.
    """
    values, keys, sizes = pairs
    (modes, p), residuals, count = theta.shape, np.empty(len(theta)), 0
    for row in range(start, stop, step):
        at, own, length = np.uint64(row), labels[row], 0.0
        for j in range(p):
            length += values[j, at] ** 2
        for k in range(modes):
            residual = values[p, at]  # rounded exactly as for the anchor's labels
            for j in range(p):
                residual -= theta[k, j] * values[j, at]
            residuals[k] = residual
        for rival in range(modes):
            u, v = abs(residuals[own] - residuals[rival]), abs(residuals[own] + residuals[rival])
            if rival != own and min(u, v) ** 2 < length * (widest[own] + widest[rival]):
                root = math.sqrt(values[p + 1, at])
                keys[count] = (((row << MODE_BITS) | own) << MODE_BITS) | rival
                sizes[count, 0], sizes[count, 1], sizes[count, 2:] = root * u, root * v, np.inf
                count += 1
    return count


@entry
def keep_gaining(pairs: Pairs, inverse: Floats2D, square: float) -> int:
    """Limit the moves to delta' inverse^-1 delta <= square; put the pairs that can gain first."""
    values, keys, sizes = pairs
    p, kept = len(values) - 2, 0
    for at in range(len(keys)):
        (row, a, b), apart, across = _unpacked(keys[at], p), 0.0, 0.0
        for j in range(p):
            for m in range(p):
                product = values[j, row] * values[m, row]
                apart += product * (inverse[a + j, a + m] + inverse[b + j, b + m])
                across += 2.0 * product * inverse[a + j, b + m]
        scale = square * values[p + 1, row]
        x = min(sizes[at, 2], math.sqrt(scale * (apart * 1.001 - across)))
        y = min(sizes[at, 3], math.sqrt(scale * (apart * 1.001 + across)))
        keys[kept], u, v = keys[at], sizes[at, 0], sizes[at, 1]
        sizes[kept, 0], sizes[kept, 1], sizes[kept, 2], sizes[kept, 3] = u, v, x, y
        kept += not (x <= u and y <= v)
    return kept


@kernel
def _worst_case(
    u: float, v: float, most_x: float, most_y: float, alpha: float, beta: float
) -> tuple[float, float]:
    """The gain (x - u)(v + y) and the price alpha x^2 + beta y^2 where the first leads most.

    At its best y the difference is smooth in x, and quadratic on either side of where that y
    reaches its limit. So it is largest at one of the two stationary points, or at the end.
    """
    gain, price = 0.0, 0.0
    if most_x > u:
        free = (2.0 * beta * v - u) / max(4.0 * alpha * beta - 1.0, 1e-100)
        for guess in (free, (v + most_y) / (2.0 * alpha), most_x):
            x = min(max(guess, u), most_x)
            y = min((x - u) / (2.0 * beta), most_y)
            if (x - u) * (v + y) - alpha * x * x - beta * y * y > gain - price:
                gain, price = (x - u) * (v + y), alpha * x * x + beta * y * y
    return gain, price


@entry
def bound_gains(pairs: Pairs, steepest: float, lost: Floats2D) -> float:
    """The gains add up to at most the returned constant plus delta' lost delta.

    Each is at most constant + alpha x^2 + beta y^2, for any rates and the constant that they leave.
    The rates are raised by Dinkelbach's iteration towards a constant of 0, but only up to where
    that would cost more, at a typical move, than it saves.
    """
    values, keys, sizes = pairs
    p, total = len(values) - 2, 0.0
    for at in range(len(keys)):
        row, a, b = _unpacked(keys[at], p)
        u, v, x, y = sizes[at, 0], sizes[at, 1], sizes[at, 2], sizes[at, 3]
        typical = (x + y) / (2.0 * math.sqrt(len(lost))) + 1e-100
        alpha, beta = 0.5 + 0.5 * v / typical, 0.5 + 0.5 * u / typical
        share, gain, price = 1e-9, 0.0, 0.0
        for attempt in range(4):
            if attempt > 0:
                share = min(share * gain / price, steepest)
            gain, price = _worst_case(u, v, x, y, share * alpha, share * beta)
            other_gain, other_price = _worst_case(v, u, y, x, share * beta, share * alpha)
            if other_gain - other_price > gain - price:
                gain, price = other_gain, other_price
            if gain <= price or share == steepest:
                break
        total += gain - price + 1e-12 * gain
        weight = share * values[p + 1, row]
        for j in range(p):
            for m in range(p):
                product = weight * values[j, row] * values[m, row]
                lost[a + j, a + m] += (alpha + beta) * product
                lost[b + j, b + m] += (alpha + beta) * product
                lost[a + j, b + m] += (beta - alpha) * product
                lost[b + j, a + m] += (beta - alpha) * product
    return total
