"""How a node of the search over a PWA gate makes its children."""

import math

import numpy as np

from hybridopt.core.types import Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import Data
from hybridopt.search.engine import cells as cl
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import Rules
from hybridopt.search.engine.row_table import RowTable, ban_impossible
from hybridopt.search.engine.stack import Stack, add_child


@kernel
def pick_twins(columns: Floats2D, table: RowTable, active: int, mode: int) -> int:
    """Give `mode` to the last active row and to those that no gate can tell from it."""
    ids, count = table.ids, 0
    for i in range(active):
        j = len(columns) - 1
        while j >= 0 and columns[j, ids[i]] == columns[j, ids[active - 1]]:
            j -= 1
        if j < 0:
            table.masks[i], table.picked[count], count = 1 << mode, i, count + 1
    return count


@kernel
def first_by_rows(stack: Stack) -> int:
    """The depth at which the current path began to branch on rows."""
    depth = stack.cursor[st.DEPTH]
    while stack.marks[depth - 1, st.KIND] == st.ROW:
        depth -= 1
    return int(depth)


@kernel
def halve_instead(stack: Stack, rules: Rules, rows: int) -> bool:
    """Undo the branching on rows that led to a cheap leaf, and halve their cell for a while.

    No gate in the cell was found for the leaf, so it probably has none, which is slow to check.
    """
    depth = first_by_rows(stack)
    node, cells, units = stack.marks[depth], stack.cells[depth], stack.units[depth]
    length = cl.widest_side(cells, units, rules.reach, -1, 0, node)
    is_stalled = node[st.STALL] >= len(rules.reach) + math.log2(rows)
    if is_stalled or not 8 * rules.entry_error < length <= cl.SMALL_SIDE:
        return False
    node[st.TAKEN] = node[st.CHILDREN] = 0
    branch_on_cell(node, cells, units, rules.guide, length)
    stack.cursor[st.DEPTH] = depth
    return True


@kernel
def narrow(node: Ints, option: int, cells: Floats2D, units: Ints2D) -> None:
    duel = node[st.UNIT]
    if node[st.KIND] == st.HALVES:
        cl.halve(cells[duel], node[st.AXIS], option == 1)
    elif node[st.KIND] == st.FACES:
        cl.open_face(cells[duel], units[duel], option // 2, 1.0 - 2.0 * (option % 2))
        # Number the modes by their gate's constant term, and no duel has a negative one.
        if units[duel, cl.PINS] == 0:
            cells[duel, 0] = max(cells[duel, 0], 0.0)


@kernel
def pin_if_flat(gate: Data, table: RowTable, node: Ints, units: Ints2D, length: float) -> float:
    """Halving cannot decide rows that lie on the duel's hyperplane, however small the cell.

    If a duel's undecided rows span fewer dimensions, only its restriction to them matters, and that
    is searched afresh. Returns the side to halve, which is then inf.
    """
    duel = node[st.UNIT]
    if (
        units[duel, cl.IDLE] % (cl.PATIENCE + 1) != cl.PATIENCE
        or not 0 < length <= 2 * cl.SMALL_SIDE
    ):
        return length
    high = 1
    while high * (high + 1) // 2 <= duel:
        high += 1
    both = 1 << high | 1 << (duel - high * (high - 1) // 2)
    pins = cl.pins_for(gate.A, gate.offset, gate.noise, table, node[st.ACTIVE], both)
    if not pins & ~units[duel, cl.PINS]:
        return length
    node[st.LEVEL] += 1
    ban_impossible(table, node[st.ACTIVE], node[st.LEVEL])
    units[duel, cl.PINS], node[st.STALL] = pins, 0
    return np.inf


@kernel
def branch_on_cell(
    node: Ints, cells: Floats2D, units: Ints2D, guide: Floats2D, length: float
) -> None:
    duel = node[st.UNIT]
    if length < np.inf:
        units[duel, cl.IDLE] += 1
        node[st.STALL] += length <= cl.SMALL_SIDE
        cl.branch_on_halves(node, cells[duel], units[duel, cl.FACE], guide[duel], 1)
        return
    node[st.KIND], face = st.FACES, cl.face_of(guide[duel])
    first, pins = 2 * face + (guide[duel, face] < 0.0), units[duel, cl.PINS]
    for option in range(cells.shape[1]):
        if not (pins >> option // 2) & 1 and (option != 1 or pins != 0):
            add_child(node, option, option == first)
