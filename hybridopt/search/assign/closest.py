"""How the rows of a frame lie among the modes of a switching fit."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Floats3D, Levels
from hybridopt.kernels.compiler import entry, hot_loop
from hybridopt.kernels.vectors import dot

_RUN = 512


@hot_loop
def _closest_two(
    values: Floats2D, theta: Floats2D, start: int, labels: Levels, own: Floats, second: Floats
) -> None:
    """From row `start` on: the closest mode, its residual, and the size of the next residual."""
    p, count = theta.shape[1], len(own)
    residual = np.empty(count)
    own[:] = second[:] = np.inf
    labels[:] = 0
    for k in range(len(theta)):
        residual[:] = values[p, start : start + count]
        for j in range(p):
            factor, column = theta[k, j], values[j, start:]
            for i in range(count):
                residual[i] -= factor * column[i]
        for i in range(count):
            is_closer = abs(residual[i]) < abs(own[i])
            second[i] = min(second[i], max(abs(residual[i]), abs(own[i])))
            labels[i] = k if is_closer else labels[i]
            own[i] = residual[i] if is_closer else own[i]


@entry
@hot_loop
def row_costs(values: Floats2D, theta: Floats2D, least: Floats, next_least: Floats) -> None:
    """Each row's cost under its closest mode, and under the next. One mode is its own next."""
    labels, w = np.empty(_RUN, np.int16), values[len(values) - 1]
    for start in range(0, len(w), _RUN):
        own, second = least[start : start + _RUN], next_least[start : start + _RUN]
        _closest_two(values, theta, start, labels[: len(own)], own, second)
        for i in range(len(own)):
            own[i] *= own[i] * w[start + i]
            second[i] = second[i] * second[i] * w[start + i] if len(theta) > 1 else own[i]


@entry
@hot_loop
def sum_by_mode(
    values: Floats2D, theta: Floats2D, first: int, labels: Levels, sums: Floats3D
) -> None:
    """Label the rows from `first` on, and add to the sums of each one's mode.

    Those are the Gram matrix of the columns and the residuals, and then a row with the number of
    rows and their cost under their next closest modes.
    """
    p, lanes = theta.shape[1], np.empty((4, _RUN))
    for start in range(first, first + len(labels), _RUN):
        held = labels[start - first : start - first + _RUN]
        count, w = len(held), values[p + 1, start:]
        own, second, weights = lanes[0, :count], lanes[1, :count], lanes[2, :count]
        weighted = lanes[3, :count]
        _closest_two(values, theta, start, held, own, second)
        for k in range(len(theta)):
            members = 0
            for i in range(count):
                weights[i] = w[i] * (held[i] == k)
                weighted[i] = weights[i] * second[i]
                members += held[i] == k
            sums[k, p + 1, 0] += members
            sums[k, p + 1, 1] += dot(weighted, second)
            for j in range(p + 1):
                column = values[j, start:] if j < p else own
                for i in range(count):
                    weighted[i] = weights[i] * column[i]
                for m in range(j + 1):
                    sums[k, j, m] += dot(weighted, values[m, start:] if m < p else own)
                    sums[k, m, j] = sums[k, j, m]
