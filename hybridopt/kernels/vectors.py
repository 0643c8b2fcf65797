"""Loops over whole vectors, since kernels have no arithmetic on arrays."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import hot_loop, inlined, kernel, summing_loop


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


@hot_loop
def argsort(keys: Floats) -> Ints:
    """A stable merge sort, for keys that are not NaN. Its choices need no branches."""
    n, width = len(keys), 1
    keys, order = keys.copy(), np.empty(n, np.int64)
    merged_keys, merged = np.empty(n), np.empty(n, np.int64)
    for i in range(n):
        order[i] = i
    while width < n:
        for start in range(0, n, 2 * width):
            middle, stop = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for at in range(start, stop):
                if left == middle or right == stop:
                    is_left = left < middle
                else:
                    is_left = keys[np.uint64(left)] <= keys[np.uint64(right)]
                taken = np.uint64(left if is_left else right)
                merged_keys[at], merged[at] = keys[taken], order[taken]
                left, right = left + is_left, right + (not is_left)
        keys, order, merged_keys, merged = merged_keys, merged, keys, order
        width *= 2
    return order
