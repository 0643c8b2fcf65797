"""The state of one solve: its clock, its best fit and its bound.

A method hands over fits and bounds as it goes. So whatever stops it, Ctrl-C included, the best
known ones are here, and every fit has been rescored on the original data.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hybridopt.core import clock
from hybridopt.core.box import Box, box_in_data_units, clipped, contains
from hybridopt.core.fit import Fit
from hybridopt.core.rounding import SCORE_ACCURACY
from hybridopt.core.scoring import Score, score
from hybridopt.core.settings import Settings
from hybridopt.core.status import Status
from hybridopt.problems import Problem

Observer = Callable[["Search"], None]

# Some tens of milliseconds: enough to hide the cost of a call, while limits and Ctrl-C feel
# prompt. Counting work, and not time, makes a search repeat exactly.
SLICE_OPERATIONS = 3e7


class LimitReached(Exception):
    """Unwinds a method that ends without a proof, as when the time or the nodes are used up."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


@dataclass
class SolverReport:
    """What a MIP model adds to a result."""

    build_time: float = 0.0
    solver_time: float = 0.0
    root_bound: float | None = None
    solver_log: str = ""
    constrained: bool = False


class Search:
    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        options: Mapping[str, Any],
        observer: Observer | None = None,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.options = options
        self.box: Box | None = None
        if settings.box is not None:
            self.box = box_in_data_units(settings.box, problem.X.shape[1])
        self.best: tuple[Fit, Score] | None = None
        self.lower_bound = 0.0  # infinite once the problem is proved infeasible
        self.nodes = 0
        self.message = ""
        self.report = SolverReport()
        self.trace: list[tuple[float, float, float]] = []
        self._observer = observer
        self._costs_are_whole = problem.loss == "l0" and not (problem.weights % 1).any()
        self.clock = clock.of_this_thread()
        self._began = self.clock.now()

    @property
    def elapsed(self) -> float:
        return self.clock.now() - self._began

    @property
    def seconds_left(self) -> float:
        return self.settings.time_limit - self.elapsed

    @property
    def nodes_left(self) -> float:
        return self.settings.node_limit - self.nodes

    @property
    def objective(self) -> float:
        return math.inf if self.best is None else self.best[1].objective

    @property
    def is_exact_fit(self) -> bool:
        """Whether the objective is zero to rounding, so that the bound 0 proves it."""
        return self.best is not None and self.best[1].is_zero_to_rounding

    @property
    def gap(self) -> float:
        if self.best is None:
            return math.inf
        if self.is_exact_fit:
            return 0.0
        if self.objective == 0:  # by underflow
            return 1.0
        return max(self.objective - self.lower_bound, 0.0) / self.objective

    @property
    def is_closed(self) -> bool:
        return self.gap <= self.settings.gap

    def cutoff(self, gap: float | None = None) -> float:
        """What cannot cost less than this may be discarded. The margin absorbs rounding."""
        if self.is_exact_fit:
            return 0.0
        cutoff = self.objective * self.closing_fraction(gap)
        return math.ceil(cutoff) - 0.99 if self._costs_are_whole and cutoff < 1e9 else cutoff

    def closing_fraction(self, gap: float | None = None) -> float:
        return 1 - 0.98 * (self.settings.gap if gap is None else gap)

    def offer(self, fit: Fit) -> Score | None:
        """Keep `fit` if it is allowed and the best so far. Return its score if it is allowed."""
        if self.settings.box is not None:
            fit = replace(fit, modes=clipped(fit.modes, self.settings.box))
        scored = score(self.problem, fit, min(SCORE_ACCURACY, self.settings.gap / 100))
        if scored is None or (self.box is not None and not contains(self.box, fit)):
            return None
        # Rounding must not choose between equal fits, or the labels would depend on y's units.
        if scored.objective < self.objective * (1 - 1e-12):
            self.best = (fit, scored)
            self._record()
        return scored

    def prove(self, bound: float) -> None:
        """Record that no allowed fit within the scope costs less than `bound`."""
        if self._costs_are_whole and math.isfinite(bound):
            bound = math.ceil(bound * (1 - 1e-12) - 1e-3)  # the margins keep 3.000001 at 3
        if bound > self.lower_bound:
            self.lower_bound = float(bound)
            self._record()

    def retract_bound(self, reason: str) -> None:
        self.lower_bound = 0.0
        self.trace = [(seconds, objective, 0.0) for seconds, objective, _ in self.trace]
        self.report.root_bound = None
        self.message = reason

    def confine(self, box: Box) -> None:
        """Narrow the scope to a derived box."""
        if self.best is not None and not contains(box, self.best[0]):
            self.best, self.trace = None, []
        self.box = box

    def check_time(self) -> None:
        if self._observer is not None:
            self._observer(self)
        if self.seconds_left <= 0:
            raise LimitReached(Status.TIME_LIMIT)

    def check_limits(self) -> None:
        self.check_time()
        if self.nodes_left <= 0:
            raise LimitReached(Status.NODE_LIMIT)

    def next_slice(self, operations: float, *, are_nodes: bool = True) -> int:
        """How many steps of about `operations` each a kernel may take now; raises at a limit."""
        steps = max(1, int(SLICE_OPERATIONS / operations))
        if not are_nodes:
            self.check_time()
            return steps
        self.check_limits()
        return int(min(steps, self.nodes_left))

    def _record(self) -> None:
        self.trace.append((self.elapsed, self.objective, min(self.lower_bound, self.objective)))
