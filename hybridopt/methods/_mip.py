"""A formulation on a MIP solver, as a method. Nothing that the solver says is taken on trust.

Every model that is solved is a relaxation of the problem in the box, so its dual bound is a bound
for the problem, up to the solver's tolerances. Its solution only proposes labels. If those have
no gate, or the model underestimates their squared loss, it is tightened and solved again.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np

from hybridopt.backends._outer_approximation import OuterApproximation
from hybridopt.backends._session import Answer, Session, solver_lock
from hybridopt.core.design import LOSS_POWER, Design
from hybridopt.core.fit import Fit
from hybridopt.core.formulation import Built
from hybridopt.core.problems import Problem
from hybridopt.core.search import LimitReached, Search
from hybridopt.core.types import Floats, Ints
from hybridopt.fitting.refit import best_labels, fit_modes, offer_labels
from hybridopt.fitting.separation import separate
from hybridopt.fitting.start import START_OPTIONS, begin_with_heuristic, within_box

# The solvers run with tolerances of 1e-8 or 1e-9. Beside an M this many times the size of a
# residual, those decide which rows fit, and a dual bound can be false in either direction.
LARGEST_TRUSTED_M = 1e6

# How far above a real fit a solver's bound may lie, relatively, and still be rounding.
_SOLVER_ERROR = 1e-6


class MipMethod:
    """Has the attributes that a method's module has."""

    PROVES = "box"
    OPTIONS = START_OPTIONS

    def __init__(self, name: str, formulations: dict[str, ModuleType], backend: ModuleType) -> None:
        self.name, self.formulations, self.backend = name, formulations, backend
        summary = next(iter(formulations.values())).SUMMARY
        self.SUMMARY = f"{summary} on {backend.TITLE}"

    def unsupported(self, problem: Problem) -> str | None:
        if problem.kind not in self.formulations:
            return f"there is no {self.name} model of a {problem.kind} problem"
        reason: str | None = self.backend.missing()
        return reason or self.backend.too_large(self.formulations[problem.kind].size(problem))

    def solve(self, search: Search) -> None:
        raw = {name: value for name, value in search.options.items() if name not in self.OPTIONS}
        self.backend.check_options(raw)
        design = within_box(search, begin_with_heuristic(search))
        if search.is_exact_fit:
            return
        design = design.in_units_of(_residual_size(search, design))
        built = self.formulations[search.problem.kind].build(design, search.check_time)
        with solver_lock(search):
            _Rounds(search, design, built, self.backend, raw).run()


def _residual_size(search: Search, design: Design) -> float:
    """The unit in which the objective is about the number of rows, so tolerances are relative."""
    if design.loss == "l0":
        return max(design.epsilon, 1e-2)
    mean_loss = search.objective / design.cost_scale / design.weights.sum()
    return float(mean_loss ** (1 / LOSS_POWER[design.loss])) if math.isfinite(mean_loss) else 1.0


class _Rounds:
    def __init__(
        self, search: Search, design: Design, built: Built, backend: ModuleType, raw: dict[str, Any]
    ) -> None:
        self.search, self.design, self.built, self.title = search, design, built, backend.TITLE
        self.outer = None
        if built.squares and not backend.SOLVES_MIQP:
            self.outer = OuterApproximation(built, search.check_time)
            if (labels := best_labels(search, design)) is not None:
                self.outer.add_tangents(self._residuals(labels))
        self.session = Session(backend, built.model, search, raw)

    def run(self) -> None:
        search = self.search
        while True:
            search.check_limits()
            answer = self.session.solve(warm=self._set_start())
            cuts = self._use_solution() if answer.has_solution else []
            if not self._use_bound(answer) or search.is_closed:
                return
            if answer.limit is not None:
                raise LimitReached(answer.limit)
            if answer.failure or not cuts:
                search.message = answer.failure or (
                    f"{self.title} reported an optimum, but after refitting the gap is "
                    f"{search.gap:.2g}: its tolerances are too coarse for these data"
                )
                return
            self.session.add(cuts)

    def _set_start(self) -> bool:
        labels = best_labels(self.search, self.design)
        if labels is None or not self.search.options["heuristic_start"]:
            return False
        if self.design.modes > 1:  # the models number the modes by their first rows
            _, first_rows, compact = np.unique(labels, return_index=True, return_inverse=True)
            labels = np.argsort(np.argsort(first_rows))[compact]
        basis = self.design.gate
        gate = None if basis is None else separate(basis, labels, self.design.modes).gate
        self.built.start_from(labels, gate)
        return True

    def _use_solution(self) -> list[Any]:
        """Round, refit and rescore the solver's solution; return constraints that it violates."""
        search, design = self.search, self.design
        labels = self.built.labels()
        conflict = offer_labels(search, design, labels)
        if design.gate is None:
            search.offer(Fit(design.to_data(self.built.theta())))
        cuts = [] if conflict is None else self.built.forbid(conflict, labels[conflict])
        if self.outer is not None:
            cuts += self.outer.cut_off_solution()
            cuts += self.outer.add_tangents(self._residuals(labels))
        return cuts

    def _residuals(self, labels: Ints) -> Floats:
        design = self.design
        fitted = (fit_modes(design, labels)[labels] * design.basis.matrix.T).sum(axis=1)
        return np.where(labels < 0, 0.0, np.abs(design.y - fitted))

    def _use_bound(self, answer: Answer) -> bool:
        """Record the solver's bound; False if there is no more to learn from this solver."""
        search = self.search
        bound = answer.bound * self.design.cost_scale
        if search.is_exact_fit:
            search.retract_bound("")
            return False
        # Without a good start, the residuals may turn out far smaller than the model's unit.
        ratio = self.built.largest_m / min(1.0, _residual_size(search, self.design))
        if self.design.loss == "l0":
            ratio = self.built.largest_m
        if ratio > LARGEST_TRUSTED_M:
            search.retract_bound(
                f"M is {ratio:.1g} times the size of a residual, too large to trust a bound from "
                f"{self.title}; use a smaller box or a method that needs none"
            )
            if answer.limit is not None:
                raise LimitReached(answer.limit)
            return False
        if max(bound, search.lower_bound) > search.objective * (1 + _SOLVER_ERROR):
            search.retract_bound(
                f"{self.title} claimed a bound of {max(bound, search.lower_bound):.9g}, "
                f"but a fit in the box costs {search.objective:.9g}"
            )
            return False
        search.prove(min(bound, search.objective))
        if search.lower_bound > search.objective:  # from an earlier round, and within tolerance
            search.lower_bound = search.objective
        return math.isfinite(search.lower_bound)
