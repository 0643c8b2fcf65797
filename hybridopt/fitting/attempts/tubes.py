"""Moving a mode until its tube holds some rows, where least squares would leave a few outside."""

import numpy as np

from hybridopt.core import Floats
from hybridopt.fitting.attempts.table import Work, ridged

_MOST_ROUNDS = 60


def into_tube(Z: Floats, residuals: Floats, epsilon: float) -> Work[tuple[Floats, Floats]]:
    """A step towards a fit within `epsilon` of all rows, and the residuals after it.

    Newton's method lowers the sum of exp(sharpness * |residual| / epsilon), while the sharpness
    rises. That sum also bounds the least largest residual, and so shows when to give up.
    """
    total, sharpness, (n, p) = np.zeros(Z.shape[1]), 4.0, Z.shape
    for _ in range(_MOST_ROUNDS):
        sizes = np.abs(residuals)
        if (largest := sizes.max(initial=0.0)) <= epsilon:
            break
        scale = largest / sharpness
        near = np.flatnonzero(sizes > largest - 12 * scale)
        up, down = (np.exp((sign * residuals[near] - largest) / scale) for sign in (1, -1))
        rows = Z[near]
        gradient = (up - down) @ rows
        rows *= np.sqrt(up + down)[:, None]
        step = scale * np.linalg.solve(ridged(rows.T @ rows, 1e-6), gradient)
        change, before = Z @ step, _softened(residuals, scale)
        length = 2.0
        while length > 1e-3 and not _softened(residuals - length * change, scale) < before:
            length /= 2
        if length == 2.0 and _softened(residuals - change, scale) < _softened(
            residuals - 2 * change, scale
        ):
            length = 1.0
        total += length * step
        residuals = residuals - length * change
        yield 1.5e5 + n * (p + 40.0) + len(near) * p * (3 + p / 30) + p**3 / 20
        if gradient @ step < 0.3 * scale * (up + down).sum():  # nearly settled at this sharpness
            if (up + down) @ sizes[near] > (epsilon + 0.5 * scale) * (up + down).sum():
                break
            sharpness *= 2
    return total, residuals


def _softened(residuals: Floats, scale: float) -> float:
    """A smooth stand-in for the largest residual."""
    largest = np.abs(residuals).max()
    logs = (np.r_[residuals, -residuals] - largest) / scale
    return float(largest + scale * np.log(np.exp(logs[logs > -30]).sum()))
