"""Coordinates for data in which nearly all rows lie on one hyperplane of the columns.

That is usual when an input changes only now and then. A mode near infinity, along the hyperplane's
normal, then seems to fit all those rows, and halving never rules it out. So one coordinate is made
to measure the distance from the hyperplane, and its face is not searched. On the other faces that
coordinate gets a larger extent, which loses no minimiser:

- If a mode has no row off the hyperplane, its rows are fitted as well with that coordinate at 0.
- If it has such a row, then that row's loss is at most the optimum, which limits the coordinate.
"""

import math
from dataclasses import replace

import numpy as np

from hybridopt.core import Bools, Floats
from hybridopt.kernels.elimination import mark_independent
from hybridopt.search.engine import Frame
from hybridopt.search.engine.frame import entry_error_of

_LEAST_SHARE = 0.85  # of the rows, on the hyperplane
_LARGEST_EXTENT = 2.0**10


def with_extents(frame: Frame) -> tuple[Frame, Floats]:
    """A frame, and how large each of its coordinates must get on a face."""
    extent = np.ones(len(frame.values) - 1)
    planes = [(axis, *_plane(frame, axis)) for axis in range(len(frame.origin))]
    axis, normal, is_on = max(planes, key=lambda plane: plane[2].sum())
    if not _LEAST_SHARE <= is_on.mean() < 1 or not _is_dependent(frame, axis, is_on):
        return frame, extent
    mixing, values = frame.mixing.copy(), frame.values.copy()
    mixing[axis] = normal @ mixing[: axis + 1]
    values[axis] = mixing[axis] @ frame.data.A
    inverse = np.asarray(np.linalg.inv(mixing), np.float64)
    error = entry_error_of(mixing, inverse, float(np.linalg.norm(frame.origin)))

    power, off = 1 / frame.data.loss, np.abs(values[:, ~is_on])
    cost_at_origin = values[-1] @ np.abs(values[-2]) ** frame.data.loss
    others = np.delete(off[:-1], axis, axis=0).sum(axis=0) + (cost_at_origin / off[-1]) ** power
    distances = off[axis] - error * off[:-2].sum(axis=0)
    if not (1.01 * others < _LARGEST_EXTENT * distances).all() or error > 1e-6:
        return frame, extent
    extent[axis] = 2.0 ** max(math.ceil(math.log2(np.max(1.01 * others / distances))), 1)
    return replace(frame, values=values, mixing=mixing, entry_error=error), extent


def _plane(frame: Frame, axis: int) -> tuple[Floats, Bools]:
    """Fit a coordinate to those before it, on the rows that fit best; say which it then meets."""
    earlier, column = frame.values[:axis], frame.values[axis]
    misses, normal = np.abs(column), np.ones(1)
    for _ in range(3):
        kept = misses <= np.quantile(misses, _LEAST_SHARE)
        normal = np.append(-np.linalg.lstsq(earlier[:, kept].T, column[kept], rcond=None)[0], 1.0)
        misses = np.abs(normal @ frame.values[: axis + 1])
    return normal, misses <= 1e-9 * misses.max()


def _is_dependent(frame: Frame, axis: int, is_on: Bools) -> bool:
    """By the package's one rule for ties. The frame is triangular, so it holds there too."""
    basis, is_independent = frame.design.basis, np.empty(axis + 1, np.bool_)
    columns, errors = (a[: axis + 1].compress(is_on, axis=1) for a in (basis.matrix, basis.noise()))
    mark_independent(columns, errors, is_independent)
    return not is_independent[axis]
