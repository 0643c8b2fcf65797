"""A gate that sends each row to the closer of two modes, as nearly as a hyperplane can."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.box_qp import minimise_in_box
from hybridopt.kernels.compiler import entry, hot_loop
from hybridopt.kernels.data import Data
from hybridopt.kernels.vectors import dot, residuals

_ROUNDS = 20


@entry
@hot_loop
def classify(data: Data, points: Floats2D, theta: Floats2D, duel: Floats) -> None:
    """Newton's method on the squared hinge loss, with each row weighted by what is at stake.

    `duel` becomes positive where the second mode is closer.
    """
    rank, count = points.shape
    sides, weights, shortfall = np.empty(count), np.empty(count), np.empty(count)
    residuals(data.A, data.y, theta[0], sides)
    residuals(data.A, data.y, theta[1], weights)
    for i in range(count):
        preference = data.w[i] * (sides[i] ** 2 - weights[i] ** 2)
        sides[i], weights[i] = 1.0 if preference > 0.0 else -1.0, abs(preference)
    gram, weighted, limits = np.empty((rank + 1, rank + 1)), np.empty(count), np.empty((2, rank))
    limits[0], limits[1], duel[:] = -np.inf, np.inf, 0.0
    before = -1.0
    for _ in range(_ROUNDS):
        residuals(points, sides, duel, shortfall)
        for j in range(rank + 1):
            column = points[j] if j < rank else sides
            for i in range(count):
                weighted[i] = weights[i] * column[i] * (shortfall[i] * sides[i] > 0.0)
            for m in range(j + 1):
                gram[j, m] = gram[m, j] = dot(weighted, points[m] if m < rank else sides)
        if gram[rank, rank] == 0.0 or gram[rank, rank] == before:
            break
        before = float(gram[rank, rank])
        minimise_in_box(gram, limits[0], limits[1], duel)
