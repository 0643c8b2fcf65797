"""The rows in single precision, as the store of cells reads them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hybridopt.core.types import Floats, Ints, Singles2D
from hybridopt.kernels.data import Data
from hybridopt.kernels.intrinsics import LANES
from hybridopt.search.engine import Frame

SINGLE_EPS = 2.0**-23
# Positions in `ShortRows.table`, after the coordinates.
BLUR, SHARE = -2, -1


class ShortRows(NamedTuple):
    table: Singles2D  # one coordinate a row, padded with zeros to whole lanes
    data: Data
    noise: float  # the norm of all the blurs
    units: float  # how many units of a short integer make up the cutoff
    cost_at_origin: float  # at least the optimum
    typical: float  # roughly the best fit's sum of squares
    long: int  # the coordinate with the largest extent
    extent: Floats  # per coordinate: its largest size on a face
    spread: Floats  # per coordinate: its sum of squares
    pull: Floats  # per coordinate: the side with the largest product is halved
    handover: float = 0.0  # for absolute loss: a narrower cell is left to the full bounds


def short_rows(frame: Frame, extent: Floats, cutoff: float, ids: Ints) -> ShortRows:
    """A row's blur bounds the error in its product with any point of a face, and then some.

    It covers the frame's errors, and those of single precision. A sum of q products of stored
    numbers is off by at most (q + 3) / 2 times SINGLE_EPS times the row's size. Twice that is for
    the centre and the swing, and the rest is more than the later operations on them can lose.
    """
    size, count, power = len(extent), len(ids), frame.data.loss
    weights = (frame.values[-1] / np.bincount(ids))[ids]
    z = frame.values[:-1, ids] * weights ** (1 / power)
    blur = (2 * size + 16) * SINGLE_EPS * extent @ np.abs(
        z
    ) + 1e-18  # the constant is for underflow
    blur += 2 * frame.entry_error * extent.sum() * np.abs(z).sum(axis=0)
    # A lane then holds four times its part of the cutoff, and one row 128 times its part.
    units = min(2.0**14 * LANES, 2.0**9 * count)
    table = aligned((size + 2, -(-count // LANES) * LANES), np.float32)
    table[:, count:], table[:size, :count], table[BLUR, :count] = 0, z, blur
    table[SHARE, :count] = 1.25 * units * weights / weights.sum()  # what other modes might ask
    spread = np.square(z).sum(axis=1)
    pull = np.sqrt(np.append(spread[:-1], spread[:-1].max()))
    cost_at_origin = float(np.sum(np.abs(z[-1]) ** power))
    typical = count * (min(cutoff, cost_at_origin) / count) ** (2 / power)
    noise, long = math.sqrt(blur @ blur), int(extent.argmax())
    return ShortRows(
        table, frame.data, noise, units, cost_at_origin, typical, long, extent, spread, pull
    )


def with_copies(frame: Frame, theta: Floats) -> Ints:
    """The rows in order, then copies of those that cost much at the origin or at the modes `theta`.

    Copies share their row's weight, which leaves every cost as it is, and no lane fills up.
    """
    *columns, y, weights = frame.values
    sizes = np.abs([y, np.abs(y - theta @ columns).min(axis=0)])
    losses = weights * sizes**frame.data.loss
    shares = losses / (losses.sum(axis=1, keepdims=True) + 1e-300)
    rows = np.arange(len(y))
    return np.append(rows, np.repeat(rows, (2 * LANES * shares.max(axis=0)).astype(int)))


def aligned(shape: tuple[int, int], dtype: type) -> NDArray[Any]:
    """An empty array that starts on a line of the cache, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
