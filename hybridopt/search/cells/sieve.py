"""A quick search below a node, which reads only the store of cells.

Each row of a minimiser has one of its modes, so the sum over the rows of the least of their cells'
integers, less the cells' penalties, is at most the optimum. A node where that reaches the cutoff
holds no minimiser that costs less. It may hold other such fits, but a minimiser lies elsewhere.
A lane that overflows stays at its largest value, which only lowers the sum.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Ints, Shorts, Shorts2D
from hybridopt.kernels.compiler import hot_loop, inlined, kernel
from hybridopt.kernels.data import L2
from hybridopt.kernels.intrinsics import LANES, add_lanes, lanes_at, least_lanes, sum_lanes
from hybridopt.search.cells import store as sto
from hybridopt.search.cells.branching import halve_group
from hybridopt.search.cells.flips import halvings_for
from hybridopt.search.cells.rows import ShortRows
from hybridopt.search.cells.store import Store
from hybridopt.search.cells.unrounded import unrounded_bound
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cells import FACE, middle, side
from hybridopt.search.engine.stack import Stack, add_child, next_child

# Positions in a level of `Store.path`: its cells' largest need, how it branches, and how many of
# its children are waiting. Its cells follow, and then those children, the next one last.
NEED, UNIT, GROUP, WAITING, CELLS = range(5)

# The full bounds take over once no cell costs the bound more than this many units a row.
# Rounding down costs half a unit.
_FINE_ENOUGH = 0.6
# On the way to such a node, they are also used whenever the need has shrunk by this factor. Rows
# that they decide there are not read again in any node below.
_STRIDE = 3


@inlined
def _two_sums(
    one: Shorts, two: Shorts, has_two: bool, low: Shorts, high: Shorts
) -> tuple[int, int]:
    """The sums of the rows' least integers, with `low` and with `high` beside the other cells."""
    others = least_lanes(lanes_at(one, 0), lanes_at(two, 0))
    lows, highs = least_lanes(others, lanes_at(low, 0)), least_lanes(others, lanes_at(high, 0))
    for at in range(LANES, len(one), LANES):
        others = lanes_at(one, at)
        if has_two:
            others = least_lanes(others, lanes_at(two, at))
        lows = add_lanes(lows, least_lanes(others, lanes_at(low, at)))
        highs = add_lanes(highs, least_lanes(others, lanes_at(high, at)))
    return sum_lanes(lows), sum_lanes(highs)


@hot_loop
def _merge(losses: Shorts2D, first: int, second: int) -> int:
    one, two, out = losses[first], losses[second], losses[sto.SPARE]
    for i in range(len(out)):
        out[i] = min(one[i], two[i])
    return sto.SPARE


@inlined
def _keep_children(store: Store, level: Ints, modes: int, goal: float) -> None:
    """List the children that do not reach `goal`. Child c has c of the group in the upper half."""
    losses, facts, unit, group = store.losses, store.facts, level[UNIT], level[GROUP]
    one = two = sto.NO_CELL
    for k in range(modes):
        if not unit <= k < unit + group:
            cell = np.uint64(level[CELLS + k])
            goal += facts[cell, sto.PENALTY]
            two = one if two == sto.NO_CELL else _merge(losses, two, one)
            one = int(cell)
    low = np.uint64(int(facts[np.uint64(level[CELLS + unit]), sto.LOWER_HALF]))
    sums = _two_sums(losses[one], losses[two], two != sto.NO_CELL, losses[low], losses[low + 1])
    penalties, children = (
        (facts[low, sto.PENALTY], facts[low + 1, sto.PENALTY]),
        level[CELLS + modes :],
    )
    lower, upper, count = sums[0] - group * penalties[0], sums[1] - group * penalties[1], 0
    # Written so that a NaN keeps a child. The one with the lower bound is searched first.
    children[0] = group if lower < upper else 0
    count += not (upper if lower < upper else lower) >= goal
    children[count] = 0 if lower < upper else group
    count += not (lower if lower < upper else upper) >= goal
    if group > 1:
        both = losses[_merge(losses, two, one)]
        mixed = _two_sums(both, losses[low], True, losses[low + 1], both)[0]
        for child in range(1, group):
            children[count] = child
            count += not mixed - (group - child) * penalties[0] - child * penalties[1] >= goal
    level[WAITING] = count


@hot_loop
def _descend(
    rows: ShortRows,
    store: Store,
    modes: int,
    goal: float,
    limits: tuple[int, int, int],
    cursor: Ints,
) -> int:
    """Search below the path's first level. Returns the level of the node where it stops, or -1."""
    path, facts, (levels, work, nodes), at = store.path, store.facts, limits, 0
    fine = _FINE_ENOUGH * len(rows.data.y)
    coarse, storing = 0.0, rows.table.shape[0] * rows.table.shape[1] // 4
    if rows.data.loss != L2:  # it goes on unrounded, until the blur would cost more
        blur = rows.noise * math.sqrt(store.losses.shape[1]) * rows.units / store.cost[0]
        coarse, fine = 4.0 * fine, max(16.0 * blur, 1.0)
        storing += (store.losses.shape[1] << halvings_for(rows)) // 8
    cost, spent, count = 20 + modes * store.losses.shape[1] // 32, cursor[st.WORK], cursor[st.NODES]
    while True:
        level, unit, group = path[np.uint64(at)], 0, 1
        cell = np.uint64(level[CELLS])
        for k in range(1, modes):
            other = np.uint64(level[CELLS + k])
            group += other == cell  # equal cells are neighbours
            if facts[other, sto.NEED] > facts[cell, sto.NEED]:
                unit, group, cell = k, 1, other
        if not facts[cell, sto.NEED] > fine or facts[cell, sto.LOWER_HALF] == sto.TOO_SMALL:
            level[NEED] = 0
            break
        level[NEED] = int(min(facts[cell, sto.NEED], rows.units))
        if at > 0 and (at == levels or spent >= work or count >= nodes):
            break
        if facts[cell, sto.LOWER_HALF] == sto.UNSPLIT:
            if store.used[0] + 2 > len(facts):
                break
            sto.add_halves(rows, store, int(cell))
            spent += storing
        level[UNIT], level[GROUP] = unit, group
        _keep_children(store, level, modes, goal)
        if facts[cell, sto.NEED] < coarse and level[WAITING] > 0:
            spent += 10 * cost
            if unrounded_bound(rows, store, level[CELLS : CELLS + modes]) >= goal:
                level[WAITING] = 0
        spent, count = spent + cost, count + group + 1
        while at >= 0 and path[np.uint64(at), WAITING] == 0:
            at -= 1
        if at < 0:
            break
        level, below, at = path[np.uint64(at)], path[np.uint64(at + 1)], at + 1
        level[WAITING] -= 1
        child, unit, group = level[CELLS + modes + level[WAITING]], level[UNIT], level[GROUP]
        low = int(facts[np.uint64(level[CELLS + unit]), sto.LOWER_HALF])
        for k in range(modes):
            half = low + (k >= unit + group - child)
            below[CELLS + k] = half if unit <= k < unit + group else level[CELLS + k]
    cursor[st.WORK], cursor[st.NODES] = spent, min(count, nodes)
    return at


@kernel
def _find(rows: ShortRows, store: Store, face: int, cell: Floats) -> int:
    """The place of a cell that the sieve has made, and may have to make again.

    It is -1 if the cell comes from a machine whose rounding halved one of its ancestors otherwise.
    """
    at = sto.FIRST_FACE + face
    axis = int(store.facts[at, sto.AXIS])
    while side(store.cells[at], axis) > side(cell, axis):
        low = int(store.facts[at, sto.LOWER_HALF])
        low = sto.add_halves(rows, store, at) if low == sto.UNSPLIT else low
        at = low + (middle(cell, axis) > middle(store.cells[at], axis))
        axis = int(store.facts[at, sto.AXIS])
    for j in range(len(cell)):
        if store.cells[at, j] != cell[j]:
            return -1
    return at


@kernel
def sift(
    rows: ShortRows,
    store: Store,
    stack: Stack,
    cutoff: float,
    to_beat: float,
    work: int,
    nodes: int,
) -> bool:
    """Search below the child that `next_child` has just made. True if it needs the full bounds.

    It then has its children, unless the sieve is of no more use. Otherwise, what is left of it is
    on the stack, as the path to the node where the sieve stopped.
    """
    cursor, depth, modes = stack.cursor, stack.cursor[st.DEPTH] + 1, stack.cells.shape[1]
    cost, path = min(to_beat, rows.cost_at_origin), store.path
    # Finding a cell takes two places a level, and the search must be able to go on from there.
    if cost < 0.8 * store.cost[0] or store.used[0] + 2 * len(path) + 2 > len(store.facts):
        sto.clear(rows, store, cost)
    for k in range(modes):
        path[0, CELLS + k] = _find(rows, store, stack.units[depth, k, FACE], stack.cells[depth, k])
        if path[0, CELLS + k] < 0:
            stack.marks[depth, st.NEED] = 0
            return True
    goal = cutoff / store.cost[0] * rows.units + 1.0  # the 1 covers the rounding of these sums
    levels = min(len(path) - 1, len(stack.marks) - depth)
    last = _descend(rows, store, modes, goal, (levels, work, nodes), cursor)
    if last >= 0 and path[last, NEED] == 0:
        last = 0
        while _STRIDE * path[last, NEED] > stack.marks[depth, st.NEED]:
            last += 1
    if last == 0:
        stack.marks[depth, st.NEED] = path[0, NEED]
        if path[0, NEED] > 0:
            _branch(store, path[0], modes, stack.marks[depth])
    counted = cursor[st.NODES]
    for at in range(last):
        node, cursor[st.DEPTH] = stack.marks[depth + at], depth + at
        _branch(store, path[at], modes, node)
        if at + 1 < last:
            halve_group(node, next_child(stack, cutoff), stack.cells[depth + at + 1])
    cursor[st.NODES], cursor[st.WORK] = counted, cursor[st.WORK] + 200 + 100 * last
    return last == 0


@kernel
def _branch(store: Store, level: Ints, modes: int, node: Ints) -> None:
    """Give a node the child that the path goes through, and those that wait."""
    node[st.KIND], node[st.UNIT], node[st.GROUP] = st.HALVES, level[UNIT], level[GROUP]
    node[st.AXIS] = int(store.facts[level[CELLS + level[UNIT]], sto.AXIS])
    for child in range(level[WAITING], -1, -1):
        add_child(node, level[CELLS + modes + child], False)
