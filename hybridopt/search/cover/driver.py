"""The search for few modes that hold every row: one pass for each number of modes."""

import math
from collections.abc import Generator

import numpy as np

from hybridopt.core.design import Design
from hybridopt.core.fit import Fit
from hybridopt.fitting.covers import closest_modes, offer_cover
from hybridopt.fitting.standardise import kernel_data, on_rows
from hybridopt.search.cover.descent import BRANCH_ROW, search_covers
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import REPORTED
from hybridopt.search.engine.schedule import Activity
from hybridopt.search.engine.walk import Tree, Walk
from hybridopt.search.engine.walker import Walker, new_walker
from hybridopt.tracking.search import Search


def rising_counts(
    search: Search, design: Design, most_work: float = math.inf
) -> Generator[Activity, None, bool]:
    """A pass costs many times the one before, so little is lost by starting from one mode."""
    shuffled = on_rows(design, np.random.default_rng(0).permutation(len(design.y)))
    while (modes := max(int(search.lower_bound), 1)) < search.objective:
        tree = Covers(search, design, shuffled, modes)
        yield (walk := Walk(tree, target=modes + 1, is_moot=lambda w: w.work > most_work))
        if not walk.is_complete:
            break
        if search.lower_bound <= modes < search.objective:
            search.message = f"rounding hides whether {modes} modes can hold every row"
            break
    return True


class Covers(Tree):
    """Looks for a cover by at most `modes` modes. Its costs are counts, as the user's are."""

    def __init__(self, search: Search, design: Design, shuffled: Design, modes: int) -> None:
        self.search, self._design, self._modes = search, design, modes
        self._data = kernel_data(shuffled)

    @property
    def bytes_a_walker(self) -> int:
        return 32 * len(self._design.y)

    def to_user(self, cost: float) -> float:
        return cost

    def cutoff(self) -> float:
        return math.ceil(self.search.cutoff()) if self.search.best else math.inf

    def start(self) -> Walker:
        modes, p = self._modes, len(self._data.A)
        walker = new_walker(self._data.y[None], 1, p=p, units=modes, cell=p, sums=1, options=modes)
        walker.stack.marks[0, BRANCH_ROW] = 0
        walker.scratch = walker.scratch._replace(theta=np.zeros((modes, p)))
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        return search_covers(self._data, walker.stack, walker.scratch, float(cutoff), work, nodes)

    def collect_fits(self, walker: Walker, outcome: int) -> float:
        if outcome != st.LEAF:
            return math.inf
        count, design = int(walker.scratch.report[REPORTED]), self._design
        theta = walker.scratch.theta[:count]
        offer_cover(self.search, design, closest_modes(design, theta))
        self.search.offer(Fit(design.to_data(theta)))
        return count
