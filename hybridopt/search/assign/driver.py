"""The search over labels under squared loss: its constants, and the fits that it finds."""

import math
from typing import Any, Self

import numpy as np

from hybridopt.core import Floats, Ints
from hybridopt.search.assign.bounds import Region
from hybridopt.search.assign.closest import row_costs
from hybridopt.search.assign.descent import Blocks, search_assignments
from hybridopt.search.assign.factors import COUNT
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine import REPORTED, Frame, Tree, Walker, new_walker
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.heuristics import best_modes, offer_polished
from hybridopt.search.engine.parts import copy_of_rows
from hybridopt.tracking import Search

_MOST_ROWS_SORTED = 200_000


class Assignments(Tree):
    name, rule = "labels", "the labels of rows"

    def __init__(
        self,
        search: Search,
        frame: Frame,
        region: Region | None = None,
        blocks: tuple[Ints, Ints, Floats] | None = None,
        stand_ins: Floats | None = None,
    ) -> None:
        """Fits in `region` are left out. `blocks` is an order of the rows, edges and thresholds."""
        super().__init__(search, frame)
        modes, p, n = frame.design.modes, len(frame.origin), frame.values.shape[1]
        self._region = region or Region(np.zeros((modes, p)), np.zeros((modes, p, p)), 0.0)
        self._order = None if blocks is None else blocks[0]
        edges, thresholds = (np.array([0, n]), np.zeros(1)) if blocks is None else blocks[1:]
        groups = np.empty((0, 0, 0)) if stand_ins is None else stand_ins
        self._blocks = Blocks(edges, thresholds, groups, frame.entry_error, blocks is None)
        self.arguments = region, blocks, stand_ins

    @classmethod
    def remade(cls, search: Search, *arguments: Any) -> Self:
        return cls(search, frame_for_modes(search), *arguments)

    def start(self) -> Walker:
        frame, order = self.frame, self._order
        modes, size = frame.design.modes, len(frame.values) - 1
        if order is None:
            theta = frame.from_design(best_modes(self.search, frame.design))
            order = by_what_they_tell(self.search, frame, theta)
        walker = new_walker(
            copy_of_rows(self.search, frame.values, order),
            modes,
            p=size - 1,
            units=modes,
            cell=size * size,
            sums=size * size - COUNT,
            options=modes + 1,
            roots=len(self._blocks.thresholds),
        )
        walker.table.ids[:] = order
        walker.stack.cells[0] = 0.0
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        state = (walker.table, walker.stack, walker.scratch)
        return search_assignments(
            self.frame.data, self._blocks, self._region, *state, cutoff, work, nodes
        )

    def collect_fits(self, walker: Walker, outcome: int) -> float:
        theta = walker.scratch.theta
        if outcome == st.LEAF:
            offer_polished(self.search, self.frame, theta.copy())
            return float(walker.scratch.report[REPORTED])
        if outcome == st.ESCAPED:
            self.has_escaped = True
            if len(walker.table.ids):  # stand-ins alone say little about a fit
                offer_polished(self.search, self.frame, self.frame.to_design(theta))
            return 0.0
        return math.inf


def by_what_they_tell(search: Search, frame: Frame, theta: Floats) -> Ints:
    """The rows, with those last that are farthest from the modes that do not hold them.

    Such a row forces its label soonest. Only the best of many rows are worth sorting.
    """
    costs, tells = np.empty((2, len(frame.design.y)))
    row_costs(frame.values, theta, costs, tells)
    if len(tells) <= _MOST_ROWS_SORTED:
        return tells.argsort()
    search.budget.check_time()
    is_best = tells > np.quantile(tells[:: len(tells) // 1000], 0.9)
    best = np.flatnonzero(is_best)
    best = best[np.argsort(tells[best])]
    search.budget.check_time()
    return np.concatenate([np.flatnonzero(~is_best), best])


def deal(ranked: Ints, count: int) -> tuple[Ints, Ints]:
    """Deal rows to `count` blocks in turn; return them block by block, and the blocks' edges."""
    rounds = -(-len(ranked) // count)
    places = np.arange(rounds * count).reshape(rounds, count).T.ravel()
    sizes = (len(ranked) - np.arange(count) - 1) // count + 1
    return ranked[places[places < len(ranked)]], np.concatenate([[0], sizes.cumsum()])
