"""Quick tests, on a sample of rows, of whether a fit's modes are determined and differ."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry
from hybridopt.kernels.triangles import cholesky

_ROWS_SCANNED = 1000


@entry
def is_plainly_determined(
    X: Floats2D, weights: Floats, labels: Ints, mode: int, has_intercept: bool
) -> bool:
    """Whether a few of the mode's rows have full rank by a wide margin."""
    width, count = X.shape[1], 0
    rows, sizes = np.empty(2 * width + 6, np.int64), np.zeros(width)
    for i in range(0, len(labels), len(labels) // _ROWS_SCANNED + 1):
        if labels[i] == mode and weights[i] > 0.0:
            rows[count], count = i, count + 1
            for j in range(width):
                sizes[j] = max(sizes[j], abs(X[i, j]))
            if count == len(rows):
                break
    gram, point = np.zeros((width, width)), np.empty(width)
    for row in rows[:count]:
        for j in range(width):
            point[j] = (X[row, j] - (X[rows[0], j] if has_intercept else 0.0)) / sizes[j]
            for m in range(j + 1):
                gram[j, m] += point[j] * point[m]
    for j in range(width):
        gram[j, j] -= 1e-10 * count
    return cholesky(gram, np.empty((width, width)))


@entry
def has_twin_modes(
    X: Floats2D, y: Floats, labels: Ints, step: int, coef: Floats2D, intercept: Floats
) -> bool:
    """Whether, on every `step`th row that some mode holds, another mode agrees with it."""
    modes, low, high = len(coef), np.inf, -np.inf
    for i in range(0, len(y), step):
        low, high = min(low, y[i]), max(high, y[i])
    holds, differ = np.zeros(modes, np.int64), np.zeros((modes, modes), np.int64)
    for i in range(0, len(y), step):
        own = labels[i]
        holds[own] = 1
        for other in range(modes):
            if differ[own, other] == 0 and other != own:
                gap = intercept[own] - intercept[other]
                for j in range(X.shape[1]):
                    gap += (coef[own, j] - coef[other, j]) * X[i, j]
                differ[own, other] = 1 if abs(gap) > 1e-6 * (high - low) else 0
    for own in range(modes):
        for other in range(modes):
            if holds[own] == 1 and other != own and differ[own, other] == 0:
                return True
    return False
