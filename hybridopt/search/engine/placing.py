"""The compiled steps that make a frame. Any choice of its coordinates gives valid bounds."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import Data
from hybridopt.kernels.selection import nth_smallest
from hybridopt.kernels.triangles import cholesky, invert
from hybridopt.kernels.vectors import add_scaled

# Whitening amplifies rounding by its condition number, which this ridge keeps below about 1e4.
_RIDGE = 1e-8
_RUN = 1024


@entry
def whiten(gram: Floats2D, rows: int, mixing: Floats2D, inverse: Floats2D) -> None:
    """From the Gram matrix of this many rows, which is overwritten."""
    trace = 0.0
    for j in range(len(gram)):
        for m in range(j + 1):
            gram[j, m] /= max(rows, 1)
        trace += gram[j, j]
    for j in range(len(gram)):
        gram[j, j] += _RIDGE * (trace if trace > 0.0 else 1.0)
    cholesky(gram, inverse)
    invert(inverse, mixing)


@entry
def capped_mean(sizes: Floats) -> float:
    """The mean, with gross sizes capped; 1 if most are zero. Reorders `sizes`."""
    cap, total = 4.0 * nth_smallest(sizes, 3 * len(sizes) // 4) if len(sizes) > 0 else 0.0, 0.0
    for size in sizes:
        total += min(size, cap)
    return total / len(sizes) if cap > 0.0 else 1.0


@kernel
def _typical_residual(data: Data, theta: Floats) -> float:
    step = len(data.y) // 1000 + 1
    sizes = np.empty((len(data.y) + step - 1) // step)
    for i in range(len(sizes)):
        residual = data.y[i * step]
        for j in range(len(theta)):
            residual -= theta[j] * data.A[j, i * step]
        sizes[i] = abs(residual)
    return capped_mean(sizes)


@entry
def place(
    data: Data,
    moments: Floats,
    modes: Floats2D,
    room: float,
    mixing: Floats2D,
    inverse: Floats2D,
    origin: Floats,
) -> None:
    """Scale a whitening and choose the origin, as `make_frame` describes. `moments` is A y."""
    p, is_saturated = len(origin), data.epsilon < np.inf
    origin[:] = 0.0
    for j in range(p):
        along = 0.0
        for m in range(j + 1):
            along += mixing[j, m] * moments[m]
        for m in range(j + 1):
            origin[m] += along * mixing[j, m] / max(len(data.y), 1)
    typical = _typical_residual(data, origin)
    for mode in modes:
        size = _typical_residual(data, mode)
        if size < 1e-3 * typical or is_saturated:
            origin[:], typical = mode, size
    unit = room * max(typical, data.epsilon if data.epsilon < 1e3 * typical else 0.0)
    for j in range(p):
        for m in range(j + 1):
            mixing[j, m], inverse[j, m] = mixing[j, m] * unit, inverse[j, m] / unit
            origin[m] += mixing[j, m] / 3.0 if is_saturated else 0.0


@entry
def fill_frame(
    data: Data, mixing: Floats2D, origin: Floats, first: int, last: int, values: Floats2D
) -> None:
    """The mixed columns, y less the origin's fit, and the weights, in runs that fit the cache."""
    p = len(origin)
    for start in range(first, last, _RUN):
        stop = min(start + _RUN, last)
        for j in range(p + 1):
            column = values[j, start:stop]
            column[:] = 0.0
            for m in range(min(j + 1, p)):
                add_scaled(column, mixing[j, m] if j < p else -origin[m], data.A[m, start:])
        add_scaled(values[p, start:stop], 1.0, data.y[start:])
    values[p + 1, first:last] = data.w[first:last]
