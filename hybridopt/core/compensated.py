"""Residuals in twice the working precision, for fits whose terms cancel.

A number is a pair of floats, high and low. The rounding error of a sum or a product of floats is
itself a float (Knuth; Dekker, 1971), and goes into the low part.
"""

import numpy as np

from hybridopt.core.fit import Affine
from hybridopt.core.types import Floats, Ints

Pair = tuple[Floats, Floats]

_SPLITTER = 2.0**27 + 1
_ENTRIES_AT_ONCE = 1 << 14  # so that the many passes stay in the cache
_FEW_COLUMNS = 30


def residuals(
    modes: Affine, X: Floats, y: Floats, labels: Ints | None = None, signs: Ints | None = None
) -> Floats:
    """Fit less y, by mode and row. With `labels` or with hinges' `signs`, there is one mode."""
    count = len(modes.coef) if labels is None else 1
    is_wide = X.shape[1] > max(_FEW_COLUMNS, len(modes.coef) // count)
    step, parts = max(1, _ENTRIES_AT_ONCE // (X.shape[1] // 2 if is_wide else count)), []
    for rows in (slice(first, first + step) for first in range(0, len(y), step)):
        own = np.arange(count)[:, None] if labels is None else labels[None, rows]
        total = (modes.intercept[own], np.zeros(1))
        if is_wide:
            high, low = (np.take_along_axis(v, own, 0) for v in _products(modes.coef, X[rows]))
            total = _add(total, (high, low))
        for j in range(0 if is_wide else X.shape[1]):
            total = _add(total, _product(modes.coef[own, j], X[rows, j]))
        if signs is not None:
            total = _sum_of_hinges(total, signs)
        parts.append(np.add(*_add(total, (-y[rows], np.zeros(1)))))
    return np.hstack(parts)


def _products(coef: Floats, X: Floats) -> Pair:
    """coef @ X.T by a few matrix products (Ozaki, Ogita, Oishi and Rump, 2012).

    Each row is cut into slices so short that a sum of their products is exact. Only products that
    are 2^-36 of the largest term, or less, are rounded.
    """
    bits = (53 - X.shape[1].bit_length()) // 2 - 1
    units = np.ldexp(1.0, np.frexp(np.abs(X).max(axis=0))[1])
    coef, X = coef * units, X / units
    (a, b, c), (d, e, f) = _slices(coef, bits), _slices(X, bits)
    total = _add((a @ d.T, np.zeros(1)), (a @ e.T, np.zeros(1)))
    return _add(total, (b @ d.T, c @ d.T + (b + c) @ e.T + coef @ f.T))


def _slices(rows: Floats, bits: int) -> tuple[Floats, Floats, Floats]:
    shift = np.ldexp(1.5, np.frexp(np.abs(rows).max(axis=1, keepdims=True))[1] + 52 - bits)
    first = (rows + shift) - shift
    rest, shift = rows - first, np.ldexp(shift, -bits)
    second = (rest + shift) - shift
    return first, second, rest - second


def _sum_of_hinges(values: Pair, signs: Ints) -> Pair:
    high, low = values
    total = (high[:1], low[:1])
    for k, sign in enumerate(signs, 1):
        factor = sign * (high[k] + low[k] > 0)
        total = _add(total, (factor * high[k], factor * low[k]))
    return total


def _add(left: Pair, right: Pair) -> Pair:
    high = left[0] + right[0]
    taken = high - left[0]
    return high, (left[0] - (high - taken)) + (right[0] - taken) + (left[1] + right[1])


def _product(left: Floats, right: Floats) -> Pair:
    (a, b), (c, d), high = _halves(left), _halves(right), left * right
    return high, ((a * c - high) + a * d + b * c) + b * d


def _halves(values: Floats) -> Pair:
    """Parts of 26 bits, whose products are exact."""
    scaled = _SPLITTER * values
    upper = scaled - (scaled - values)
    return upper, values - upper
