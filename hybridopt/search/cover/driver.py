"""The search for few modes that hold every row: one pass for each number of modes."""

import math
from collections.abc import Generator
from typing import Any, Self

import numpy as np

from hybridopt.core import Design, Fit, Ints
from hybridopt.fitting.covers import begin_cover, closest_modes, offer_cover, problem_of
from hybridopt.fitting.standardise import kernel_data, make_design, on_rows
from hybridopt.search.cover.descent import BRANCH_ROW, search_covers
from hybridopt.search.engine import REPORTED, Tree, Walker, new_walker, whole_pass
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.frame import chosen
from hybridopt.search.engine.heuristics import Restarts
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Steps, interleave
from hybridopt.tracking import Bound, Search

_FIRST_WORK = 1000 * MILLISECOND


def find_cover(search: Search) -> None:
    """The tree is quick with few modes, however many rows; sets of rows with few rows."""
    design = begin_cover(search)
    restarts = Restarts(search, design)
    interleave(search, [Steps(rising_counts(search, design, _FIRST_WORK)), restarts])
    if search.is_closed:
        return
    from hybridopt.enumeration import set_cover  # SciPy is slow to import

    rows, width = len(design.y), len(design.limit)
    sample = 8 * width
    while sample < rows and set_cover.fits_in_memory(sample, width) and not search.is_closed:
        set_cover.bound_by_sample(search, design, sample)
        sample += sample // 2
    if not search.is_closed and set_cover.fits_in_memory(rows, width):
        set_cover.cover_by_sets(search, design)
    interleave(search, [Steps(rising_counts(search, design)), restarts])


def rising_counts(
    search: Search, design: Design, most_work: float = math.inf
) -> Generator[Activity, None, bool]:
    """A pass costs many times the one before, so little is lost by starting from one mode."""
    (order,) = chosen(search, design, "order", np.random.default_rng(0).permutation(len(design.y)))
    while (modes := max(int(search.lower_bound), 1)) < search.objective:
        tree = Covers(search, design, order, modes)
        yield (walk := whole_pass(tree, target=modes + 1, is_moot=lambda w: w.work > most_work))
        if not walk.is_complete:
            break
        if search.lower_bound <= modes < search.objective:
            search.explain(f"rounding hides whether {modes} modes can hold every row")
            break
    return True


class Covers(Tree):
    """Looks for a cover by at most `modes` modes. Its costs are counts, as the user's are."""

    name = "cover"

    def __init__(self, search: Search, design: Design, order: Ints, modes: int) -> None:
        self.search, self.design, self._modes = search, design, modes
        self._data, self.arguments = kernel_data(on_rows(design, order)), (order, modes)

    @classmethod
    def remade(cls, search: Search, *arguments: Any) -> Self:
        return cls(search, make_design(problem_of(search)._consensus()), *arguments)

    @property
    def bytes_a_walker(self) -> int:
        return 32 * len(self.design.y)

    def as_bound(self, cost: float) -> Bound:
        return Bound(cost, "which tube holds each row", self.design.box)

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
        count, design = int(walker.scratch.report[REPORTED]), self.design
        theta = walker.scratch.theta[:count]
        offer_cover(self.search, design, closest_modes(design, theta))
        self.search.offer(Fit(design.to_data(theta)))
        return count
