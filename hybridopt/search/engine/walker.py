"""The arrays of one thread's part of a tree search."""

from dataclasses import dataclass

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import Scratch
from hybridopt.search.engine.cells import CHUNK, CLAIMS, FACE, WHOLE
from hybridopt.search.engine.parts import copy_of_rows
from hybridopt.search.engine.position import Position, position_of, split_off, with_levels
from hybridopt.search.engine.row_table import NEVER_BANNED, RowTable
from hybridopt.search.engine.stack import Stack
from hybridopt.tracking import Search


@dataclass(eq=False)
class Walker:
    table: RowTable
    stack: Stack
    scratch: Scratch
    position: Position  # as of its last pause, since its arrays change while it runs


def new_walker(
    values: Floats,
    modes: int,
    *,
    p: int,
    units: int,
    cell: int,
    sums: int,
    options: int,
    roots: int = 1,
) -> Walker:
    """A walker at the root, with `units` WHOLE cells, and `cell` and `sums` entries in each."""
    rows, depth = values.shape[1], 64
    stack = Stack(
        cursor=np.zeros(3, np.int64),
        marks=np.zeros((depth, st.OPTIONS + options), np.int64),
        costs=np.zeros((depth, 3)),
        units=np.zeros((depth, units, 4), np.int64),
        cells=np.zeros((depth, units, cell)),
        sums=np.zeros((depth, modes, sums)),
    )
    root = stack.marks[0]
    root[st.CHILDREN], root[st.ACTIVE], root[st.AMBIGUOUS] = roots, rows, rows
    stack.units[0, :, FACE], stack.units[0, :, CLAIMS] = WHOLE, rows
    stack.cells[0, :, : cell // 2], stack.cells[0, :, cell // 2 :] = -1.0, 1.0
    table = RowTable(
        values=values,
        ids=np.arange(rows),
        masks=np.zeros(rows, np.int64),
        picked=np.empty(rows + 1, np.int64),
        banned_at=np.full((modes, rows), NEVER_BANNED, np.int16),
    )
    width = len(values) + modes
    scratch = Scratch(
        lanes=np.zeros((10 + modes, CHUNK)),
        work=np.zeros((2 * units + 2 * width + 3, width)),
        sums=np.zeros((modes, sums)),
        blocks=np.zeros((modes + 1, sums)),
        claims=np.zeros(units + modes, np.int64),
        theta=np.zeros((modes, p)),
        found=np.zeros(cell // 2),
        report=np.zeros(5),
    )
    return Walker(table, stack, scratch, Position(0.0, range(roots), -1, 1.0, 0, 1 / max(roots, 1)))


def split(search: Search, walker: Walker) -> Walker | None:
    """A copy that takes over some of the waiting nodes."""
    path = walker.stack._replace(marks=walker.stack.marks.copy())
    if (taken := split_off(path, walker.position)) is None:
        return None
    table = RowTable._make(copy_of_rows(search, array) for array in walker.table)
    scratch = Scratch._make(array.copy() for array in walker.scratch)
    walker.stack = path
    walker.position = position_of(path, taken[1].split_depth, taken[1].child_share)
    return Walker(table, with_levels(taken[0], len(path.marks)), scratch, taken[1])
