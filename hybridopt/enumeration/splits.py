"""Turning flags into sets of rows, packed 64 to a word, and skipping flags that cannot win."""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Words, Words2D
from hybridopt.enumeration.flags import COMPLETE, DONE, Flags, advance
from hybridopt.kernels.compiler import entry, hot_loop
from hybridopt.kernels.moments import cost_at_least
from hybridopt.kernels.vectors import dot

# Positions in the `cursor` of `collect_splits`.
PATTERN, FOUND, STEPS, FINISHED = 0, 1, 2, 3


class Splitter(NamedTuple):
    """A row is in the set when both of its points are on the positive side."""

    first_point: Ints
    second_point: Ints
    tube: bool  # points are the edges of each row's tube, and point 0 must be positive
    ties_are_in: bool  # one set a flag: all points on the hyperplane count as positive
    moments: Floats2D  # one column a point; no rows unless the loss is squared
    totals: Floats  # the moments of all rows
    slack: Floats
    outlier_cost: Floats  # per point, if `tube`


@hot_loop
def _flag_bound(
    flags: Flags, splitter: Splitter, cutoff: float, mask: Floats, sums: Floats, factor: Floats2D
) -> float:
    """A bound on the cost of every split from this flag, from the rows off its hyperplane.

    Those rows are on the same side in all its splits, and leaving the others out lowers the cost.
    """
    level, sign, moments = flags.level, flags.sign, splitter.moments
    last = len(flags.picks) - 1
    positive = sign[0] if splitter.tube else 1
    for i in range(len(mask)):
        mask[i] = 1.0 if (level[i] == last) & (sign[i] != positive) else 0.0
    bound = dot(mask, splitter.outlier_cost) if splitter.tube else 0.0
    if bound >= cutoff or len(moments) == 0:
        return bound
    for q in range(len(moments)):
        sums[q] = dot(mask, moments[q])
    if not splitter.tube:
        bound = cost_at_least(sums, splitter.slack, factor)
        if bound >= cutoff:
            return bound
    for i in range(len(mask)):
        if level[i] != last:
            for q in range(len(moments)):
                sums[q] += moments[q, i]
    for q in range(len(moments)):
        sums[q] = splitter.totals[q] - sums[q]
    return bound + cost_at_least(sums, splitter.slack, factor)


@hot_loop
def _pack(flags: Flags, splitter: Splitter, pattern: int, positive: Ints, out: Words) -> None:
    level, sign = flags.level, flags.sign
    last = len(flags.picks) - 1
    if splitter.tube and sign[0] < 0:
        pattern |= 1 << last
    for i in range(len(level)):
        if level[i] < 0 or (splitter.ties_are_in and level[i] < last):
            positive[i] = 1
        else:
            positive[i] = ((pattern >> level[i]) & 1) ^ (sign[i] > 0)
    out[:] = 0
    first, second = splitter.first_point, splitter.second_point
    for row in range(len(first)):
        inside = positive[first[row]] & positive[second[row]]
        out[row >> 6] |= np.uint64(inside) << np.uint64(row & 63)


@entry
def collect_splits(
    flags: Flags, splitter: Splitter, cutoff: float, steps: int, cursor: Ints, out: Words2D
) -> None:
    """Write to `out` the next splits that may cost less than `cutoff`, one of each mirror pair."""
    rank, points, size = len(flags.picks), len(flags.level), len(splitter.slack)
    patterns = 1 if splitter.ties_are_in else 1 << (rank - 1)
    mask, positive = np.empty(points), np.empty(points, np.int64)
    sums, factor = np.empty(len(splitter.totals)), np.empty((size, size))
    cursor[FOUND] = cursor[STEPS] = 0
    while cursor[STEPS] < steps and cursor[FOUND] < len(out):
        cursor[STEPS] += 1
        if cursor[PATTERN] > 0:
            cursor[PATTERN] -= 1
            _pack(flags, splitter, cursor[PATTERN], positive, out[cursor[FOUND]])
            cursor[FOUND] += 1
            continue
        state = advance(flags)
        if state == DONE:
            cursor[FINISHED] = 1
            return
        # A hyperplane that holds point 0 of a tube stands for no coefficients at all.
        usable = state == COMPLETE and not (splitter.tube and flags.level[0] < rank - 1)
        if usable and _flag_bound(flags, splitter, cutoff, mask, sums, factor) < cutoff:
            cursor[PATTERN] = patterns
