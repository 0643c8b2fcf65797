"""How much of a tree is left, if the children of each node are taken to be equally large."""

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.walker import Walker


class Shares:
    """Call each method only for a walker that is not running."""

    def __init__(self) -> None:
        self._left: dict[Walker, float] = {}
        # A split lowers a node's count of children, so its depth and a child's share are kept.
        self._split_at: dict[Walker, tuple[int, float]] = {}

    @property
    def left(self) -> float:
        return sum(self._left.values())

    def note(self, walker: Walker) -> None:
        first, shares = self._of_a_child(walker)
        marks = walker.stack.marks[first : first + len(shares)]
        self._left[walker] = float((marks[:, st.CHILDREN] - marks[:, st.TAKEN]) @ shares)

    def note_split(self, walker: Walker, part: Walker) -> None:
        """The part's path ends at the node that was split, and has its count of children."""
        if walker in self._split_at:
            self._split_at[part] = self._split_at[walker]
        share = float(self._of_a_child(part)[1][-1])
        self._split_at[walker] = self._split_at[part] = int(part.stack.cursor[st.DEPTH]), share
        self.note(part)

    def forget(self, walker: Walker) -> None:
        self._left.pop(walker, None)
        self._split_at.pop(walker, None)

    def _of_a_child(self, walker: Walker) -> tuple[int, Floats]:
        """The first depth at which children can wait, and a child's share at each from there."""
        marks, depth = walker.stack.marks, walker.stack.cursor[st.DEPTH]
        first, share = self._split_at.get(walker) or (0, 1 / max(marks[0, st.CHILDREN], 1))
        shares = 1.0 / np.maximum(marks[first : depth + 1, st.CHILDREN], 1)
        shares[:1] = share
        return first, shares.cumprod()
