"""The rows in single precision, as the store of cells reads them."""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Singles2D
from hybridopt.kernels.data import Data
from hybridopt.kernels.intrinsics import LANES
from hybridopt.search.engine import Frame

SINGLE_EPS = 2.0**-23
# Positions in `ShortRows.table`, after the coordinates.
BLUR, SHARE = -2, -1


class ShortRows(NamedTuple):
    table: Singles2D  # one coordinate a row, padded with zeros to whole lanes
    noise: float  # bounds the norm of the errors in z . v over all rows, for any v in a face
    data: Data
    units: float  # how many units of a short integer make up the cutoff
    cost_at_origin: float  # at least the optimum
    extent: Floats  # per coordinate: its largest size on a face
    spread: Floats  # per coordinate: its sum of squares
    pull: Floats  # per coordinate: the side with the largest product is halved


def short_rows(frame: Frame, extent: Floats) -> ShortRows:
    """A coordinate with an extent above 1 is left out, and its largest effect joins the blur.

    The rules still hold with v equal to w in that coordinate, since they hold for any v.

    The blur also covers the frame's errors, and those of single precision. A sum of q products
    of stored numbers is off by at most (q + 3) / 2 times SINGLE_EPS times the row's size. What is
    left of the blur is more than the later operations on a size or a swing can lose.
    """
    size, count, power = len(extent), frame.values.shape[1], frame.data.loss
    weights, is_left_out = frame.values[-1], extent > 1
    z = frame.values[:-1] * weights ** (1 / power)
    kept = z * ~is_left_out[:, None]
    errors = (2 * size + 16) * SINGLE_EPS * np.abs(kept).sum(axis=0)
    errors += 2 * frame.entry_error * extent.sum() * np.abs(z).sum(axis=0)
    # A lane then holds four times its part of the cutoff, and one row 128 times its part.
    units = min(2.0**14 * LANES, 2.0**9 * count)
    table = np.zeros((size + 2, -(-count // LANES) * LANES), np.float32)
    table[:size, :count] = kept
    table[BLUR, :count] = errors + 1.001 * extent @ np.abs(z - kept) + 1e-30
    table[SHARE, :count] = 1.25 * units * weights / weights.sum()  # what other modes might ask
    spread = np.square(kept).sum(axis=1)
    pull = np.sqrt(spread)
    pull[-1] = pull[:-1].max()
    noise = math.sqrt(errors @ errors) + 1e-15  # the constant covers underflow
    cost_at_origin = float(np.sum(np.abs(z[-1]) ** power))
    return ShortRows(table, noise, frame.data, units, cost_at_origin, extent, spread, pull)
