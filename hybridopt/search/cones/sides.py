"""Which rows a node decides. A row whose side is not proved stays undecided."""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.vectors import add_scaled, dot
from hybridopt.search.cones.balance import balance
from hybridopt.search.cones.regressions import fit_squares
from hybridopt.search.cones.rows import LABELLED, SIZE, HingeRows, label_of, lean_error, lean_of


@kernel
def retire_decided(rows: HingeRows, cones: Floats2D, ids: Ints, masks: Ints, active: int) -> int:
    """Move the decided rows behind the first `active` ids, and return how many are left.

    Bit h of a decided row's mask says that hinge h is on. An undecided row's mask is the number of
    a hinge that leaves it so.
    """
    p, at = rows.plain.shape[1], 0
    seen = np.zeros((len(cones), 3 * p, p))
    while at < active:
        row, mask, side = ids[at], 0, 0.0
        for hinge in range(len(cones)):
            side = plain_side(rows, row, cones[hinge])
            if side == 0.0 and p > 2 and cones[hinge, p * p + LABELLED] > 0.0:
                side = _implied_side(rows, row, cones[hinge], seen[hinge])
            if side == 0.0:
                mask = hinge
                break
            mask |= (side > 0.0) << hinge
        masks[row] = mask
        if side == 0.0:
            at += 1
        else:
            active -= 1
            ids[at], ids[active] = ids[active], row
    return active


@inlined
def plain_side(rows: HingeRows, row: int, cone: Floats) -> float:
    """The sign that all generators give the row beyond their error, or else its label's, or 0."""
    p, lowest, highest = rows.plain.shape[1], np.inf, -np.inf
    for generator in range(p):
        lean = lean_of(rows, row, cone, generator)
        lowest, highest = min(lowest, lean), max(highest, lean)
    error = lean_error(rows, row, cone)
    if lowest > error or highest < -error:
        return 1.0 if lowest > error else -1.0
    for at in range(int(cone[p * p + LABELLED])):
        other, sign = label_of(cone, p, at)
        is_same = True
        for k in range(p):
            is_same &= rows.plain[other, k] == rows.plain[row, k]
        if is_same:
            return sign
    return 0.0


@kernel
def _implied_side(rows: HingeRows, row: int, cone: Floats, seen: Floats2D) -> float:
    """A row has a sign if, with that sign, it is a sum of things that are not negative.

    Those are positive multiples of the labelled rows, with their signs, and of the shares. A
    regression looks for the sum. If there is none, its residuals give a fit of the node with the
    other sign. The last such fits are kept in `seen`, where they spare most rows the regression.
    """
    p, table = rows.plain.shape[1], rows.table
    lowest = highest = 0.0
    for fit in seen:
        lean = 0.0
        for k in range(p):
            lean += fit[k] * table[row, k]
        lowest, highest = min(lowest, lean), max(highest, lean)
    clear = 1e-9 * table[row, p + SIZE]
    if lowest < -clear and highest > clear:
        return 0.0
    count = int(cone[p * p + LABELLED]) + p
    leans, walls = np.zeros((count + 1, p)), np.zeros((count, count))
    factors, dual = np.empty(count), np.zeros(p + count)
    for at in range(count):
        walls[at, at] = 1.0
        if at >= count - p:
            leans[at, at - count + p] = 1.0
            continue
        other, sign = label_of(cone, p, at)
        for generator in range(p):
            leans[at, generator] = sign * lean_of(rows, other, cone, generator)
    for side in (1.0, -1.0):
        if (lowest if side > 0.0 else -highest) < -clear:
            continue
        for generator in range(p):
            leans[count, generator] = side * lean_of(rows, row, cone, generator)
        factors[:] = 0.0
        fit_squares(leans, walls, count, 0.0, factors, dual)
        square = dot(dual[:p], dual)
        if square > 1e-12 * dot(leans[count], leans[count]):
            for at in range(len(seen) - 1, 0, -1):
                seen[at] = seen[at - 1]
            seen[0] = 0.0
            for generator in range(p):
                add_scaled(seen[0], -dual[generator] / math.sqrt(square), cone[generator * p :])
        elif _is_sum(rows, row, side, cone, leans, factors):
            return side
    return 0.0


@kernel
def _is_sum(
    rows: HingeRows, row: int, side: float, cone: Floats, leans: Floats2D, factors: Floats
) -> bool:
    """Labelled rows alone may add up to the row by a tie. With shares, no tie is accepted."""
    count, p, scale = len(factors), leans.shape[1], dot(leans[-1], leans[-1])
    terms, size, is_of_rows = np.empty(count + 1, np.int64), 0, True
    for at in range(count + 1):
        if at == count or factors[at] ** 2 * dot(leans[at], leans[at]) > 1e-16 * scale:
            terms[size], size = at, size + 1
            is_of_rows &= not count - p <= at < count
    columns, errors, u = np.empty((p, size)), np.zeros((p, size)), np.empty(size)
    for i, at in enumerate(terms[:size]):
        other, sign = label_of(cone, p, at) if at < count - p else (row, side)
        u[i] = factors[at] if at < count else -1.0
        for k in range(p):
            columns[k, i] = sign * rows.plain[other, k] if is_of_rows else leans[at, k]
            if not count - p <= at < count:
                errors[k, i] = rows.noise[other, k] if is_of_rows else lean_error(rows, other, cone)
    moves = np.empty(size)
    is_balanced = balance(columns, errors, u, np.ones(size), is_of_rows, moves)
    for i in range(size):
        is_balanced &= moves[i] < abs(u[i])
    return is_balanced
