"""Centring and scaling the data. An offset is the size of a centre as a source of noise."""

import math

import numpy as np

from hybridopt.core.rounding import COARSEST_NOISE, DATA_NOISE
from hybridopt.core.types import Bools, Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, hot_loop, kernel
from hybridopt.kernels.elimination import mark_independent
from hybridopt.kernels.intrinsics import least
from hybridopt.kernels.selection import nth_smallest

# Any value near the middle will do as a centre, so beyond this many rows a sample gives it.
_MOST_RANKED = 100_000
_SAMPLE_ROWS = 256


@hot_loop
def _extremes(values: Floats) -> tuple[float, float]:
    low, high = np.inf, np.inf
    for value in values:
        low, high = least(low, value), least(high, -value)
    return low, -high


@hot_loop
def _rescale(values: Floats, centre: float, scale: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = (values[i] - centre) / scale


@kernel
def _middle(values: Floats, about: float, of_sizes: bool) -> float:
    """The median of the values, or of their distances from `about`, taken as one of them."""
    step = (len(values) - 1) // _MOST_RANKED + 1
    sample = np.empty((len(values) - 1) // step + 1)
    for i in range(len(sample)):
        sample[i] = abs(values[i * step] - about) if of_sizes else values[i * step]
    return nth_smallest(sample, len(sample) // 2)


@kernel
def _inexact_part(values: Floats, centre: float, width: float) -> float:
    """Whole numbers, such as timestamps, have none.

    Nor do numbers whose last 12 bits are all zero, which rounding would hardly have made.
    """
    if centre == 0.0 or DATA_NOISE * abs(centre) > COARSEST_NOISE * width > 0.0:
        return 0.0
    are_whole, are_short = abs(centre) < 2.0**52, True
    for value in values:
        are_whole &= abs(value) >= 2.0**52 or float(int(value)) == value
        spread = 4097.0 * value  # Veltkamp's split, which rounds to 41 bits
        are_short &= spread - (spread - value) == value
        if not (are_whole or are_short):
            return abs(centre)
    return 0.0


@entry
def scale_columns(
    X: Floats2D, columns: Ints, is_centred: bool, out: Floats2D, offset: Floats, units: Floats2D
) -> None:
    """Fill `out` and `offset` for each of the `columns`. `units` gets X's centres and scales."""
    for at, j in enumerate(columns):
        units[0, j], units[1, j], offset[at] = _scale_column(X, j, is_centred, out[at])


@kernel
def _scale_column(X: Floats2D, j: int, is_centred: bool, out: Floats) -> tuple[float, float, float]:
    """The scale is the root of the mean square."""
    for i in range(len(out)):
        out[i] = X[i, j]
    low, high = _extremes(out)
    centre = _middle(out, 0.0, False) if is_centred else 0.0
    offset, largest = _inexact_part(out, centre, high - low), max(high - centre, centre - low)
    _rescale(out, centre, largest if largest > 0.0 else 1.0, out)
    if largest == 0.0:
        return centre, 1.0, offset
    squares = 0.0
    for value in out:  # in order, so that every machine gets the same scale for a checkpoint
        squares += value * value
    spread = math.sqrt(squares / len(out))
    _rescale(out, 0.0, spread, out)
    return centre, largest * spread, offset / (largest * spread)


@entry
def scale_target(y: Floats, is_centred: bool, out: Floats) -> tuple[float, float, float]:
    """The centre, scale and offset. The scale is a median deviation, which outliers leave alone."""
    low, high = _extremes(y)
    middle, largest = _middle(y, 0.0, False), max(high, -low)
    scale = _middle(y, middle, True)
    if scale == 0.0:
        scale = high - low
        for value in y:
            scale = scale if value == middle else min(scale, abs(value - middle))
    scale = max(scale, 1e-50 * largest) if high > low else largest if largest > 0.0 else 1.0
    centre = middle if is_centred else 0.0
    _rescale(y, centre, scale, out)
    return centre, scale, _inexact_part(y, centre, high - low) / scale


@entry
def find_independent(A: Floats2D, offset: Floats, independent: Bools) -> int:
    """Mark and count the columns that are no combination of earlier ones.

    Columns that are independent on some of the rows are so on all, which saves most passes.
    """
    count = 0
    for step in (A.shape[1] // (_SAMPLE_ROWS + 4 * len(A)) + 1, 1):
        shape = len(A), (A.shape[1] - 1) // step + 1
        columns, errors = np.empty(shape), np.empty(shape)
        for j in range(len(A)):
            for i in range(shape[1]):
                columns[j, i] = A[j, i * step]
                errors[j, i] = DATA_NOISE * (abs(columns[j, i]) + offset[j])
        mark_independent(columns, errors, independent)
        count = 0
        for is_kept in independent:
            count += is_kept
        if count == len(A) or step == 1:
            break
    return count
