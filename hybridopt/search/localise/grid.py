"""Each mode's rows, spread over the points of a grid whose size does not depend on the rows.

A row's columns and its residual are s e, where e is 1 at the largest column. The row gives its
weight w s^2 to the corners of the grid's box around e, in shares whose mean is e.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Levels
from hybridopt.kernels.compiler import entry
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.search.localise.anchor import Anchor

# Residuals are in units of their typical size beside the columns. Rows with larger ones are left
# out, which only lowers the cost of every fit.
LARGEST_RESIDUAL, _RESIDUAL_STEPS = 4.5, 6
# So are rows that the grid would blur into another mode: this many variances must lie between.
_CLEARANCE = 2.0


class Sheet(NamedTuple):
    """The points of one mode with one largest column."""

    mode: int
    points: Floats  # (column or residual, point)
    weights: Floats  # such that losses are in the frame's units
    halves: Floats  # of a box of the grid


def residual_unit(anchor: Anchor) -> float:
    return math.sqrt(anchor.cost / anchor.metric.trace())


def grid_size(anchor: Anchor, steps: int) -> int:
    modes, p = anchor.theta.shape
    return int(modes * p * (steps + 1) ** (p - 1) * (_RESIDUAL_STEPS + 1))


def sheets_of(anchor: Anchor, steps: int) -> list[Sheet]:
    (modes, p), unit, values = anchor.theta.shape, residual_unit(anchor), anchor.frame.values
    shape = (*[steps + 1] * (p - 1), _RESIDUAL_STEPS + 1)
    weights, sheets = np.zeros((modes, p, math.prod(shape))), []
    for rows in row_parts(len(anchor.labels), 5 * 2**p):

        def add_mode(k: int, rows: slice = rows) -> None:
            labels = anchor.labels[rows]
            spread(values, rows.start, labels, k, anchor.theta, unit, steps, weights[k])

        for_each(anchor.search, add_mode, range(modes))
    halves = np.array([1 / steps] * (p - 1) + [LARGEST_RESIDUAL / _RESIDUAL_STEPS])
    for k, largest in np.ndindex(modes, p):
        used = weights[k, largest].nonzero()[0]
        points = (2 * np.transpose(np.unravel_index(used, shape)) + 1 - shape) * halves
        points, all_halves = np.insert(points.T, largest, 1.0, 0), np.insert(halves, largest, 0.0)
        sheets.append(Sheet(k, points, weights[k, largest, used] * unit**2, all_halves))
    return sheets


@entry
def spread(
    values: Floats2D,
    first: int,
    labels: Levels,
    mode: int,
    theta: Floats2D,
    unit: float,
    steps: int,
    weights: Floats2D,
) -> None:
    """Add the rows of one mode, from row `first` on."""
    p = theta.shape[1]
    shares, places = np.empty(1 << p), np.empty(1 << p, np.int64)
    for at, label in enumerate(labels):
        if label != mode:
            continue
        row, largest, residual = np.uint64(first + at), 0, values[p, first + at]
        for j in range(p):
            residual -= theta[mode, j] * values[j, row]
            largest = j if abs(values[j, row]) > abs(values[largest, row]) else largest
        size, is_clear = values[largest, row], True
        for rival in range(len(theta)):
            other, blur = residual, 0.0
            for j in range(p):
                shift = theta[mode, j] - theta[rival, j]
                other += shift * values[j, row]
                blur += (j != largest) * shift * shift
            is_clear &= (other * steps) ** 2 >= _CLEARANCE * blur * size * size
        residual /= unit * LARGEST_RESIDUAL
        if not (is_clear and abs(residual) < abs(size)):
            continue
        shares[0], places[0], count = values[p + 1, row] * size * size, 0, 1
        for j in range(p + 1):
            if j != largest:
                value, most = (values[j, row], steps) if j < p else (residual, _RESIDUAL_STEPS)
                position = (value / size + 1.0) * 0.5 * most
                step = min(int(position), most - 1)
                for i in range(count):
                    places[i] = places[i] * (most + 1) + step
                    places[count + i] = places[i] + 1
                    shares[count + i] = shares[i] * (position - step)
                    shares[i] *= step + 1 - position
                count *= 2
        for i in range(count):
            weights[largest, places[i]] += shares[i]
