"""Scoring enumerated labelings, one mode's set of rows at a time."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from hybridopt.core import OUTLIER, Design, Ints, Words
from hybridopt.enumeration import row_sets
from hybridopt.enumeration.arrangement import row_moments
from hybridopt.enumeration.set_costs import bound_sets
from hybridopt.fitting.local_search import fit_operations
from hybridopt.fitting.refit import offer_labels
from hybridopt.fitting.standardise import kernel_data
from hybridopt.tracking import Search

# Given the rows that are left and how many modes come later, the sets that the next mode may hold.
Candidates = Callable[[Words, int], Iterable[Words]]

# Enumeration gains little from a looser gap, so it returns the optimum itself.
_LOOSEST_GAP = 1e-9


class ExactFit(Exception):
    """The cost is zero to rounding, so nothing is left to look for."""


class LabelingSearch:
    """Finds the best of a family of labelings, and a bound on all of them."""

    def __init__(self, search: Search, design: Design) -> None:
        self._search, self._design = search, design
        self._data = kernel_data(design)
        self._moments, self._slack = row_moments(design)
        self._least_tried = math.inf
        self._inseparable: set[bytes] = set()

    def cutoff(self) -> float:
        gap = min(self._search.settings.gap, _LOOSEST_GAP)
        return self._search.cutoff(gap) / self._design.cost_scale

    def run(self, candidates: Candidates) -> float:
        """Return a bound, in the user's units, on every labeling that a fit can have.

        Each was pruned at a cutoff no lower than the last, or has no gate, or was tried.
        """
        everything = row_sets.pack(np.ones(len(self._design.y), bool))
        try:
            self._extend(candidates, [], everything, 0.0)
        except ExactFit:
            return 0.0
        return min(self.cutoff(), self._least_tried) * self._design.cost_scale

    def _extend(
        self, candidates: Candidates, chosen: list[Words], left: Words, spent: float
    ) -> None:
        later_modes = self._design.modes - len(chosen) - 1
        for batch in candidates(left, later_modes):
            for members, bound in self._promising(batch, left, later_modes, spent):
                rest = left & ~members
                if later_modes > 1 and rest.any():
                    self._extend(candidates, [*chosen, members], rest, bound)
                else:
                    self._try([*chosen, members], bound)

    def _promising(
        self, sets: Words, left: Words, later_modes: int, spent: float
    ) -> Iterator[tuple[Words, float]]:
        search = self._search
        search.budget.check_time()
        while len(sets):
            steps = search.budget.next_slice(2 * fit_operations(self._design))
            part, sets = sets[:steps], sets[steps:]
            bounds, room = np.empty(len(part)), self.cutoff() - spent
            rows = self._data, self._moments, self._slack
            bound_sets(*rows, part, left, later_modes, self._design.min_size, room, bounds)
            search.budget.count(len(part))
            cheap = np.flatnonzero(bounds < self.cutoff() - spent)
            for index in cheap[np.argsort(bounds[cheap], stable=True)]:
                if bounds[index] >= self.cutoff() - spent:
                    break
                search.budget.check_time()
                yield part[index], spent + float(bounds[index])

    def _try(self, sets: list[Words], bound: float) -> None:
        labels = self._labels(sets)
        key = labels.tobytes()
        if key in self._inseparable:
            return
        if offer_labels(self._search, self._design, labels) is None:
            self._least_tried = min(self._least_tried, bound)
        elif len(self._inseparable) * len(key) < 1 << 26:
            self._inseparable.add(key)
        if self._search.is_exact_fit:
            raise ExactFit

    def _labels(self, sets: list[Words]) -> Ints:
        rows = len(self._design.y)
        labels = np.full(rows, len(sets) if self._design.modes > 1 else OUTLIER)
        for mode, members in enumerate(sets):
            labels[row_sets.unpack(members, rows)] = mode
        return labels
