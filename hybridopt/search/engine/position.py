"""Where a depth-first search stands, and how its path is divided between two."""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core import Floats, Ints
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.stack import Stack


class Position(NamedTuple):
    """A share is a part of the whole tree, if the children of each node are equally large."""

    bound: float
    roots_left: range
    root: int  # the one that is being searched, or -1
    share: float  # of all that is waiting
    # A split lowers a node's count of children, so its depth and a child's share are kept.
    split_depth: int
    child_share: float


def position_of(stack: Stack, split_depth: int, child_share: float) -> Position:
    marks, shares = stack.marks, _of_a_child(stack, split_depth, child_share)
    below = marks[split_depth : split_depth + len(shares)]
    return Position(
        bound=float(stack.costs[waiting_depths(stack), st.BOUND].min(initial=math.inf)),
        roots_left=range(marks[0, st.TAKEN], marks[0, st.CHILDREN]),
        root=int(marks[1, st.GROUP]) if stack.cursor[st.DEPTH] > 0 else -1,
        share=float((below[:, st.CHILDREN] - below[:, st.TAKEN]) @ shares),
        split_depth=split_depth,
        child_share=child_share,
    )


def split_off(stack: Stack, position: Position) -> tuple[Stack, Position] | None:
    """Take the later children of the shallowest node that has any waiting out of `stack`.

    Both paths then have the split of the position that is returned.
    """
    depths = waiting_depths(stack)
    if len(depths) == 0:
        return None
    depth, node = int(depths[0]), stack.marks[depths[0]]
    kept = (node[st.TAKEN] + node[st.CHILDREN]) // 2
    if len(depths) == 1 and kept == node[st.TAKEN]:
        return None
    part = path_to(stack, depth)
    share = float(_of_a_child(part, position.split_depth, position.child_share)[-1])
    part.marks[depth, st.TAKEN] = node[st.CHILDREN] = kept
    return part, position_of(part, depth, share)


def path_to(stack: Stack, depth: int) -> Stack:
    """A copy that ends at this depth."""
    cursor = np.zeros_like(stack.cursor)
    cursor[st.DEPTH] = depth
    return Stack._make([cursor, *(array[: max(depth, 0) + 1].copy() for array in stack[1:])])


def with_levels(stack: Stack, levels: int) -> Stack:
    """A copy with room for this many."""
    arrays = [np.zeros((levels, *array.shape[1:]), array.dtype) for array in stack[1:]]
    for array, known in zip(arrays, stack[1:], strict=True):
        array[: len(known)] = known
    return Stack._make([stack.cursor.copy(), *arrays])


def waiting_depths(stack: Stack) -> Ints:
    marks = stack.marks[: stack.cursor[st.DEPTH] + 1]
    return np.flatnonzero(marks[:, st.TAKEN] < marks[:, st.CHILDREN])


def _of_a_child(stack: Stack, split_depth: int, child_share: float) -> Floats:
    """A child's share at each depth from the split on. Above that, no child is waiting."""
    counts = stack.marks[split_depth : stack.cursor[st.DEPTH] + 1, st.CHILDREN]
    shares = 1.0 / np.maximum(counts, 1)
    shares[:1] = child_share
    return shares.cumprod()
