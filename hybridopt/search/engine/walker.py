"""The arrays of one thread's part of a tree search, and that part as plain data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridopt.core import Floats, Ints
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import Scratch
from hybridopt.search.engine.cells import CHUNK, CLAIMS, FACE, WHOLE
from hybridopt.search.engine.parts import copy_of_rows
from hybridopt.search.engine.row_table import NEVER_BANNED, RowTable
from hybridopt.search.engine.stack import Stack
from hybridopt.tracking import Search

# What is left of a walker's part: the path to its node, and the order and state of the rows. It
# holds neither the data nor any object, so `numpy.savez` can write it.
Subtree = dict[str, NDArray[Any]]

_ROW_STATE = ("ids", "masks", "banned_at")


@dataclass(eq=False)
class Walker:
    """One thread's part of a tree."""

    table: RowTable
    stack: Stack
    scratch: Scratch
    # As of its last pause, since its arrays change while it runs:
    bound: float = 0.0
    roots_left: range = range(0)
    root: int = -1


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
    return Walker(table, stack, scratch, roots_left=range(roots))


def _waiting_depths(stack: Stack) -> Ints:
    marks = stack.marks[: stack.cursor[st.DEPTH] + 1]
    return np.flatnonzero(marks[:, st.TAKEN] < marks[:, st.CHILDREN])


def note_position(walker: Walker) -> None:
    stack = walker.stack
    walker.bound = float(stack.costs[_waiting_depths(stack), st.BOUND].min(initial=math.inf))
    walker.roots_left = range(stack.marks[0, st.TAKEN], stack.marks[0, st.CHILDREN])
    walker.root = int(stack.marks[1, st.GROUP]) if stack.cursor[st.DEPTH] > 0 else -1


def subtree_of(walker: Walker) -> Subtree:
    """A copy, of a walker that is not running."""
    path = {name: array.copy() for name, array in walker.stack._asdict().items()}
    return path | {name: getattr(walker.table, name).copy() for name in _ROW_STATE}


def resumed(subtree: Subtree, like: Walker) -> Walker:
    """A walker that takes over the arrays of `subtree`. `like` is any other of the same tree."""
    values, positions = like.table.values, np.empty_like(like.table.ids)
    positions[like.table.ids] = np.arange(len(positions))
    table = RowTable(
        values=values.take(positions[subtree["ids"]], axis=1),
        picked=np.empty_like(like.table.picked),
        **{name: subtree[name] for name in _ROW_STATE},
    )
    stack = Stack._make(subtree[name] for name in Stack._fields)
    walker = Walker(table, stack, Scratch._make(array.copy() for array in like.scratch))
    note_position(walker)
    return walker


def split(search: Search, walker: Walker) -> Walker | None:
    """A copy that takes over the later children of the shallowest node that has any waiting."""
    depths = _waiting_depths(walker.stack)
    if len(depths) == 0:
        return None
    depth, node = depths[0], walker.stack.marks[depths[0]]
    kept = (node[st.TAKEN] + node[st.CHILDREN]) // 2
    if len(depths) == 1 and kept == node[st.TAKEN]:
        return None
    part = Walker(
        RowTable._make(copy_of_rows(search, array) for array in walker.table),
        Stack._make(array.copy() for array in walker.stack),
        Scratch._make(array.copy() for array in walker.scratch),
    )
    part.stack.cursor[st.DEPTH] = depth
    part.stack.marks[depth, st.TAKEN] = node[st.CHILDREN] = kept
    note_position(part)
    return part
