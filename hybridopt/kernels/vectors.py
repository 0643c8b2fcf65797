"""Loops over whole vectors. Written out, they compile far faster than NumPy expressions."""

import numpy as np

from hybridopt.core.types import Floats, Ints
from hybridopt.kernels._jit import hot_loop, inlined, kernel, summing_loop


@summing_loop
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@summing_loop
def add_scaled(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@hot_loop
def copy(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@kernel
def copy_matrix(target: Floats, source: Floats) -> None:
    for k in range(len(target)):
        copy(target[k], source[k])


@inlined
def residuals(A: Floats, y: Floats, theta: Floats, out: Floats) -> None:
    copy(out, y)
    for j in range(len(theta)):
        add_scaled(out, -theta[j], A[j])


@kernel
def gather(A: Floats, rows: Ints) -> Floats:
    out = np.empty((len(A), len(rows)))
    for j in range(len(A)):
        for i in range(len(rows)):
            out[j, i] = A[j, rows[i]]
    return out
