"""What rows can gain by leaving their switching mode for a rival, while the modes move a little.

With residuals a and b under the two, the gain a^2 - b^2 is (a - b)(a + b). At the fit these two
factors have opposite signs, and sizes U and V. So the row gains only if one of them moves past 0:
if they move by x and y, it gains at most (x - U)(V + y) or (y - V)(U + x).
"""

import math
from typing import NamedTuple

from hybridopt.core.types import Floats2D, Ints
from hybridopt.kernels.compiler import entry, inlined, kernel


class Pairs(NamedTuple):
    """Rows with a rival mode. Residuals and moves are times the root of the row's weight."""

    values: Floats2D  # the frame's
    residuals: Floats2D  # (mode, row)
    labels: Ints
    keys: Ints  # row * modes + rival
    moves: Floats2D  # (pair, 2): the largest x and y


@inlined
def _sizes(pairs: Pairs, row: int, rival: int) -> tuple[float, float]:
    own, other = pairs.residuals[pairs.labels[row], row], pairs.residuals[rival, row]
    return abs(own - other), abs(own + other)


@entry
def keep_gaining(pairs: Pairs, inverse: Floats2D, square: float) -> int:
    """Limit the moves to delta' inverse^-1 delta <= square; put the pairs that can gain first."""
    values, _, labels, keys, moves = pairs
    p, modes, kept = len(values) - 2, len(pairs.residuals), 0
    for at in range(len(keys)):
        row, rival = divmod(keys[at], modes)
        a, b, apart, across = labels[row] * p, rival * p, 0.0, 0.0
        for j in range(p):
            for m in range(p):
                product = values[j, row] * values[m, row]
                apart += product * (inverse[a + j, a + m] + inverse[b + j, b + m])
                across += 2.0 * product * inverse[a + j, b + m]
        scale = square * values[p + 1, row]
        x = min(moves[at, 0], math.sqrt(scale * (apart * 1.001 - across)))
        y = min(moves[at, 1], math.sqrt(scale * (apart * 1.001 + across)))
        u, v = _sizes(pairs, row, rival)
        keys[kept], moves[kept, 0], moves[kept, 1] = keys[at], x, y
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
    values, _, labels, keys, moves = pairs
    p, modes, total = len(values) - 2, len(pairs.residuals), 0.0
    for at in range(len(keys)):
        row, rival = divmod(keys[at], modes)
        (u, v), x, y = _sizes(pairs, row, rival), moves[at, 0], moves[at, 1]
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
        a, b, weight = labels[row] * p, rival * p, share * values[p + 1, row]
        for j in range(p):
            for m in range(p):
                product = weight * values[j, row] * values[m, row]
                lost[a + j, a + m] += (alpha + beta) * product
                lost[b + j, b + m] += (alpha + beta) * product
                lost[a + j, b + m] += (beta - alpha) * product
                lost[b + j, a + m] += (beta - alpha) * product
    return total
