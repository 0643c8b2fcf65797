"""Loops over whole vectors, since kernels have no arithmetic on arrays."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import inlined, kernel, summing_loop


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


@inlined
def residuals(A: Floats2D, y: Floats, theta: Floats, out: Floats) -> None:
    out[:] = y
    for j in range(len(theta)):
        add_scaled(out, -theta[j], A[j])


@kernel
def gather(A: Floats2D, rows: Ints) -> Floats2D:
    out = np.empty((len(A), len(rows)))
    for j in range(len(A)):
        for i in range(len(rows)):
            out[j, i] = A[j, rows[i]]
    return out


@kernel
def argsort(keys: Floats) -> Ints:
    """A stable merge sort, for keys that are not NaN."""
    n, width = len(keys), 1
    order, merged = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        order[i] = i
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for at in range(start, stop):
                is_left = right == stop or (
                    left < middle and keys[order[left]] <= keys[order[right]]
                )
                merged[at] = order[left if is_left else right]
                left, right = left + is_left, right + (not is_left)
        order, merged, width = merged, order, 2 * width
    return order
