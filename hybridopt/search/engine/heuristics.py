"""The best fit as the searches see it, and the heuristics that run beside them."""

import functools
from collections.abc import Callable

import numpy as np

from hybridopt.core import Design, Fit, Floats
from hybridopt.fitting.first_gate import offer_first_gate
from hybridopt.fitting.local_search import Starts, fit_operations, make_starts
from hybridopt.fitting.start import begin
from hybridopt.kernels.alternation import alternate
from hybridopt.search.engine.frame import Frame
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Job
from hybridopt.tracking import SLICE_OPERATIONS, Search


def best_modes(search: Search, design: Design) -> Floats:
    if search.best is None:
        return np.zeros((design.modes, len(design.limit)))
    return design.from_data(search.best[0].modes)


def offer_polished(search: Search, frame: Frame, theta: Floats) -> None:
    """Offer switching or saturated modes, after some alternation. Overwrites `theta`."""
    design = frame.design
    if len(design.y) > 0:
        rounds = search.budget.next_slice(fit_operations(design), are_nodes=False)
        alternate(frame.data, theta, rounds)
    search.offer(Fit(design.to_data(theta)))


def quick_start(search: Search) -> Design:
    """Make the design and offer a fit, in about the time that an easy proof takes."""
    design = begin(search)
    if not search.options["heuristic_start"] or search.is_exact_fit:
        return design
    modes, size = design.modes, design.modes * len(design.limit)
    if design.gate is not None and modes == 2:
        offer_first_gate(search, design)
        return design
    starts = make_starts(search, design, rows=60 + 16 * size)
    wanted = modes**2 if design.gate is not None else 4 * modes**2 if modes > 1 else 20 * size
    count = min(wanted, 1 + 10 * SLICE_OPERATIONS // starts.operations)
    starts.explore(count, polish=design.gate is None)  # a search polishes its first gate itself
    return design


class Restarts(Activity):
    """More random starts, with a share that shrinks while they find nothing."""

    delay = 5 * MILLISECOND

    def __init__(self, search: Search, design: Design) -> None:
        self._search, self._design = search, design
        self._starts: Starts | None = None
        self._is_running, self._fruitless, self._adopted = False, 0.0, np.inf

    @property
    def share(self) -> float:  # type: ignore[override]
        return max(0.03, 0.5 / (1 + self._fruitless / (50 * MILLISECOND)))

    @property
    def is_finished(self) -> bool:
        return not self._search.options["heuristic_start"]

    def claim(self, work: int) -> Job | None:
        if self._is_running:
            return None
        starts = self._starts = self._starts or make_starts(self._search, self._design, stream=1)
        if (best := self._search.best) is not None and self._search.objective < self._adopted:
            self._adopted = 0.99 * self._search.objective
            starts.adopt(best[0])
        count = max(1, int(work / self._work_per_start(starts)))
        self._is_running = True

        def job() -> Callable[[], float]:
            return functools.partial(self._finish, starts, starts.draw(count), count)

        return job

    def _work_per_start(self, starts: Starts) -> float:
        """Operations are vectorised, and most saturated starts end at once with few inliers."""
        if self._design.gate is not None:
            return starts.operations
        return starts.operations / (2 if self._design.epsilon == np.inf else 30)

    def _finish(self, starts: Starts, is_better: bool, count: int) -> float:
        before, work = self._search.objective, count * self._work_per_start(starts)
        if is_better:
            starts.offer(polish=self._design.gate is None)
            work += MILLISECOND + 500 * len(self._design.y)
        self._fruitless = 0.0 if self._search.objective < 0.99 * before else self._fruitless + work
        self._is_running = False
        return work
