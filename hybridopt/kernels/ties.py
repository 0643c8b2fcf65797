"""Which columns are dependent, by the package's rule for ties.

What elimination leaves of an entry is zero if it is within its uncertainty of zero. Carried from
step to step, as in `kernels.elimination`, that uncertainty can grow fourfold with each column. The
hinges multiply the columns, so here it is worked out directly, and does not grow.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import hot_loop, kernel
from hybridopt.kernels.data import EPS
from hybridopt.kernels.intrinsics import least
from hybridopt.kernels.vectors import add_scaled

# Calling a column independent is always safe, so above this share of the first pivot we do not ask.
_PLAINLY = 1e-4


@kernel
def find_pivots(columns: Floats2D, errors: Floats2D, pivots: Ints, mixing: Floats2D) -> int:
    """Gauss-Jordan elimination, largest entry first. A dependent column gets the pivot -1.

    Returns the rank. Row j of `mixing` gets the combination of columns that column j has become,
    which `work` keeps after its entries.
    """
    q, count = columns.shape
    work, is_open, rank, first = np.zeros((q, count + q)), np.ones(q, np.bool_), 0, 0.0
    for j in range(q):
        work[j, :count], work[j, count + j], pivots[j] = columns[j], 1.0, -1
    for _ in range(q):
        best, largest, at = 0, -1.0, 0
        for j in range(q):
            size = _largest(work[j, :count]) if is_open[j] else -1.0
            if size > largest:
                best, largest = j, size
        is_open[best], first, line = False, max(first, largest), work[best]
        if largest < _PLAINLY * first:
            _drop_ties(columns, errors, work, pivots, first, line)
            largest = _largest(line[:count])
        if not largest > 0.0:
            continue
        while abs(line[at]) != largest:
            at += 1
        for j in range(q):
            if j != best and work[j, at] != 0.0 and (is_open[j] or pivots[j] >= 0):
                add_scaled(work[j], -work[j, at] / line[at], line)
                work[j, at] = 0.0
        pivots[best], rank = at, rank + 1
    for j in range(q):
        mixing[j] = work[j, count:]
    return rank


@kernel
def _drop_ties(
    columns: Floats2D, errors: Floats2D, work: Floats2D, pivots: Ints, scale: float, line: Floats
) -> None:
    """Compute a combination of columns afresh, and zero the entries that are within their doubt.

    An entry's doubt is that of its own terms, with one rounding, and that of the pivots' terms,
    which reach it as the pivots are cleared. `scale` is the largest entry of all.
    """
    q, count = columns.shape
    values, doubts = line[:count], np.zeros(count)
    values[:] = 0.0
    for j in range(q):
        if line[count + j] != 0.0:
            add_scaled(values, line[count + j], columns[j])
            _add_sizes(doubts, abs(line[count + j]), errors[j])
            _add_sizes(doubts, EPS * abs(line[count + j]), columns[j])
    # Clearing a pivot spreads the rounding of its column, but never more than the doubt itself.
    floor, most = 0.0, _largest(doubts)
    for j, at in enumerate(pivots):
        if at >= 0:
            rounding = q * EPS * _largest(work[j, count:]) * scale / abs(work[j, at])
            floor += min(rounding, 1.0 / q) * most
            _add_sizes(doubts, doubts[at] / abs(work[j, at]), work[j])
            add_scaled(line, -values[at] / work[j, at], work[j])
    for i in range(count):
        values[i] = values[i] if abs(values[i]) > doubts[i] + floor else 0.0


@hot_loop
def _add_sizes(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * abs(source[i])


@hot_loop
def _largest(values: Floats) -> float:
    lowest = 0.0
    for value in values:
        lowest = least(lowest, -abs(value))
    return -lowest
