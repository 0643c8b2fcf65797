"""The search over the cones of hinges: its constants, and the fits that it finds."""

import math

import numpy as np

from hybridopt.core import DATA_NOISE, Design
from hybridopt.fitting.hinges import offer_polished_hinges
from hybridopt.fitting.reweighting import solve_in_windows, weight_ratio
from hybridopt.fitting.start import begin_with_heuristic
from hybridopt.kernels.data import L2
from hybridopt.search.anytime import rising_targets
from hybridopt.search.cones.bounds import HingeRows
from hybridopt.search.cones.descent import search_cones
from hybridopt.search.cones.nonnegative import EVEN_RATIO
from hybridopt.search.engine import REPORTED, Tree, Walk, Walker, new_walker
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.frame import entry_error_of, make_frame
from hybridopt.search.engine.heuristics import Restarts
from hybridopt.search.engine.schedule import MILLISECOND, Steps, interleave, weighted
from hybridopt.tracking import Search

# A generator is rounded again at each cut that it comes from.
_CUTS = 8
_ALWAYS_SEEN = 10  # a ratio of weights


def search_hinges(search: Search) -> None:
    design = begin_with_heuristic(search)
    if search.is_exact_fit:
        return
    weights = search.problem.weights
    if weight_ratio(weights) > _ALWAYS_SEEN and weight_ratio(weights) > (seen := _seen(design)):
        solve_in_windows(search, lambda part: _walk(part, begin_with_heuristic(part)), seen)
    else:
        _walk(search, design)


def _walk(search: Search, design: Design) -> None:
    if not search.is_exact_fit:
        tree = Cones(search, design)
        rising = weighted(Steps(rising_targets(tree)), 1 / 10, 200 * MILLISECOND)
        interleave(search, [Walk(tree), rising, Restarts(search, design)])


def _seen(design: Design) -> float:
    """The widest ratio of weights that is safe.

    The bounds take a direction for a tie when its weighted size is about 1e-13 of the whole, or
    within the noise of an offset. A light row shrinks its direction, and so does one that is
    unusually close to its neighbour. Rows that are nearly on one hyperplane in several columns
    are too many to inspect here, so the bounds themselves look out for what weights hide.
    """
    closeness = 1.0
    for column in design.basis.matrix:
        if len(gaps := np.diff(np.unique(column))):
            closeness = min(closeness, len(gaps) ** 2 * gaps.min() / gaps.sum())
    room = closeness / (1e-8 + 1e4 * DATA_NOISE * design.basis.offset.max())
    return float(np.clip(room**design.loss.power, _ALWAYS_SEEN, 1e14))


class Cones(Tree):
    rule = "cones of hinges"
    collecting_work = 2000

    def __init__(self, search: Search, design: Design) -> None:
        super().__init__(search, make_frame(design))
        frame, basis = self.frame, design.basis
        inverse = np.asarray(np.linalg.inv(frame.mixing), np.float64)
        noise = DATA_NOISE * float(basis.offset.max() * np.linalg.cond(frame.mixing))
        # Rows on a grid often lie almost on an axis, which would cut off slivers of the orthants.
        turn = np.linalg.qr(np.random.default_rng(0).normal(size=frame.mixing.shape))[0]
        self._mixing, columns = turn @ frame.mixing, turn @ frame.values[:-2]
        table = np.vstack([columns, frame.values[-2:], np.linalg.norm(columns, axis=0)])
        self._rows = HingeRows(
            table=np.ascontiguousarray(table.T),
            loss=frame.data.loss,
            entry_error=2 * frame.entry_error,
            tie=_CUTS * entry_error_of(frame.mixing, inverse) + 4 * noise,
        )

    def start(self) -> Walker:
        hinges, p = self.frame.design.modes - 1, len(self.frame.origin)
        weights = self.frame.values[-1]
        # Uneven weights need a second, unweighted factor: see `squared_bound`.
        is_uneven = self._rows.loss == L2 and weights.max() > EVEN_RATIO * weights.min()
        walker = new_walker(
            self.frame.values[:1],  # all walkers read the one table
            1,
            p=p,
            units=hinges,
            cell=p * p + 1,
            sums=((hinges + 1) * p + 1) ** 2 * (2 if is_uneven else 1),
            options=2,
            roots=1 << p,
        )
        theta, signs = np.zeros((hinges + 1, p)), np.zeros(hinges)
        walker.scratch = walker.scratch._replace(theta=theta, found=signs)
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        state = (walker.table.ids, walker.stack, walker.scratch)
        return search_cones(self._rows, *state, cutoff, work, nodes)

    def collect_fits(self, walker: Walker, outcome: int) -> float:
        scratch, frame = walker.scratch, self.frame
        if outcome in (st.LEAF, st.FOUND):
            theta = scratch.theta @ self._mixing
            theta[0] += frame.origin
            offer_polished_hinges(self.search, frame.design, theta, scratch.found.astype(np.int64))
        return float(scratch.report[REPORTED]) if outcome == st.LEAF else math.inf
