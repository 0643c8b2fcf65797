"""What is left of one walker's part of a tree, as plain data that can be saved and sent."""

import numpy as np

from hybridopt.search.engine import stack as st
from hybridopt.search.engine.position import (
    path_to,
    position_of,
    split_off,
    waiting_depths,
    with_levels,
)
from hybridopt.search.engine.row_table import RowTable
from hybridopt.search.engine.stack import Stack
from hybridopt.search.engine.walker import Walker
from hybridopt.tracking.notes import Record

_ROW_STATE = ("ids", "masks", "banned_at")


class Subtree:
    """The path to a node, and the order and state of the rows. Nothing changes its `record`.

    It means something only in a tree with the same identity.

    Attributes:
        density: a guess at the work for each share of the tree in it. At first it is huge, so that
            the subtree is soon tried.
    """

    def __init__(self, record: Record, density: float = 1e30) -> None:
        self.density = density
        self.record, self._stack = record, Stack._make(record[name] for name in Stack._fields)
        self.position = position_of(self._stack, record["split_depth"], record["child_share"])

    @classmethod
    def of(cls, walker: Walker) -> "Subtree":
        """The walker must not be running."""
        rows = {name: getattr(walker.table, name).copy() for name in _ROW_STATE}
        path = path_to(walker.stack, walker.stack.cursor[st.DEPTH])
        return cls(rows | _fields(path, walker.position.split_depth, walker.position.child_share))

    @property
    def likely_work(self) -> float:
        return self.position.share * self.density

    @property
    def size_in_bytes(self) -> int:
        return sum(self.record[name].nbytes for name in (*Stack._fields, *_ROW_STATE))

    def halves(self) -> "list[Subtree]":
        """Itself alone, if only one node is waiting.

        Many a waiting node is discarded at once, which would waste an errand. So each half gets
        the waiting nodes of every other depth, unless the shallowest depth has several.
        """
        one, other = (self._stack._replace(marks=self._stack.marks.copy()) for _ in range(2))
        depths, marks = waiting_depths(one), one.marks
        split = self.position.split_depth, self.position.child_share
        if len(depths) > 1 and marks[depths[0], st.CHILDREN] - marks[depths[0], st.TAKEN] == 1:
            for path, given_up in ((one, depths[1::2]), (other, depths[::2])):
                path.marks[given_up, st.TAKEN] = path.marks[given_up, st.CHILDREN]
        elif taken := split_off(one, self.position):
            other, split = taken[0], (taken[1].split_depth, taken[1].child_share)
        else:
            return [self]
        return [Subtree(self.record | _fields(path, *split), self.density) for path in (one, other)]

    def walker(self, root: Walker) -> Walker:
        """It takes the data and the scratch space of a new walker at the tree's root."""
        rows = {name: self.record[name].copy() for name in _ROW_STATE}
        places = np.empty_like(root.table.ids)
        places[root.table.ids] = np.arange(len(places))
        values = root.table.values.take(places[rows["ids"]], axis=1)
        table = RowTable(values=values, picked=root.table.picked, **rows)
        stack = with_levels(self._stack, max(len(root.stack.marks), len(self._stack.marks) + 8))
        return Walker(table, stack, root.scratch, self.position)


def _fields(path: Stack, split_depth: int, child_share: float) -> Record:
    return path._asdict() | {"split_depth": split_depth, "child_share": child_share}
