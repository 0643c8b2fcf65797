"""The fits far from the best one: the search over runs, and an estimate of its work."""

import math
from typing import Any, Self

import numpy as np

from hybridopt.core import Floats, Ints
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine import Frame, Tree, Walker, new_walker
from hybridopt.search.engine import stack as st
from hybridopt.search.outliers.descent import search_runs
from hybridopt.search.outliers.labelling import offer_inliers
from hybridopt.search.outliers.ring import START, WINDOW, make_ring, order_and_shares
from hybridopt.tracking import Bound, Search


class Runs(Tree):
    """The fits beyond `radius` from the frame's origin. The others cost at least `inside`."""

    name, rule = "runs", "runs of rows on a ring"

    def __init__(
        self,
        search: Search,
        frame: Frame,
        radius: float = 0.0,
        inside: float = math.inf,
        ring: tuple[Ints, Floats] | None = None,
    ) -> None:
        super().__init__(search, frame)
        ring = ring or order_and_shares(frame)
        self._ring, self._inside = make_ring(frame, radius, *ring), inside
        self.arguments = frame.coordinates, radius, ring

    @classmethod
    def remade(cls, search: Search, *arguments: Any) -> Self:
        coordinates, radius, ring = arguments
        return cls(search, frame_for_modes(search).at(*coordinates), radius, ring=ring)

    @property
    def bytes_a_walker(self) -> int:
        return 32 * len(self._ring.ids)

    def start(self) -> Walker:
        """Walkers share the ring, so their tables hold only labels."""
        size, rows = self._ring.rows.shape[1], len(self.frame.design.y)
        shape = {"p": size - 1, "units": 0, "cell": 0, "sums": 0, "options": WINDOW + 1}
        walker = new_walker(np.empty((0, rows)), 1, roots=rows, **shape)
        factors = np.zeros((len(walker.stack.marks), size + 1, max(size, 3)))
        walker.stack = walker.stack._replace(sums=factors)
        walker.scratch = walker.scratch._replace(work=np.zeros((size + 2, size + WINDOW)))
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        state = (walker.stack, walker.table.masks, walker.scratch.work)
        return search_runs(self.frame.data, self._ring, *state, cutoff, work, nodes)

    def collect_fits(self, walker: Walker, outcome: int) -> float:
        if outcome != st.LEAF:
            return math.inf
        start = walker.stack.marks[walker.stack.cursor[st.DEPTH], START]
        ids = np.roll(self._ring.ids[:-WINDOW], -start)
        return offer_inliers(self.search, self.frame, ids[walker.table.masks > 0])

    def as_bound(self, cost: float) -> Bound:
        return super().as_bound(min(cost, self._inside))


def usual_work(frame: Frame, cost: float) -> float:
    """A run needs an inlier every m rows. A Fuss-Catalan number counts the ways to place p."""
    design, p = frame.design, len(frame.origin)
    m = 1 / max(1 - cost / (design.epsilon**2 * float(design.weights.sum())), 1e-6)
    ways = math.lgamma(m * p + 1) - math.lgamma(p + 1) - math.lgamma((m - 1) * p + 2)
    return len(design.y) * (50 + 5 * p * p) * (math.exp(min(ways, 100)) + 10 * p)
