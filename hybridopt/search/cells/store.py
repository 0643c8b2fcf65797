"""A store of cells, each with a short integer for every row and one penalty.

They are such that, if a mode of a global minimiser lies in the cell, then

    the mode's cost  >=  the sum of the integers of the mode's rows  -  the penalty.

None of this depends on the other modes, so it is computed once for all the nodes that share a cell.
Below, z is a row with its weight, v is the cell's centre, and w is the mode. Let a = z . v and
e = a - z . w. The residual is z . w / w[-1], and |e| is at most the row's swing.

Worst case: each row pays its least loss over the cell. This loses in proportion to the swing.

Squared loss: the mode is the least-squares fit of its rows, or it would not minimise. So the sum of
(z . w) z over them is S w[-1] in the last coordinate, with S their cost, and 0 in the others. Then
the sum of a^2 - e^2 is S (2 v[-1] - w[-1]) w[-1], at most S v[-1]^2. A row that is far from v pays
its own largest e^2, since it will probably have another mode. The others share a penalty, the
largest sum of their e^2. This loses in proportion to the square of the swing.

Absolute loss: at a minimiser there are u in [-1, 1], each the sign of its row's residual unless
that is 0, such that the sum of u z is S in the last coordinate and 0 in the others. So the sum of
u a is S v[-1]. A row whose sign is fixed in the cell gives |a|, and any other at least -|a|.

Single precision is enough, because every |a| is lowered by the row's blur, and every swing raised
by it. `rows.py` says what that covers.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Ints2D, Shorts, Shorts2D, Singles2D
from hybridopt.kernels.compiler import fused_loop, hot_loop, kernel, summing_loop
from hybridopt.kernels.data import L2
from hybridopt.kernels.intrinsics import LANES, LARGEST_SHORT, short
from hybridopt.search.cells.bounds import scale_range
from hybridopt.search.cells.rows import BLUR, SHARE, SINGLE_EPS, ShortRows
from hybridopt.search.engine.cells import dependent_on, halve, middle, side

# Positions in `Store.facts`. The upper half follows the lower one. NEED estimates how much of the
# bound the cell's width costs. POSSIBLE counts the rows that a cell at infinity can have.
LOWER_HALF, AXIS, PENALTY, NEED, POSSIBLE = range(5)
UNSPLIT, TOO_SMALL = 0, -1
# The first places in the store hold no cell: one is never any row's least, and one is scratch.
NO_CELL, SPARE, FIRST_FACE = range(3)
# Rows of `Store.lanes`.
SIZE, SWING, IS_NEAR = range(3)

SHORTEST_SIDE = 2.0**-16
# A cell that touches infinity may be stuck on a tie, which only the full bounds can resolve.
_SHORTEST_SIDE_AT_INFINITY = 2.0**-11
_LARGEST_SCALE = 1e30  # single precision holds it, and a smaller scale only lowers the bound


class Store(NamedTuple):
    losses: Shorts2D  # (cell, row)
    facts: Floats2D  # (cell, field)
    cells: Floats2D
    used: Ints  # one entry: how many places are taken
    cost: Floats  # one entry: the cost that `ShortRows.units` stands for
    lanes: Singles2D
    path: Ints2D  # scratch for the search


def new_store(rows: ShortRows, modes: int, size_in_bytes: int) -> Store:
    """Memory is only taken as it is used."""
    size, padded = len(rows.spread), rows.table.shape[1]
    levels = modes * size * (2 - round(math.log2(SHORTEST_SIDE)))
    places = max(size_in_bytes // (2 * padded + 16 * size + 40), 4 * levels + size)
    # A vector that starts at a multiple of its size lies in one line of the cache.
    losses = np.empty(places * padded + LANES, np.uint16)
    losses = losses[-losses.ctypes.data % (2 * LANES) // 2 :][: places * padded]
    return Store(
        losses=losses.reshape(places, padded),
        facts=np.empty((places, 5)),
        cells=np.empty((places, 2 * size)),
        used=np.array([places]),
        cost=np.zeros(1),
        lanes=np.empty((3, padded), np.float32),
        path=np.empty((levels, 6 + 2 * modes), np.int64),
    )


@kernel
def clear(rows: ShortRows, store: Store, cost: float) -> None:
    size = len(rows.spread)
    store.losses[NO_CELL], store.used[0], store.cost[0] = LARGEST_SHORT, FIRST_FACE + size, cost
    for face in range(size):
        cell = store.cells[FIRST_FACE + face]
        for j in range(size):
            cell[j], cell[size + j] = -rows.extent[j], rows.extent[j]
        cell[face] = cell[size + face] = 1.0
        store.facts[FIRST_FACE + face, POSSIBLE] = 0
        _evaluate(rows, store, FIRST_FACE + face)


@kernel
def add_halves(rows: ShortRows, store: Store, whole: int) -> int:
    lower = store.used[0]
    store.used[0], store.facts[whole, LOWER_HALF] = lower + 2, lower
    for half in range(2):
        store.cells[lower + half], store.facts[lower + half] = (
            store.cells[whole],
            store.facts[whole],
        )
        halve(store.cells[lower + half], int(store.facts[whole, AXIS]), half == 1)
        _evaluate(rows, store, lower + half)
    return int(lower)


@kernel
def _evaluate(rows: ShortRows, store: Store, at: int) -> None:
    cell, facts, out, lanes = store.cells[at], store.facts[at], store.losses[at], store.lanes
    size, axis, width = len(rows.spread), 0, 0.0
    for j in range(size):
        width += rows.spread[j] * (0.5 * side(cell, j)) ** 2
        if side(cell, j) * rows.pull[j] > side(cell, axis) * rows.pull[axis]:
            axis = j
    smallest, largest = scale_range(cell)
    is_wide = width > (16.0 * rows.noise) ** 2
    is_wide &= side(cell, axis) > (SHORTEST_SIDE if smallest > 0.0 else _SHORTEST_SIDE_AT_INFINITY)
    facts[AXIS], facts[LOWER_HALF] = axis, UNSPLIT if is_wide else TOO_SMALL

    _measure(rows, cell, lanes)
    centre, unit = 0.5 * (smallest + largest), store.cost[0] / rows.units
    at_centre = min(1.0 / (centre**rows.data.loss * unit), _LARGEST_SCALE)
    at_worst = min(1.0 / (largest**rows.data.loss * unit), _LARGEST_SCALE)
    # Which rule a cell gets is a matter of speed alone.
    if rows.data.loss == L2 and width * at_centre < (4.0 if centre == 1.0 else 1.0) * rows.units:
        _stationary_squares(rows.table, lanes, np.float32(at_centre), out)
        facts[PENALTY] = at_centre * _largest_squares(rows, cell, lanes)
        facts[NEED] = 1.3 * facts[PENALTY]
        return
    whole, lost = _worst_case(rows.table, lanes, rows.data.loss, at_centre, at_worst, out)
    # The loss levels off in a large cell, whose need for halving does not.
    facts[PENALTY], facts[NEED] = 0.0, -0.75 * whole * math.log(1.0 - 0.999 * lost / whole)
    if smallest == 0.0:
        # A row is impossible if it alone would cost as much as the cutoff.
        limit = np.float32((1.01 * rows.units / at_worst) ** (1.0 / rows.data.loss))
        before, facts[POSSIBLE] = facts[POSSIBLE], _count_possible(rows.table, lanes, limit)
        is_stuck = facts[POSSIBLE] == before and before < len(out)
        if is_stuck and _is_redundant(rows, cell, lanes, limit):
            facts[PENALTY] = -np.inf
    if rows.data.loss != L2 and smallest > 0.0:
        penalty = at_centre * _sizes_of_either_sign(rows.table, lanes)
        if 2.0 * penalty < lost:
            _stationary_sizes(rows.table, lanes, np.float32(at_centre), out)
            facts[PENALTY], facts[NEED] = penalty, 2.0 * penalty


@fused_loop
def _measure(rows: ShortRows, cell: Floats, lanes: Singles2D) -> None:
    """A lower bound on each |a|, and an upper bound on each |e|."""
    mid, swing, blur, size = lanes[SIZE], lanes[SWING], rows.table[BLUR], len(rows.spread)
    for i in range(len(mid)):
        mid[i], swing[i] = 0, blur[i]
    for j in range(0, size, 2):  # two columns a pass, a missing one with factor 0
        m = min(j + 1, size - 1)
        x0, c0, r0 = rows.table[j], np.float32(middle(cell, j)), np.float32(side(cell, j) / 2)
        x1, c1 = rows.table[m], np.float32(middle(cell, m) * (m > j))
        r1 = np.float32(side(cell, m) / 2 * (m > j))
        for i in range(len(mid)):
            first, second = x0[i], x1[i]
            mid[i] = mid[i] + c0 * first + c1 * second
            swing[i] = swing[i] + r0 * abs(first) + r1 * abs(second)
    for i in range(len(mid)):
        mid[i] = max(abs(mid[i]) - blur[i], 0)


@summing_loop
def _worst_case(
    table: Singles2D, lanes: Singles2D, loss: int, at_centre: float, at_worst: float, out: Shorts
) -> tuple[float, float]:
    """Returns what the rows might pay at the centre, beside other modes, and what is lost of it."""
    sizes, swing, blur, share = lanes[SIZE], lanes[SWING], table[BLUR], table[SHARE]
    central_scale, worst_scale = np.float32(at_centre), np.float32(at_worst)
    whole, lost = np.float32(1.0), np.float32(0.0)
    for i in range(len(out)):
        size, least = sizes[i], max(sizes[i] - (swing[i] - blur[i]), 0)
        size, least = (size * size, least * least) if loss == L2 else (size, least)
        out[i] = short(least * worst_scale)
        central = min(size * central_scale, share[i])
        whole, lost = whole + central, lost + (central - min(least * worst_scale, share[i]))
    return float(whole), float(lost)


@hot_loop
def _stationary_squares(table: Singles2D, lanes: Singles2D, scale: np.float32, out: Shorts) -> None:
    sizes, swing, is_near, share = lanes[SIZE], lanes[SWING], lanes[IS_NEAR], table[SHARE]
    for i in range(len(out)):
        alone = (sizes[i] - swing[i]) * (sizes[i] + swing[i]) * scale
        is_far = alone > np.float32(0.8) * share[i]
        out[i], is_near[i] = short(alone if is_far else sizes[i] * sizes[i] * scale), not is_far


@summing_loop
def _largest_squares(rows: ShortRows, cell: Floats, lanes: Singles2D) -> float:
    """At least the sum of e^2 over the near rows, from the sizes of their Gram matrix's entries."""
    is_near, weighted, table = lanes[IS_NEAR], lanes[SIZE], rows.table
    total = roots = 0.0
    for j in range(len(rows.spread)):
        if side(cell, j) > 0.0:
            column, square = table[j], np.float32(0.0)
            for i in range(len(is_near)):
                weighted[i] = is_near[i] * column[i]
                square += weighted[i] * column[i]
            total += side(cell, j) ** 2 * float(square)
            roots += side(cell, j) * math.sqrt(square)
            for m in range(0, j, 2):  # two entries a pass
                first, second = table[m], table[m + 1]
                one = two = np.float32(0.0)
                for i in range(len(is_near)):
                    one, two = one + weighted[i] * first[i], two + weighted[i] * second[i]
                both = side(cell, m) * abs(one) + side(cell, m + 1) * abs(two) * (m + 1 < j)
                total += 2.0 * side(cell, j) * float(both)
    # By Cauchy-Schwarz, the sizes of all the products add up to at most roots^2.
    total += (len(is_near) + 4) * SINGLE_EPS * roots**2
    return (0.5 * math.sqrt(total) + rows.noise) ** 2


@summing_loop
def _sizes_of_either_sign(table: Singles2D, lanes: Singles2D) -> float:
    sizes, swing, blur, total = lanes[SIZE], lanes[SWING], table[BLUR], np.float32(0.0)
    for i in range(len(sizes)):
        total += sizes[i] + 2 * blur[i] if sizes[i] <= swing[i] else 0
    return float(total) * (1.0 + (len(sizes) + 4) * SINGLE_EPS)


@hot_loop
def _stationary_sizes(table: Singles2D, lanes: Singles2D, scale: np.float32, out: Shorts) -> None:
    sizes, swing = lanes[SIZE], lanes[SWING]
    for i in range(len(out)):
        out[i] = short(sizes[i] * scale if sizes[i] > swing[i] else 0)


@hot_loop
def _count_possible(table: Singles2D, lanes: Singles2D, limit: np.float32) -> int:
    sizes, swing, blur, count = lanes[SIZE], lanes[SWING], table[BLUR], 0
    for i in range(len(sizes)):
        count += not sizes[i] - (swing[i] - blur[i]) > limit
    return count


@kernel
def _is_redundant(rows: ShortRows, cell: Floats, lanes: Singles2D, limit: np.float32) -> bool:
    """Whether the search can do without a cell whose possible rows all lie on a hyperplane.

    If a column is a combination of earlier ones on a mode's rows, its coefficient can be made 0 at
    no cost. So some minimiser has all such coefficients at 0, and the search looks for that one.
    """
    data, blur, size = rows.data, rows.table[BLUR], len(rows.spread)
    possible, count = np.empty(len(data.y), np.int64), 0
    for i in range(len(data.y)):
        possible[count] = i
        count += not lanes[SIZE, i] - (lanes[SWING, i] - blur[i]) > limit
    dependent, is_redundant = dependent_on(data.A, data.offset, data.noise, possible[:count]), False
    for j in range(size - 1):
        is_redundant |= (dependent >> j) & 1 == 1 and cell[j] * cell[size + j] > 0.0
    return is_redundant
