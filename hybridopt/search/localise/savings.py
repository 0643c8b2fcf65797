"""What one mode can save on the rows, if each row has a price that it would otherwise pay.

A mode saves (price - loss)+ on a row. Whatever the prices, a row's least loss over the modes is at
least its price less the savings of all modes. So a fit costs at least the sum of the prices less
each mode's savings, and the modes can be bounded one at a time.

A residual is linear in the row and in the mode. A point of a box is the mean of its corners, drawn
independently along each axis, and the residual's variance is then at most the sum of the squares
of (half width * slope). Its square at the point is its mean square less that variance. So the
savings at the point are at most their mean over the corners, if the variance is added to the price.
That is used twice: for a row in a box of the grid, and for a mode in a cell.
"""

import numpy as np

from hybridopt.core import EPS
from hybridopt.core.types import Floats, Singles, Singles2D
from hybridopt.kernels.compiler import entry, summing_loop
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.grid import LARGEST_RESIDUAL, Sheet, residual_unit, sheets_of

MOST_COLUMNS = 4
_PRICE, _WEIGHT, _RUN = MOST_COLUMNS + 1, MOST_COLUMNS + 2, 1024
# The usual price in squared units of residuals, and the cube's width over what the fit needs.
_USUAL_PRICE, _ROOM = 45.0, 1.3


def scale_of(anchor: Anchor) -> float:
    """The half width of a cube that holds the anchor's modes."""
    return _ROOM * float(np.ptp(anchor.theta, axis=0).max()) / 2


class Savings:
    """The point (x, t) is the mode `centre + scale * x / t`, with its residuals times t.

    Attributes:
        total: at most the sum of the prices. A row's is the mean of those of its grid points.
        extents: how far a step of 1 along each axis moves the residuals.
    """

    def __init__(self, anchor: Anchor, steps: int) -> None:
        theta, self._unit, self._cost = anchor.theta, residual_unit(anchor), anchor.cost
        self.centre = (theta.max(axis=0) + theta.min(axis=0)) / 2
        self.scale, self._budget = scale_of(anchor), anchor.search.budget
        self._modes, p = (theta - self.centre) / self._unit, len(self.centre)
        self._sheets = sheets_of(anchor, steps)
        self.size = sum(len(sheet.weights) for sheet in self._sheets)
        # The frame's error, and rounding in double precision, move a residual by at most this.
        reach = (1 + 2 * np.abs(theta).sum() + p * self.scale) / self._unit + LARGEST_RESIDUAL
        self._slip = 4 * p * (anchor.frame.entry_error + (p + 8) * EPS) * reach
        prices = self._prices()
        self.total = (1 - 1e-6) * sum(sheet.weights @ each for sheet, each in prices)
        self._tables = [self._table(sheet, each) for sheet, each in prices]
        self.extents = np.sqrt(sum(np.square(t[: p + 1]).sum(axis=1) for t in self._tables))

    def _prices(self) -> list[tuple[Sheet, Floats]]:
        """The anchor's modes save about equally much, and next to nothing on each other's rows."""
        caps, levels = [], np.full(len(self._modes), _USUAL_PRICE)
        on_others = np.full(len(levels), 1e-3 * self._cost)
        for mode, points, weights, halves in self._sheets:
            self._budget.check_time()
            shifts = self._modes[mode] - self._modes
            variances = np.square(shifts) @ halves[:-1] ** 2 + halves[-1] ** 2
            losses = np.square(shifts @ points[:-1] + points[-1]) - variances[:, None]
            losses[mode] = np.inf
            caps.append(np.maximum(losses.min(axis=0), 0.0))
            on_others += np.maximum(-losses, 0.0) @ weights
        for _ in range(8):
            self._budget.check_time()
            saved = on_others.copy()
            for (mode, points, weights, _), cap in zip(self._sheets, caps, strict=True):
                gains = np.minimum(cap, levels[mode]) - points[-1] ** 2
                saved[mode] += weights @ np.maximum(gains, 0.0)
            levels *= saved.mean() / saved
        return [(s, np.minimum(c, levels[s.mode])) for s, c in zip(self._sheets, caps, strict=True)]

    def _table(self, sheet: Sheet, prices: Floats) -> Singles:
        """The residuals' slopes along the axes, the prices and the weights, in the anchor's cost.

        If a computed residual is off by `slip`, the loss is at least 0.999 of its square less
        1000 slip^2. The factor 1.002 on all that a loss is taken from covers that 0.999, and its
        own rounding. A row's slip may be put on each corner of its box, as their mean then has it.
        """
        self._budget.check_time()
        points, weights, p = sheet.points, sheet.weights / self._cost, len(self.centre)
        table = np.zeros((_WEIGHT + 1, len(weights)))
        table[:p] = -self.scale / self._unit * points[:p]
        table[p] = points[p] + self._modes[sheet.mode] @ points[:p]
        slip = self._slip + 1e-6 * np.abs(table).sum(axis=0)
        table *= np.sqrt(weights)
        table[_PRICE], table[_WEIGHT] = 1.002 * weights * (prices + 1000 * slip**2), weights
        return table.astype(np.float32)

    def at_corners(self, corners: Floats, halves: Floats) -> Floats:
        """On a cell with these half widths, no mode saves more than the most at its corners."""
        saved, x, t = np.zeros(len(corners)), corners[:, :-1], corners[:, -1:]
        padded = np.zeros((len(corners), _PRICE), np.float32)
        padded[:, : len(halves)] = corners
        for sheet, table in zip(self._sheets, self._tables, strict=True):
            slopes = np.hstack([t * self._modes[sheet.mode] - self.scale / self._unit * x, t])
            variances = np.square(slopes) @ sheet.halves**2  # convex, so its mean is no less
            add_savings(table, padded, 1.002 * variances, 1.002 * halves**2, saved)
        return (1.001 * saved + 1e-20) * self._cost  # for the sum of each run, and underflow


@summing_loop
def _saved_at_two(
    table: Singles2D, start: int, prices: Singles, corners: Singles2D, variances: Floats
) -> tuple[float, float]:
    """At the first and the last of the corners, which so share each load of a point."""
    a, b, c = table[0, start:], table[1, start:], table[2, start:]
    d, e, weights = table[3, start:], table[4, start:], table[_WEIGHT, start:]
    one, two, rises = corners[0], corners[-1], (np.float32(variances[0]), np.float32(variances[-1]))
    first = second = zero = np.float32(0.0)
    for i, price in enumerate(prices):
        x = one[0] * a[i] + one[1] * b[i] + one[2] * c[i] + one[3] * d[i] + one[4] * e[i]
        y = two[0] * a[i] + two[1] * b[i] + two[2] * c[i] + two[3] * d[i] + two[4] * e[i]
        first += max(price + rises[0] * weights[i] - x * x, zero)
        second += max(price + rises[1] * weights[i] - y * y, zero)
    return float(first), float(second)


@entry
@summing_loop
def add_savings(
    table: Singles2D, corners: Singles2D, variances: Floats, squared_halves: Floats, saved: Floats
) -> None:
    for start in range(0, table.shape[1], _RUN):
        prices = table[_PRICE, start : start + _RUN].copy()
        for j, square in enumerate(squared_halves):
            slopes, factor = table[j, start:], np.float32(square)
            for i in range(len(prices)):
                prices[i] += factor * slopes[i] * slopes[i]
        for at in range(0, len(corners), 2):
            sums = _saved_at_two(table, start, prices, corners[at : at + 2], variances[at : at + 2])
            saved[at] += sums[0]
            if at + 1 < len(corners):
                saved[at + 1] += sums[1]
