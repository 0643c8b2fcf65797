"""Depth-first search over the cones of `cone_bounds`.

The first levels give each hinge a sign and an orthant. Half of the orthants suffice, because
max(0, u) = u + max(0, -u) and the affine part is free. Below them, a cone is cut in two at a point
on an edge between two generators. Wherever that point is, the parts cover the cone. It is taken on
an undecided row's hyperplane, so that finitely many cuts decide every row.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import L2
from hybridopt.search.cones.absolute import absolute_bound
from hybridopt.search.cones.bounds import (
    HingeRows,
    cost_on,
    lean_of,
    retire_decided,
    sides_of,
    squared_bound,
)
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import REPORTED, Scratch
from hybridopt.search.engine.stack import Stack, add_child, next_child

# A node's cut, in `marks`: the hinge, the edge's ends, and the row. STALL says to stay with it.
_HINGE, _FIRST, _SECOND, _ROW = st.UNIT, st.AXIS, st.AMBIGUOUS, st.LEVEL

# This many undecided rows show well enough where to cut.
_SAMPLE = 31


@entry
def search_cones(
    rows: HingeRows,
    ids: Ints,
    stack: Stack,
    scratch: Scratch,
    cutoff: float,
    work: int,
    nodes: int,
) -> int:
    """Search until there is news or the work is done. `scratch.found` gets a fit's signs."""
    cursor, marks, costs, _, cells, sums = stack
    hinges, p = cells.shape[1], rows.table.shape[1] - 3
    z = np.empty((hinges + 1) * p)
    cursor[st.NODES] = cursor[st.WORK] = 0
    while cursor[st.WORK] < work and cursor[st.NODES] < nodes:
        option = next_child(stack, cutoff)
        if option < 0:
            return -option
        depth = cursor[st.DEPTH] + 1
        node, cones, factor = marks[depth], cells[depth], sums[depth, 0]
        if depth <= hinges:
            _open_orthant(cones[depth - 1], p, option)
        else:
            _take_part(rows, cones, node, option)
        if depth < hinges:  # hinges can be renumbered, so their options may be sorted
            node[st.TAKEN], node[st.CHILDREN] = option, 1 << p
            cursor[st.DEPTH], cursor[st.WORK] = depth, cursor[st.WORK] + 100
            continue

        before = node[st.ACTIVE]
        active = node[st.ACTIVE] = retire_decided(rows, cones, ids, before, factor)
        cursor[st.WORK] += 1500 + 3 * len(z) * (len(z) * (10 + before - active) + p * before)
        if rows.loss == L2:
            bound = squared_bound(rows, cones, factor, len(ids) - active, z)
        else:
            bound = absolute_bound(rows, cones, ids, active, z)
            cursor[st.WORK] += 5 * len(z) ** 2 * len(ids)
        costs[depth, st.BOUND] = max(costs[depth, st.BOUND], bound)
        if costs[depth, st.BOUND] >= cutoff:
            continue

        for hinge in range(hinges):
            scratch.found[hinge] = cones[hinge, p * p]
        room = cutoff - (bound if rows.loss == L2 else 0.0)  # less the decided rows' cost
        is_better = cost_on(rows, cones, z, ids[:active], room, scratch.theta) < room
        if active == 0:
            scratch.report[REPORTED] = costs[depth, st.BOUND]
            return st.LEAF
        _choose_cut(rows, cones, ids[:active], node, z)
        node[st.STALL] = active == before or active <= 2 * p
        cursor[st.DEPTH] = depth
        if is_better and cost_on(rows, cones, z, ids, cutoff, scratch.theta) < cutoff:
            return st.FOUND
    return st.PAUSED


@kernel
def _open_orthant(cone: Floats, p: int, option: int) -> None:
    """Bit 0 of `option` is the hinge's sign, and each other bit that of a slope."""
    cone[: p * p] = 0.0
    for k in range(p):
        cone[k * p + k] = -1.0 if k == 0 or (option >> k) & 1 else 1.0
    cone[p * p] = -1.0 if option & 1 else 1.0


@kernel
def _take_part(rows: HingeRows, cones: Floats2D, node: Ints, option: int) -> None:
    """Move one end of the edge to the cut: the first for option 0, the second for option 1."""
    p, cone = rows.table.shape[1] - 3, cones[node[_HINGE]]
    first, second = node[_FIRST], node[_SECOND]
    to_first = abs(lean_of(rows, node[_ROW], cone, first))
    to_second = abs(lean_of(rows, node[_ROW], cone, second))
    cut, square = np.empty(p), 0.0
    for k in range(p):
        cut[k] = to_second * cone[first * p + k] + to_first * cone[second * p + k]
        square += cut[k] ** 2
    moved = second if option else first
    for hinge in range(len(cones) - 1, -1, -1):
        # Of hinges with equal cones, one in part 0 can be renumbered to be this one. So in
        # part 1 the later ones may follow it.
        is_twin = hinge == node[_HINGE] or (option == 1 and hinge > node[_HINGE])
        for entry_ in range(len(cone)):
            is_twin &= cones[hinge, entry_] == cone[entry_]
        if is_twin:
            for k in range(p):
                cones[hinge, moved * p + k] = cut[k] / math.sqrt(square)


@kernel
def _choose_cut(rows: HingeRows, cones: Floats2D, undecided: Ints, node: Ints, z: Floats) -> None:
    """Cut the edge that most rows cross, at the middle one."""
    p = rows.table.shape[1] - 3
    sample = np.empty(min(len(undecided), _SAMPLE), np.int64)
    for i in range(len(sample)):
        sample[i] = undecided[i * len(undecided) // len(sample)]
    # Cuts for several rows in turn could go on for ever; those for one row decide it.
    stays = node[st.STALL] != 0 and sides_of(rows, node[_ROW], cones[node[_HINGE]]) == 3
    if stays:
        sample[0] = node[_ROW]
    leans, most = np.empty((p, len(sample))), 0
    for hinge in range(len(cones)):
        if stays and hinge != node[_HINGE]:
            continue
        for generator in range(p):
            for i in range(len(sample)):
                leans[generator, i] = lean_of(rows, sample[i], cones[hinge], generator)
        for first in range(p):
            for second in range(first):
                crossings = 0
                for i in range(len(sample)):
                    crossings += leans[first, i] * leans[second, i] < 0.0
                if crossings > most and not (stays and leans[first, 0] * leans[second, 0] >= 0.0):
                    most, node[_HINGE], node[_FIRST], node[_SECOND] = (
                        crossings,
                        hinge,
                        first,
                        second,
                    )
                    if not stays:
                        node[_ROW] = sample[_middle_crossing(leans[first], leans[second])]
    cone, shares = cones[node[_HINGE]], z[(node[_HINGE] + 1) * p :]
    side = 0.0  # positive if the node's own fit lies towards the first end
    for end, sign in ((node[_FIRST], 1.0), (node[_SECOND], -1.0)):
        side += sign * shares[end] * abs(lean_of(rows, node[_ROW], cone, end))
    node[st.KIND] = st.HALVES
    add_child(node, 0, False)
    add_child(node, 1, side > 0.0)


@kernel
def _middle_crossing(first: Floats, second: Floats) -> int:
    places, order, count = np.empty(len(first)), np.empty(len(first), np.int64), 0
    for i in range(len(first)):
        if first[i] * second[i] < 0.0:
            places[i], at = first[i] / (first[i] - second[i]), count
            while at > 0 and places[order[at - 1]] > places[i]:
                order[at], at = order[at - 1], at - 1
            order[at], count = i, count + 1
    return int(order[count // 2])
