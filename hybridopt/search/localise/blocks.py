"""Showing that every fit which beats the cutoff lies in a region.

Deal the rows into blocks, and give each a threshold so that these add up to the anchor's cost. Any
better fit is below the threshold on some block. So if, on each block, all such fits lie in the
region, then so does every better fit. A block is a small problem, whatever the number of rows.

Such a fit is also below the cutoff on the stand-ins. So each block may take them as further rows,
at any fraction of their weight, if its threshold rises by that fraction of the cutoff.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from hybridopt.core import EPS, Floats, Ints
from hybridopt.fitting.standardise import kernel_data, on_rows
from hybridopt.search.assign.bounds import Region
from hybridopt.search.assign.closest import row_costs
from hybridopt.search.assign.driver import Assignments, deal
from hybridopt.search.engine import Frame, Walk, new_walk
from hybridopt.search.engine.schedule import MILLISECOND, Activity, SideBySide, Steps
from hybridopt.search.localise.anchor import Anchor
from hybridopt.tracking import Notes
from hybridopt.tracking.notes import digest

Proof = Generator[Activity, None, bool]

# Many rows are searched a batch at a time, so that no thread copies them all. A batch takes short
# runs of rows from all over the data, which may be sorted by mode.
_ROWS_A_BATCH, _ROWS_A_RUN = 1 << 16, 32
# Stand-ins raise a block's threshold, and so let a fit stray, by this share of the region.
_SLACK = 0.15
# That pays only if a block has many ways to begin, and if the stand-ins charge a misplaced mode
# some share of the threshold.
_FEWEST_WAYS, _LEAST_CHARGE = 1000, 0.1


class Outside:
    def __init__(
        self,
        anchor: Anchor,
        region: Region,
        stand_ins: Floats,
        cutoff: float,
        prove: Callable[[float], None],
        is_outdated: Callable[[], bool],
        notes: Notes,
    ) -> None:
        """`prove` takes bounds on the fits that lie outside the region and beat the cutoff."""
        self._anchor, self._region, self._stand_ins = anchor, region, stand_ins
        self._cutoff, self._prove, self._is_outdated = cutoff, prove, is_outdated
        self._notes = (
            notes.section(digest(region, stand_ins)) if anchor.search.is_lasting else Notes()
        )
        rows, size = len(anchor.labels), anchor.theta.size
        noise = max(anchor.cost / rows, 1e-300)
        self._room = region.radius**2 / (rows * noise)
        # Lower thresholds prune sooner, but a block needs the rows to pin a fit into the region.
        self._fewest_rows = max(12 * size / self._room, 8 * size)
        self._rows = min(max(0.2 * anchor.separation / noise, self._fewest_rows), rows)
        self._slack = min(_SLACK * self._room, 3.0)
        charge = stand_ins[:, -1, 0].sum() * anchor.separation / (noise * len(anchor.theta) ** 2)
        helps = charge * self._slack >= _LEAST_CHARGE and _ways(anchor) >= _FEWEST_WAYS
        self._in_blocks = stand_ins if helps else stand_ins[:0]
        relief = 1 + min(10 * charge * self._slack, 1e3) ** 2 if helps else 1.0
        self.work_of_blocks = rows * (500 + 12 * _ways(anchor) / relief)  # roughly

    def by_stand_ins(self) -> Proof:
        """One block, with no rows of its own."""
        anchor = self._anchor
        blocks = np.empty(0, np.int64), np.zeros(2, np.int64), np.array([self._cutoff])
        tree = Assignments(anchor.search, anchor.frame, self._region, blocks, self._stand_ins)
        walk = new_walk(
            tree,
            self._notes.section("stand-ins"),
            on_progress=lambda _: None,
            is_moot=lambda _: tree.has_escaped,
        )
        yield walk
        if is_cleared := walk.is_complete and not tree.has_escaped:
            self._prove(self._cutoff)
        return is_cleared

    def by_blocks(self) -> Proof:
        """If even one block a batch lets a fit escape, all rows are searched as one."""
        anchor, rows = self._anchor, len(self._anchor.labels)
        count = max(1, int(rows / max(_ROWS_A_BATCH, 4 * self._rows)))
        # A batch's notes hold only for the same division, whatever this machine's rounding gives.
        count = self._notes.setdefault("batches", count)
        proved = np.zeros(count)
        yield (batches := SideBySide(Steps(self._batch(at, proved)) for at in range(count)))
        if batches.is_conclusive or self._is_outdated():
            return batches.is_conclusive
        walk = new_walk(
            Assignments(anchor.search, anchor.frame, self._region),
            self._notes.section("all rows"),
            on_progress=lambda walk: self._prove(walk.bound),
            is_moot=lambda _: self._is_outdated(),
        )
        yield walk
        return walk.is_complete

    def _batch(self, at: int, proved: Floats) -> Proof:
        notes = self._notes.section(f"batch {at}")
        if "is_cleared" not in notes:
            is_cleared = yield from self._tries(at, proved, notes)
            notes.update(is_cleared=is_cleared, proved=float(proved[at]))
        self._prove_batch(at, proved, notes["proved"])
        return bool(notes["is_cleared"])

    def _prove_batch(self, at: int, proved: Floats, bound: float) -> None:
        proved[at] = max(proved[at], bound)
        self._prove(float(proved.sum()) * (1 - (len(proved) + 1) * EPS))

    def _tries(self, at: int, proved: Floats, notes: Notes) -> Proof:
        """Find a size of block that is neither slow nor too small, and pass it to later batches."""
        frame = _batch_of(self._anchor.frame, at, len(proved))
        rows, fewest = notes.get("rows", (self._rows, self._fewest_rows))
        while not self._is_outdated():
            notes.update(rows=(rows, fewest))
            count = max(1, int(len(frame.design.y) / rows))
            if count == 1 and len(proved) == 1 and len(self._in_blocks) == 0:
                break
            usual_work = 5 * MILLISECOND + 3000 * _ways(self._anchor)
            patience = 8 * usual_work if rows > fewest else math.inf
            tree, walk = self._walk(frame, count, patience, at, proved, notes)
            yield walk
            if walk.is_complete and not tree.has_escaped:
                return True
            if not tree.has_escaped:
                rows = max(rows / 4, fewest)
            elif count == 1:
                break
            else:
                rows = fewest = 3 * rows
                self._fewest_rows *= 1.1
            self._rows = max(min(self._rows, rows), self._fewest_rows)
        return False

    def _walk(
        self, frame: Frame, count: int, patience: float, at: int, proved: Floats, notes: Notes
    ) -> tuple[Assignments, Walk]:
        """It gives up at more than `patience` work a block."""
        anchor, stand_ins, blocks_done = self._anchor, self._in_blocks.copy(), 0
        order, edges, thresholds = blocks_around(frame, anchor.theta, count)
        fraction = self._slack * len(order) / (count * len(anchor.labels))
        stand_ins[:, -1] *= fraction
        rise = fraction * self._cutoff if len(stand_ins) else 0.0
        blocks = order, edges, (thresholds + rise) * (1 + 4 * EPS)
        tree = Assignments(anchor.search, frame, self._region, blocks, stand_ins)
        tree.can_travel = len(proved) == 1  # a worker would remake it for all rows

        def on_progress(walk: Walk) -> None:
            nonlocal blocks_done
            is_done = walk.finished_roots(count)
            blocks_done = int(is_done.sum())
            if not tree.has_escaped:
                # A fit outside the region costs at least the threshold on each block that is done.
                self._prove_batch(at, proved, thresholds[is_done].sum() * (1 - count * EPS))

        def is_moot(walk: Walk) -> bool:
            is_slow = walk.work > patience * (1 + blocks_done)
            return tree.has_escaped or is_slow or self._is_outdated()

        walkers = 1 if len(proved) > 1 else None
        return tree, new_walk(
            tree, notes, walkers=walkers, on_progress=on_progress, is_moot=is_moot
        )


def _batch_of(frame: Frame, at: int, count: int) -> Frame:
    if count == 1:
        return frame
    total = len(frame.design.y)
    starts = np.arange(at * _ROWS_A_RUN, total, count * _ROWS_A_RUN)
    rows = (starts[:, None] + np.arange(_ROWS_A_RUN)).ravel()
    design = on_rows(frame.design, rows := rows[rows < total])
    values = frame.values.take(rows, axis=1)
    return replace(frame, design=design, data=kernel_data(design), values=values)


def _ways(anchor: Anchor) -> float:
    """A block tries at least every way to give each mode its first p rows."""
    modes, p = anchor.theta.shape
    ways = math.lgamma(modes * p + 1) - modes * math.lgamma(p + 1) - math.lgamma(modes + 1)
    return math.exp(min(ways, 100))


def blocks_around(frame: Frame, theta: Floats, count: int) -> tuple[Ints, Ints, Floats]:
    """An order of the rows, the blocks' edges in it, and the cost of `theta` on each block."""
    costs, tells = np.empty((2, len(frame.design.y)))
    row_costs(frame.values, theta, costs, tells)
    order, edges = deal(tells.argsort(), count)
    return order, edges, np.add.reduceat(costs[order], edges[:-1])
