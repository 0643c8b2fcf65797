"""PWA regression with a gate of one column: narrowing down where the breaks can lie.

Each round bounds the cost with a break in each interval of positions, drops the intervals that
cannot beat the best fit, and cuts up the others. Once all are single positions, the bound is exact.
"""

import math

import numpy as np

from hybridopt.core import Design, Fit, Floats, Ints, Loss
from hybridopt.fitting.refit import fit_modes
from hybridopt.search.engine.frame import make_frame
from hybridopt.search.segments.paths import Breaks, extend_paths
from hybridopt.tracking import SLICE_OPERATIONS, Search

_RULE = "shortest paths over intervals of breaks"


class BreakSearch:
    def __init__(self, search: Search, design: Design) -> None:
        assert design.gate is not None
        self._search, self._design, self._gate = search, design, design.gate
        self._frame = make_frame(design)
        self._order = np.argsort(self._gate.matrix[-1])
        self._x, noise = self._gate.matrix[-1, self._order], self._gate.noise()[-1, self._order]
        self._values = self._frame.values.take(self._order, axis=1)
        is_cut = np.diff(self._x) > noise[1:] + noise[:-1]
        # A break may come after any of these numbers of rows. Intervals are ranges of them.
        self._cuts = np.r_[0, np.flatnonzero(is_cut) + 1, len(self._x)]

    def run(self) -> None:
        search, design, end = self._search, self._design, len(self._cuts) - 1
        low, high = np.array([0, 1, end]), np.array([0, end - 1, end])
        low, high = low[low <= high], high[low <= high]
        rest = np.zeros((len(low), design.modes + 1))
        rest[1:, 0] = rest[:-1, -1] = np.inf
        # Sums ignore a box, and are too coarse to tell paths apart that nearly tie.
        use_sums = design.loss is Loss.L2 and search.box is None
        while True:
            low, high, rest = _divided(low, high, rest, 96 if use_sums else 24)
            first, last = self._cuts[low], self._cuts[high]
            pieces = self._frame.sums_between(np.column_stack([first, last]).ravel(), self._values)
            cutoff = self._cutoff()
            breaks = Breaks(self._order, first, last, pieces, rest, *_fresh(rest))
            forward = self._paths(breaks, use_sums, cutoff)
            if forward.paid[-1, -1] < cutoff:
                self._offer((low + high)[_shortest(forward)] // 2)
            search.prove(self._frame.as_bound(min(forward.paid[-1, -1], cutoff), _RULE))
            is_exact = bool((low == high).all())
            if search.is_closed or forward.paid[-1, -1] >= cutoff or (is_exact and not use_sums):
                return
            cutoff = self._cutoff()
            rest = _flipped(self._paths(_mirrored(forward), use_sums, cutoff).paid)
            rest[forward.paid + rest >= cutoff] = np.inf
            alive = rest.min(axis=1) < np.inf
            if not (alive[0] and alive[-1]):
                search.prove(self._frame.as_bound(cutoff, _RULE))
                return
            low, high, rest = low[alive], high[alive], rest[alive]
            use_sums = use_sums and not is_exact

    def _cutoff(self) -> float:
        return self._frame.from_user(self._search.cutoff())

    def _paths(self, breaks: Breaks, use_sums: bool, cutoff: float) -> Breaks:
        frame, cursor = self._frame, np.zeros(2, np.int64)
        least, work = self._design.min_size, int(SLICE_OPERATIONS)
        while cursor[0] < len(breaks.first):
            self._search.budget.check_limits()
            extend_paths(
                frame.data, breaks, least, frame.moment_error, use_sums, cutoff, cursor, work
            )
            self._search.budget.count(1)
        return breaks

    def _offer(self, cuts: Ints) -> None:
        """Offer the modes between these cuts, after moving each cut to where they fit best."""
        design, labels = self._design, np.empty(len(self._order), np.int64)
        for is_last in (False, False, True):
            self._search.budget.check_time()
            sizes = np.diff(self._cuts[cuts])
            labels[self._order] = np.repeat(np.arange(design.modes), sizes)
            theta = fit_modes(design, labels)
            if is_last or not self._move(cuts, self._frame.from_design(theta)):
                break
        # Mode k + 1 overtakes mode k at their break. An empty mode trails the first that has rows.
        used, positions = np.flatnonzero(sizes), self._cuts[cuts]
        breaks = (self._x[positions[used[1:]] - 1] + self._x[positions[used[1:]]]) / 2
        gate = np.zeros((design.modes, len(self._gate.matrix)))
        gate[:, 0] = -1.0
        gate[used, -1] = np.arange(len(used))
        gate[used, 0] = np.r_[0.0, -np.cumsum(breaks)]
        self._search.offer(Fit(design.to_data(theta), self._gate.to_data(gate)))

    def _move(self, cuts: Ints, theta: Floats) -> bool:
        before, least = cuts.copy(), self._design.min_size
        for k in range(1, len(cuts) - 1):
            allowed = self._cuts[cuts[k - 1] : cuts[k + 1] + 1]
            values = self._values[:, allowed[0] : allowed[-1]]
            losses = self._design.loss.of(np.abs(values[-2] - theta[k - 1 : k + 1] @ values[:-2]))
            running = np.r_[0.0, np.cumsum(values[-1] * (losses[0] - losses[1]))]
            costs = running[allowed - allowed[0]]
            costs[np.minimum(allowed - allowed[0], allowed[-1] - allowed) < least] = math.inf
            if costs.min() < costs[cuts[k] - cuts[k - 1]]:
                cuts[k] = cuts[k - 1] + costs.argmin()
        return bool((cuts != before).any())


def _fresh(rest: Floats) -> tuple[Floats, Ints]:
    paid = np.full(rest.shape, np.inf)
    paid[0, 0] = 0.0
    return paid, np.zeros(rest.shape, np.int64)


def _flipped(table: Floats) -> Floats:
    return np.ascontiguousarray(table[::-1, ::-1])


def _mirrored(breaks: Breaks) -> Breaks:
    """The same intervals from the other end, where what was paid is what is left to pay."""
    rest = _flipped(np.where(np.isfinite(breaks.rest), breaks.paid, np.inf))
    count = len(breaks.rows)
    first, last = count - breaks.last[::-1], count - breaks.first[::-1]
    rows, pieces = breaks.rows[::-1].copy(), breaks.pieces[::-1].copy()
    return Breaks(rows, first, last, pieces, rest, *_fresh(rest))


def _shortest(breaks: Breaks) -> list[int]:
    path = [len(breaks.first) - 1]
    for k in range(breaks.paid.shape[1] - 1, 0, -1):
        path.append(int(breaks.parent[path[-1], k]))
    return path[::-1]


def _divided(low: Ints, high: Ints, rest: Floats, wanted: int) -> tuple[Ints, Ints, Floats]:
    """Cut each interval in two, or in more if that gives fewer than `wanted`."""
    widths = high - low + 1
    parts = np.minimum(widths, max(2, wanted // max(1, int((widths > 1).sum()))))
    parent = np.repeat(np.arange(len(low)), parts)
    index = np.arange(len(parent)) - np.repeat(np.cumsum(parts) - parts, parts)
    start, width, count = low[parent], widths[parent], parts[parent]
    return start + index * width // count, start + (index + 1) * width // count - 1, rest[parent]
