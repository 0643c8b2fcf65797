"""Medians and other order statistics."""

import numpy as np

from hybridopt.core.types import Floats
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.random import mix


@inlined
def _move_to_front(values: Floats, pivot: float, with_equal: bool) -> int:
    """Put the values below `pivot` first, with no branch, and return their number."""
    count = 0
    for i, value in enumerate(values):
        values[i], values[np.uint64(count)] = values[np.uint64(count)], value
        count += (value < pivot) | (with_equal & (value == pivot))
    return count


@kernel
def nth_smallest(values: Floats, rank: int) -> float:
    """The value at position `rank` in sorted order. None may be NaN. Reorders `values`."""
    start, stop = 0, len(values)
    while stop - start > 1:
        part = values[start:stop]
        a, b = part[0], part[len(part) // 2]
        c = part[np.int64(mix(np.uint64(start + stop)) >> np.uint64(1)) % len(part)]
        pivot = max(min(a, b), min(max(a, b), c))
        split = start + _move_to_front(part, pivot, False)
        if split == start:
            split += max(_move_to_front(part, pivot, True), 1)
            if rank < split:
                return float(pivot)
        start, stop = (start, split) if rank < split else (split, stop)
    return float(values[rank])
