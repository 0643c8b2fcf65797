"""The rows on a ring, each with a share of the cutoff.

Take a fit that costs less than the cutoff, go round the ring once, and keep a total of its losses
less the shares. Start after the last row at which that total is highest. From there, every run of
rows costs less than its shares. So a search may try each start, label the rows in order, and give
up as soon as a run is over its shares.

Any shares and any order are correct. With shares in proportion to the best fit's losses, a run can
call one of that fit's inliers an outlier only after it has saved as much elsewhere.
"""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import inlined
from hybridopt.kernels.data import EPS
from hybridopt.search.engine import Frame
from hybridopt.search.engine import stack as st

# A node looks this many rows ahead.
WINDOW = 32
# A node is a labelled run. These are positions in its marks, and for SHARES in its costs.
START, LENGTH, SHARES = st.GROUP, st.ACTIVE, st.SETTLED

_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Ring(NamedTuple):
    """Each array goes on round the ring for a WINDOW past its end."""

    rows: Floats2D  # (x, y) times the root of the weight
    squares: Floats  # |x|^2 of those
    ahead: Floats  # the sum of that over the window that begins here
    prices: Floats  # the loss as an outlier
    shares: Floats  # fractions of the cutoff, raised by more than the rounding of any sum
    ids: Ints
    entry_error: float
    radius: float  # fits with a smaller norm are left out


def order_and_shares(frame: Frame) -> tuple[Ints, Floats]:
    """The shares follow the fit at the frame's origin."""
    y, weights = frame.values[-2:]
    losses = np.minimum(weights * y * y, weights * frame.design.epsilon**2) + 1e-200
    ids = np.resize(_order(np.abs(y), weights), len(y) + WINDOW)
    return ids, losses[ids] * ((1 + 8 * len(ids) * EPS) / losses.sum()) + 1e-30  # for underflow


def make_ring(frame: Frame, radius: float, ids: Ints, shares: Floats) -> Ring:
    weights = frame.values[-1]
    prices = weights * frame.design.epsilon**2
    rows = frame.values[:-1].T[ids] * np.sqrt(weights[ids, None])
    squares = np.einsum("ij,ij->i", rows[:, :-1], rows[:, :-1])
    ahead = np.convolve(squares, np.ones(WINDOW))[WINDOW - 1 :]
    error = frame.entry_error + 2 * EPS
    return Ring(np.ascontiguousarray(rows), squares, ahead, prices[ids], shares, ids, error, radius)


def _order(sizes: Floats, weights: Floats) -> Ints:
    """Every run gets a like mix of residuals, from rows of like weight.

    One heavy row's share would pay for many light outliers, so the weights rise and fall again.
    """
    grades = np.round(np.log2(weights / weights.max() + 1e-30))
    turns = np.where(grades % 2 == 0, grades, -grades)
    ranked = np.lexsort((sizes, turns))
    for rows in np.split(ranked, np.flatnonzero(np.diff(turns[ranked])) + 1):
        rows[np.argsort(np.arange(len(rows)) * _GOLDEN_RATIO % 1)] = rows.copy()
    return ranked


@inlined
def next_row(ring: Ring, node: Ints) -> int:
    at, rows = node[START] + node[LENGTH], len(ring.rows) - WINDOW
    return int(at if at < rows else at - rows)


@inlined
def rows_in_view(ring: Ring, node: Ints) -> int:
    return int(min(WINDOW, len(ring.rows) - WINDOW - node[LENGTH]))
