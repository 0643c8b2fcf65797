"""Proving a switching fit in time linear in the rows: deal with the fits near it, then the rest.

Deal the rows into blocks, and give each a threshold so that these add up to the fit's cost. Any
better fit is below the threshold on some block. So if, on each block, all such fits lie in a region
around ours, then so does every better fit. A block is a small problem, whatever the number of rows.
"""

import math
from collections.abc import Generator

import numpy as np

from hybridopt.core import EPS, Floats, Ints
from hybridopt.search.assign.bounds import Region
from hybridopt.search.assign.driver import Assignments, by_what_they_tell, deal
from hybridopt.search.cells.driver import ModeCells
from hybridopt.search.engine import Frame, Walk
from hybridopt.search.engine.heuristics import best_modes
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Until
from hybridopt.search.localise.contraction import Anchor
from hybridopt.tracking import Search

_FEW_ROWS = 20


def localising(search: Search, frame: Frame) -> Generator[Activity, None, bool]:
    """Start again whenever the fit gets clearly better, and wait for that if it has no region."""
    while True:
        attempt = _Attempt(search, frame)
        if (yield from attempt.steps()):
            return True
        yield Until(attempt.is_outdated)


class _Attempt:
    def __init__(self, search: Search, frame: Frame) -> None:
        self._search, self._frame, self._cost = search, frame, search.objective
        self._inside = self._outside = 0.0  # bounds on the fits in and beyond the region

    def is_outdated(self) -> bool:
        return self._search.objective < 0.98 * self._cost

    def steps(self) -> Generator[Activity, None, bool]:
        search, frame = self._search, self._frame
        anchor = Anchor(frame, frame.from_design(best_modes(search, frame.design)))
        search.budget.check_time()
        if (region := anchor.region()) is None:
            return False
        cutoff = frame.from_user(search.cutoff())
        remainder = anchor.contract(search, region, cutoff)
        self._inside = cutoff if remainder is None else remainder.bound
        if not (yield from self._clear_outside(anchor, region)):
            return False
        if remainder is None:
            return True
        # What is left of a region that did shrink hangs on a few rows.
        has_shrunk = remainder.allowed.sum() - len(anchor.own) <= 2 * _FEW_ROWS
        walk = Walk(
            ModeCells(search, frame, few_rows=_FEW_ROWS if has_shrunk else 0, within=remainder),
            on_progress=lambda walk: self._prove(inside=min(walk.bound, cutoff)),
            is_moot=lambda _: self.is_outdated(),
        )
        yield walk
        return walk.is_complete

    def _clear_outside(self, anchor: Anchor, region: Region) -> Generator[Activity, None, bool]:
        count, most = _block_counts(anchor, region)
        while not self.is_outdated():
            blocks = blocks_around(self._frame, anchor, count)
            tree = Assignments(self._search, self._frame, region, blocks)
            patience = 8 * _usual_work(anchor) if count < most else math.inf
            yield (walk := self._block_walk(tree, blocks[2], patience))
            if tree.has_escaped:
                count = most = max(1, count // 3)
            elif walk.is_complete:
                return True
            else:
                count = min(4 * count, most)
        return False

    def _block_walk(self, tree: Assignments, thresholds: Floats, patience: float) -> Walk:
        """It gives up at more than `patience` work a block."""
        count, blocks_done = len(thresholds), 0

        def on_progress(walk: Walk) -> None:
            nonlocal blocks_done
            is_done = walk.finished_roots(count)
            blocks_done = int(is_done.sum())
            # A fit outside the region costs at least the threshold on each block that is done.
            proved = float(thresholds[is_done].sum()) * (1 - count * EPS)
            if not tree.has_escaped:
                self._prove(outside=walk.bound if count == 1 else proved)

        def is_moot(walk: Walk) -> bool:
            is_slow = walk.work > patience * (1 + blocks_done)
            return tree.has_escaped or is_slow or self.is_outdated()

        return Walk(tree, on_progress=on_progress, is_moot=is_moot)

    def _prove(self, *, inside: float = 0.0, outside: float = 0.0) -> None:
        self._inside, self._outside = max(self._inside, inside), max(self._outside, outside)
        least = min(self._inside, self._outside)
        self._search.prove(self._frame.as_bound(least, "a region, and blocks of rows outside it"))


def _block_counts(anchor: Anchor, region: Region) -> tuple[int, int]:
    """How many blocks to try first, and at most.

    Lower thresholds prune sooner, but a block must have the rows to pin a fit into the region.
    """
    rows, size = len(anchor.own), anchor.theta.size
    most = int(min(region.radius**2 * rows / (12 * size * anchor.cost), rows / (8 * size)))
    return max(1, min(int(anchor.cost / (0.2 * anchor.separation())), most)), max(1, most)


def _usual_work(anchor: Anchor) -> float:
    """A block tries at least every way to give each mode its first p rows."""
    modes, p = anchor.theta.shape
    ways = math.lgamma(modes * p + 1) - modes * math.lgamma(p + 1) - math.lgamma(modes + 1)
    return 5 * MILLISECOND + 3000 * math.exp(min(ways, 100))


def blocks_around(frame: Frame, anchor: Anchor, count: int) -> tuple[Ints, Ints, Floats]:
    """An order of the rows, the blocks' edges in it, and the anchor's cost on each block."""
    order, edges = deal(by_what_they_tell(frame, anchor.theta), count)
    return order, edges, np.add.reduceat(np.square(anchor.own)[order], edges[:-1])
