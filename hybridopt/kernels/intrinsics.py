"""Functions that the compiler turns into one instruction, or a few."""

import numpy as np

from hybridopt.core.types import Shorts

# The same on every processor, so that all of them get the same sums.
LANES = 32
LARGEST_SHORT = 2**16 - 1


def least(first: float, second: float) -> float:
    """min without NaNs. LLVM makes `a[i] = min(a[i], x)` a masked store, which is often slow."""
    return min(first, second)


def trailing_zeros(bits: int) -> int:
    return (bits & -bits).bit_length() - 1 if bits else 64


def short(value: float | np.float32) -> int:
    """Rounded down into the range of a `uint16`. NaN gives 0."""
    return int(max(0.0, min(value, LARGEST_SHORT)))


def lanes_at(array: Shorts, start: int) -> Shorts:
    """LANES entries as one value. Not even the checked build sees whether they exist."""
    return array[start : start + LANES]


def least_lanes(first: Shorts, second: Shorts) -> Shorts:
    return np.minimum(first, second)


def add_lanes(first: Shorts, second: Shorts) -> Shorts:
    """A sum that would overflow stays at LARGEST_SHORT."""
    return first + np.minimum(second, LARGEST_SHORT - first)


def sum_lanes(lanes: Shorts) -> int:
    return int(lanes.sum())
