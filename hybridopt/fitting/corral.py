"""The point of a convex hull that is nearest the origin, in floating point and a step at a time.

Give each point a last coordinate of 1. The combination of them, with no negative weight, that is
nearest to (0, ..., 0, 1) has the hull's nearest point's weights, up to their sum. Lawson and
Hanson's method finds it. The points of positive weight are the corral, which keeps a QR factoring.
Nothing here is proved: the caller checks the weights.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.vectors import add_scaled, dot


class Corral(NamedTuple):
    size: Ints  # one entry
    members: Ints
    weights: Floats
    Q: Floats2D  # orthonormal rows
    R: Floats2D  # member k is the combination R[k, : k + 1] of those


def empty_corral(width: int) -> Corral:
    counts = np.zeros(1, np.int64), np.zeros(width, np.int64)
    return Corral(*counts, np.zeros(width), np.zeros((width, width)), np.zeros((width, width)))


@kernel
def _orthogonalise(Q: Floats2D, vector: Floats, shares: Floats) -> float:
    """Take the rows of Q out of `vector`, and return the length that is left."""
    shares[: len(Q)] = 0.0
    for _ in range(2):
        for k, row in enumerate(Q):
            share = dot(row, vector)
            add_scaled(vector, -share, row)
            shares[k] += share
    return math.sqrt(dot(vector, vector))


@kernel
def _best_step(points: Floats2D, corral: Corral, miss: Floats, step: Floats) -> None:
    """The change of the weights that comes nearest, if they may be negative."""
    size = corral.size[0]
    miss[:], miss[-1] = 0.0, 1.0
    for k in range(size):
        add_scaled(miss, -corral.weights[k], points[corral.members[k]])
    for k in range(size):
        step[k] = dot(corral.Q[k], miss)
    for k in range(size - 1, -1, -1):
        step[k] /= corral.R[k, k]
        add_scaled(step[:k], -step[k], corral.R[k, :k])


@kernel
def _remove(corral: Corral, at: int) -> None:
    size, members, weights, Q, R = corral
    size[0] -= 1
    for k in range(at, size[0]):
        members[k], weights[k], R[k, : k + 2] = members[k + 1], weights[k + 1], R[k + 1, : k + 2]
    for k in range(at, size[0]):
        length = math.sqrt(R[k, k] ** 2 + R[k, k + 1] ** 2)
        c, s = R[k, k] / length, R[k, k + 1] / length
        for row in R[k : size[0]]:
            row[k], row[k + 1] = c * row[k] + s * row[k + 1], c * row[k + 1] - s * row[k]
        for j in range(Q.shape[1]):
            Q[k, j], Q[k + 1, j] = c * Q[k, j] + s * Q[k + 1, j], c * Q[k + 1, j] - s * Q[k, j]


@kernel
def _settle(points: Floats2D, corral: Corral, miss: Floats, step: Floats) -> bool:
    """Move to the best weights, dropping members on the way. False if the newest went at once."""
    weights, is_stuck = corral.weights, False
    while not is_stuck:
        _best_step(points, corral, miss, step)
        length, blocked = 1.0, -1
        for k in range(corral.size[0]):
            if weights[k] + length * step[k] < 0.0:
                length, blocked = weights[k] / -step[k], k
        for k in range(corral.size[0]):
            weights[k] = max(weights[k] + length * step[k], 0.0)
        if blocked < 0:
            return True
        _remove(corral, blocked)
        is_stuck = length == 0.0 and blocked == corral.size[0]
    return False


@entry
def approach(points: Floats2D, corral: Corral, steps: int) -> bool:
    """Let in up to this many points. Returns whether no other would bring the corral nearer."""
    size, members, weights, Q, R = corral
    miss, step = np.empty(len(Q)), np.empty(len(Q))
    for _ in range(steps):
        k, miss[:], miss[-1] = size[0], 0.0, 1.0
        distance = _orthogonalise(Q[:k], miss, step)
        best, most = -1, 1e-14 * distance
        for i in range(len(points) if k < len(Q) and distance > 1e-16 else 0):
            gain = dot(points[i], miss)
            if gain > most:
                best, most = i, gain
        if best >= 0:
            Q[k] = points[best]
            R[k, k] = _orthogonalise(Q[:k], Q[k], R[k])
        if best < 0 or R[k, k] < 1e-14:
            _settle(points, corral, miss, step)  # once more, for the last digits
            return True
        for j in range(len(Q)):
            Q[k, j] /= R[k, k]
        members[k], weights[k], size[0] = best, 0.0, k + 1
        if not _settle(points, corral, miss, step):
            return True
    return False
