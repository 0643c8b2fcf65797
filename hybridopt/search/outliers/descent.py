"""Depth-first search over the runs on a ring. The root's children are the starts."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, hot_loop, inlined, kernel
from hybridopt.kernels.data import Data
from hybridopt.kernels.least_squares import least_squares
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.stack import Stack
from hybridopt.search.outliers.children import find_children
from hybridopt.search.outliers.factor import COUNT, TARGET, TRACE, add_row
from hybridopt.search.outliers.ring import LENGTH, SHARES, START, Ring, next_row, rows_in_view


@entry
@hot_loop
def search_runs(
    data: Data,
    ring: Ring,
    stack: Stack,
    is_inlier: Ints,
    work: Floats2D,
    cutoff: float,
    most: int,
    nodes: int,
) -> int:
    """A LEAF is a run all round the ring, which `is_inlier` labels from its start on."""
    cursor, marks, size = stack.cursor, stack.marks, ring.rows.shape[1]
    cursor[st.WORK] = cursor[st.NODES] = 0
    while cursor[st.WORK] < most and cursor[st.NODES] < nodes:
        at = cursor[st.DEPTH]
        while at >= 0 and marks[at, st.TAKEN] >= marks[at, st.CHILDREN]:
            at -= 1
        cursor[st.DEPTH] = at
        if at < 0:
            return st.FINISHED
        if at + 1 == len(marks):
            return st.FULL
        option, depth = _take_child(stack, at)
        node, costs, factor = marks[depth], stack.costs[depth], stack.sums[depth]
        if at == 0:
            node[START], node[LENGTH] = option, 0
        else:
            _extend(ring, option, node, costs, factor, is_inlier, work[0])
        cursor[st.NODES] += 1
        if node[LENGTH] == len(is_inlier):
            return st.LEAF
        room = cutoff * costs[SHARES] - costs[st.SPENT]
        if room < 0.0:  # the cutoff has fallen since the node was found
            continue
        steps = find_children(ring, node, factor, room, cutoff, work)
        if steps == 0 and factor[-1, COUNT] >= size - 1:
            # The inliers may be dependent, so that only the rule for ties can tell their cost.
            steps = 30 + 2 * node[LENGTH]
            if _refitted(data, ring, node, is_inlier, work[0][: size - 1]) > room:
                node[st.CHILDREN] = 0
        cursor[st.WORK] += (2 + steps) * (20 + size * size // 4)
    return st.PAUSED


@kernel
def _refitted(data: Data, ring: Ring, node: Ints, is_inlier: Ints, theta: Floats) -> float:
    ids, count = np.empty(node[LENGTH], np.int64), 0
    for i in range(node[LENGTH]):
        ids[count] = ring.ids[(node[START] + i) % len(is_inlier)]
        count += is_inlier[i]
    return least_squares(data, ids[:count], theta)


@inlined
def _take_child(stack: Stack, at: int) -> tuple[int, int]:
    """Return its option and depth. A last child takes its parent's place, to keep paths short."""
    marks, taken = stack.marks, stack.marks[at, st.TAKEN]
    option = taken if at == 0 else marks[at, st.OPTIONS + taken]
    marks[at, st.TAKEN] += 1
    if at == 0 or taken + 1 < marks[at, st.CHILDREN]:
        marks[at + 1, START], marks[at + 1, LENGTH] = marks[at, START], marks[at, LENGTH]
        stack.costs[at + 1], stack.sums[at + 1] = stack.costs[at], stack.sums[at]
        at += 1
    stack.cursor[st.DEPTH], marks[at, st.TAKEN], marks[at, st.CHILDREN] = at, 0, 0
    return int(option), at


@inlined
def _extend(
    ring: Ring,
    outliers: int,
    node: Ints,
    costs: Floats,
    factor: Floats2D,
    is_inlier: Ints,
    scratch: Floats,
) -> None:
    first = next_row(ring, node)
    for j in range(min(outliers + 1, rows_in_view(ring, node))):
        at = first + j
        is_inlier[node[LENGTH]] = j == outliers
        node[LENGTH] += 1
        costs[SHARES] += ring.shares[at]
        if j < outliers:
            costs[st.SPENT] += ring.prices[at]
        else:
            add_row(factor, ring.rows[at], scratch)
            factor[-1, COUNT] += 1.0
            factor[-1, TRACE] += ring.squares[at]
            factor[-1, TARGET] += ring.rows[at, -1] ** 2
