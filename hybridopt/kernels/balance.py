"""From multipliers that nearly balance some columns, to ones that balance them exactly.

Coefficients have no limit, so a dual point that is nearly feasible proves nothing. We show that an
exactly feasible one lies close by. Only the rule for ties can excuse a column from that.
"""

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D, Ints
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import EPS
from hybridopt.kernels.ties import find_pivots


@kernel
def balance(columns: Floats2D, errors: Floats2D, u: Floats, room: Floats, moves: Floats) -> bool:
    """Whether moving each u[i] by at most moves[i] can make its product with every column 0.

    The columns are the true ones, within `errors` of those given. Lines with more `room` are moved
    first. Ties are decided without regard to it, so that no weight can make one.
    """
    q, count = columns.shape
    pivots = np.empty(q, np.int64)
    find_pivots(columns, errors, pivots, np.empty((q, q)))
    lines, size, usual = np.empty(count, np.int64), 0, np.inf
    moves[:] = 0.0
    for line in pivots:
        if line >= 0:
            moves[line], usual = 1.0, min(usual, room[line])
    for i in range(count):
        if moves[i] > 0.0 or room[i] > 8.0 * usual:
            lines[size], size, moves[i] = i, size + 1, 0.0
    is_kept = np.empty(q, np.bool_)
    for j in range(q):
        is_kept[j] = pivots[j] >= 0
    return _balance_kept(columns, errors, is_kept, u, lines[:size], room, moves)


@kernel
def balanced_product(
    A: Floats2D,
    independent: Bools,
    y: Floats,
    theta: Floats,
    u: Floats,
    room: Floats,
    sizes: Floats,
) -> float:
    """A lower bound on v . y, for some v near u with A v = 0 and |v| <= `sizes`; or else -inf.

    That holds for the data before they were centred and scaled, which took three roundings of
    EPS / 2. As v . y = v . r for the residuals r of any fit, we use those of `theta`, which are
    small. Each has p + 1 more such roundings of its terms, and the sum has count + 3 of its own.
    """
    p, count = A.shape
    errors, lines, moves = np.empty((p, count)), np.empty(count, np.int64), np.zeros(count)
    for i in range(count):
        lines[i] = i
        for j in range(p):
            errors[j, i] = EPS * abs(A[j, i])  # they count twice
    if not _balance_kept(A, errors, independent, u, lines, room, moves):
        return -np.inf
    product = loss = 0.0
    for i in range(count):
        residual, terms = y[i], abs(y[i])
        for j in range(p):
            term = theta[j] * A[j, i] if independent[j] else 0.0
            residual, terms = residual - term, terms + abs(term)
        sizes[i] = (abs(u[i]) + moves[i]) * (1.0 + 2.0 * EPS)
        product += u[i] * residual
        loss += (moves[i] + (count + 3) * EPS * sizes[i]) * abs(residual)
        loss += (p + 2) * EPS * sizes[i] * terms
    return product - loss


@kernel
def _balance_kept(
    columns: Floats2D,
    errors: Floats2D,
    is_kept: Bools,
    u: Floats,
    lines: Ints,
    room: Floats,
    moves: Floats,
) -> bool:
    """Only `lines` may move. A dependent column is balanced once the kept ones are."""
    size, rank = len(lines), 0
    kept, doubts = np.empty((len(columns), size + 1)), np.empty((len(columns), size + 1))
    for j in range(len(columns)):
        if is_kept[j]:
            for i, line in enumerate(lines):
                kept[rank, i], doubts[rank, i] = columns[j, line], 2.0 * errors[j, line]
            kept[rank, size], doubts[rank, size] = _imbalance(columns[j], errors[j], u)
            rank += 1
    return _bound_moves(kept[:rank], doubts[:rank], lines, room, moves)


@kernel
def _imbalance(column: Floats, errors: Floats, u: Floats) -> tuple[float, float]:
    """The product and its error. `errors` count twice: once for the rounding of their scaling.

    A few lines have to absorb the error of the whole sum, so what each addition loses is recovered
    (Knuth's two-sum). That leaves the rounding of the terms, of the result, and of the lost parts.
    """
    total = lost = doubt = 0.0
    rounding = EPS + (len(u) * EPS) ** 2
    for i in range(len(u)):
        term, before = u[i] * column[i], total
        total += term
        added = total - before
        lost += (before - (total - added)) + (term - added)
        doubt += 2.0 * abs(u[i]) * errors[i] + rounding * abs(term)
    return total + lost, doubt * (1.0 + (len(u) + 4) * EPS)


@kernel
def _bound_moves(
    columns: Floats2D, errors: Floats2D, lines: Ints, room: Floats, moves: Floats
) -> bool:
    """Choose one line to move for each column, and bound the solution of that square system.

    Each row of `columns` ends with its imbalance. Elimination gives combinations of the equations
    that are nearly diagonal. If each has others' entries of at most `worst` < 1 times its own, no
    move exceeds `largest` / (1 - `worst`).
    """
    rank, size, most = len(columns), len(lines), 0.0
    scaled = np.empty((rank, size))
    for line in lines:
        most = max(most, room[line])
    for i, line in enumerate(lines):
        for j in range(rank):
            scaled[j, i] = max(room[line] / most, 1e-6) * columns[j, i]
    pivots, mixing = np.empty(rank, np.int64), np.empty((rank, rank))
    if find_pivots(scaled, np.zeros((rank, size)), pivots, mixing) < rank:
        return False
    others, worst, largest, up = np.zeros(rank), 0.0, 0.0, 1.0 + (2 * rank + 8) * EPS
    for j in range(rank):
        own, needed = 0.0, 0.0
        for k in range(rank + 1):
            i, entry, doubt = pivots[k] if k < rank else size, 0.0, 0.0
            for m in range(rank):
                entry += mixing[j, m] * columns[m, i]
                doubt += abs(mixing[j, m]) * (errors[m, i] + rank * EPS * abs(columns[m, i]))
            if k == j:
                own = abs(entry) - up * doubt
            elif k == rank:
                needed = abs(entry) + doubt
            else:
                others[j] += abs(entry) + doubt
        if not own > 2.0 * others[j]:
            return False
        others[j], moves[lines[pivots[j]]] = up * others[j] / own, up * needed / own
        worst, largest = max(worst, others[j]), max(largest, up * needed / own)
    for j in range(rank):
        moves[lines[pivots[j]]] += up * others[j] * largest / (1.0 - worst)
    return True
