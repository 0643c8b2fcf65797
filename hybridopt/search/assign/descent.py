"""Depth-first search over the rows' labels, for switching and saturated problems with squared loss.

A node stands for the fits that give each retired row its label. Each root is a block of rows with
a threshold, and the search looks for fits that cost less than that on the block.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Floats3D, Ints
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import Data
from hybridopt.search.assign import factors as fa
from hybridopt.search.assign.bounds import WINDOW, Region, examine, is_inside
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import REPORTED, Scratch
from hybridopt.search.engine.row_table import RowTable, first_mode, fit_known, is_single, swap
from hybridopt.search.engine.stack import Stack, add_child, next_child

# A node returns to the caller after this many windows, so that limits stay prompt.
_MOST_WINDOWS = 512


class Blocks(NamedTuple):
    edges: Ints  # block b is the positions edges[b]..edges[b + 1] - 1, its best rows last
    thresholds: Floats
    stand_ins: Floats3D  # groups of further rows for every block; each group takes one label
    entry_error: float
    is_whole: bool  # the only block is the problem itself, and the cutoff is its threshold


@entry
def search_assignments(
    data: Data,
    blocks: Blocks,
    region: Region,
    table: RowTable,
    stack: Stack,
    scratch: Scratch,
    cutoff: float,
    work: int,
    nodes: int,
) -> int:
    """Discard nodes that reach the cutoff or their block's threshold, or lie in the region.

    A leaf of the whole problem is a LEAF. One of a block has ESCAPED the region, or if there is no
    region, it lowers the block's threshold, which so ends as a bound on the block.
    """
    cursor, is_whole = stack.cursor, blocks.is_whole
    cursor[st.WORK] = cursor[st.NODES] = 0
    while cursor[st.WORK] < work and cursor[st.NODES] < nodes:
        option = next_child(stack, cutoff if is_whole else np.inf)
        if option < 0:
            return -option
        depth = cursor[st.DEPTH] + 1
        node, costs = stack.marks[depth], stack.costs[depth]
        records, inverses = stack.sums[depth], stack.cells[depth]
        if node[st.KIND] == st.ROOTS:
            node[st.GROUP], node[st.ACTIVE] = option, blocks.edges[option + 1]
        elif node[st.LEVEL] < len(blocks.stand_ins):
            group, size = blocks.stand_ins[node[st.LEVEL]], len(data.A) + 1
            for at in range(group.shape[1]):
                fa.add_row(records[option], group, at, scratch.work[0, :size])
            node[st.LEVEL] += 1
            cursor[st.WORK] += 15 * size * size
        else:
            node[st.ACTIVE] -= 1
            table.masks[node[st.ACTIVE]] = 1 << option
            _assign(table, node[st.ACTIVE], records, costs, data.epsilon, scratch.work[0])
        limit = cutoff if is_whole else blocks.thresholds[node[st.GROUP]]
        if not _propagate(data, blocks, region, table, stack, scratch, limit):
            continue
        is_leaf = node[st.CHILDREN] == 0 and node[st.ACTIVE] == blocks.edges[node[st.GROUP]]
        if is_whole and is_leaf:
            bound = costs[st.SPENT]
            for k in range(len(records)):
                bound += fit_known(data, table.ids, table.masks, k, scratch.theta[k])
            scratch.report[REPORTED] = bound
            if bound < cutoff:
                return st.LEAF
        elif is_leaf and region.radius == 0.0:
            # A little less than the leaf's bound, so that near ties are not searched.
            blocks.thresholds[node[st.GROUP]] = 0.99 * costs[st.BOUND]
        elif is_leaf:
            for k in range(len(records)):
                for j in range(len(data.A)):
                    scratch.theta[k, j] = -inverses[k, len(data.A) * (len(data.A) + 1) + j]
            return st.ESCAPED
        else:
            cursor[st.DEPTH] = depth
    return st.PAUSED


@kernel
def _assign(
    table: RowTable, at: int, records: Floats2D, costs: Floats, epsilon: float, row: Floats
) -> None:
    label, size = first_mode(table.masks[at]), len(table.values) - 1
    if label == len(records):
        costs[st.SPENT] += table.values[size, at] * epsilon * epsilon
    else:
        fa.add_row(records[label], table.values, at, row[:size])


@kernel
def _radius(records: Floats2D, costs: Floats, limit: float) -> float:
    """Raise the node's bound, and return sqrt(D), widened for rounding.

    A FREE mode keeps the cost that was last proved for it.
    """
    total, doubt, drift = costs[st.SPENT], 0.0, 0.0
    for k in range(len(records)):
        total, drift = total + records[k, fa.COST], drift + records[k, fa.DRIFT]
        doubt = max(doubt, records[k, fa.DOUBT])
    norm = max(math.sqrt(total) * (1.0 - doubt) - drift, 0.0)
    costs[st.BOUND] = max(costs[st.BOUND], norm * norm)
    return math.sqrt(max(((math.sqrt(limit) + drift) / (1.0 - doubt)) ** 2 - total, 0.0))


@kernel
def _propagate(
    data: Data,
    blocks: Blocks,
    region: Region,
    table: RowTable,
    stack: Stack,
    scratch: Scratch,
    limit: float,
) -> bool:
    """Assign the rows that have one label left, and choose a row to branch on; False to discard."""
    depth, size = stack.cursor[st.DEPTH] + 1, len(data.A) + 1
    node, costs = stack.marks[depth], stack.costs[depth]
    records, inverses = stack.sums[depth], stack.cells[depth]
    values, ids, masks, lanes = table.values, table.ids, table.masks, scratch.lanes
    modes, begin, active = len(records), blocks.edges[node[st.GROUP]], node[st.ACTIVE]
    stop, row = blocks.edges[node[st.GROUP] + 1], scratch.work[0]
    end, quiet, has_moved = active, 0, True
    is_group_next = node[st.LEVEL] < len(blocks.stand_ins)
    best, best_mask, dearest, radius, firm = 0, 0, -1.0, 0.0, 0
    for window in range(_MOST_WINDOWS + 1):
        if has_moved:
            stack.cursor[st.WORK] += 100 * modes + 6 * size * size
            firm = 0
            for k in range(modes):
                record = records[k]
                if record[fa.STATE] == fa.STALE:
                    fa.refresh(record, inverses[k], size, blocks.entry_error)
                    if record[fa.STATE] == fa.FREE and fa.has_dependent_rows(record, size):
                        stack.cursor[st.WORK] += 2000 + 6 * size * (stop - active)
                        cost = fit_known(
                            data, ids[active:stop], masks[active:stop], k, row[: size - 1]
                        )
                        record[fa.COST] = max(record[fa.COST], cost)
                firm += record[fa.STATE] == fa.FIRM
            radius = _radius(records, costs, limit)
            if costs[st.BOUND] >= limit:
                return False
            has_region = firm == modes and region.radius > 0.0
            if has_region and is_inside(region, records, inverses, radius, scratch.work):
                return False
            best, best_mask = active - 1, (1 << modes + (data.epsilon < np.inf)) - 1
            quiet, dearest, has_moved = 0, -1.0, False
        is_enough = quiet > 0 and (firm < modes or dearest > radius * radius / 8)
        # Later rows tell less, so they are worth a look only once the modes are well known.
        is_enough |= quiet >= min(active - begin, WINDOW + 2 * (stop - active))
        if is_group_next or firm == 0 or is_enough or window == _MOST_WINDOWS:
            break
        end = active if end <= begin else min(end, active)
        start = max(begin, end - WINDOW)
        stack.cursor[st.WORK] += 100 + firm * (120 + 8 * size * size)
        room = limit - costs[st.BOUND]
        examine(
            values, start, records, inverses, radius, room, data.epsilon, masks[start:end], lanes
        )
        forced = 0
        for i in range(start, end):
            if masks[i] == 0:
                return False
            forced += is_single(masks[i])
            if lanes[0, i - start] > dearest:
                best, best_mask, dearest = i, masks[i], lanes[0, i - start]
        for i in range(end - 1, start - 1 if forced > 0 else end, -1):
            if is_single(masks[i]):
                active, has_moved = active - 1, True
                swap(values, ids, masks, i, active)
                _assign(table, active, records, costs, data.epsilon, row)
                stack.cursor[st.WORK] += 15 * size
                if _plain_cost(records, size) + costs[st.SPENT] >= limit:
                    break
        quiet, end = quiet + end - start, start
    node[st.ACTIVE], node[st.KIND] = active, st.ROW
    if active > begin:
        swap(values, ids, masks, best, active - 1)
    if active > begin or is_group_next:
        for label in range(modes + 1):
            # Empty modes are alike, so a row may open only the first.
            is_spare = 0 < label < modes and records[label - 1, fa.COUNT] == 0.0
            if (best_mask >> label) & 1 and not is_spare:
                add_child(node, label, False)
    return True


@kernel
def _plain_cost(records: Floats2D, size: int) -> float:
    total = 0.0
    for k in range(len(records)):
        total += records[k, size * size - 1]
    return total
