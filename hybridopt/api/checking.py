"""`check`: a fit rescored in exact arithmetic, apart from the scorer that the methods use."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from hybridopt.api import solving
from hybridopt.core import storage
from hybridopt.core.box import contains
from hybridopt.core.errors import InputError
from hybridopt.core.exact_scoring import rescore, strict_wins
from hybridopt.core.fit import Affine, Fit
from hybridopt.core.rounding import EPS, SCORE_ACCURACY
from hybridopt.core.scoring import OUTLIER, score
from hybridopt.core.status import Status
from hybridopt.core.types import Bools, Ints
from hybridopt.problems import (
    HingeProblem,
    Problem,
    PWAProblem,
    SaturatedProblem,
)
from hybridopt.results.result import Result

# What was tested, and why it does not hold if it does not.
_Finding = tuple[str, str | None]


@dataclass(frozen=True)
class Check:
    """What was and was not verified, in sentences. `cost` is the fit's, if it could be scored."""

    cost: Fraction | None
    verified: tuple[str, ...]
    failures: tuple[str, ...]
    not_verified: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        cost = None if self.cost is None else _as_float(self.cost)
        exactly = None if self.cost is None else str(self.cost)
        record = {"passed": self.passed, **vars(self), "cost": cost, "exact_cost": exactly}
        return storage.stamped("hybridopt-check", 1, record)


def check(problem: Problem, result: Result) -> Check:
    """Verify the fit in `result` and its cost, with no rounding. Its bound is not verified.

    Raises:
        ValueError: if the result is for another kind of problem, or other numbers of columns.
    """
    solving._check_problem(problem)
    if not isinstance(result, Result):
        raise InputError(f"result must be a Result, not {type(result).__name__}")
    if result.problem_kind != problem.kind:
        raise InputError(f"the result is for a {result.problem_kind} problem, not {problem.kind}")
    if len(result.feature_names) != problem.X.shape[1]:
        sizes = f"{len(result.feature_names)} columns, but the data have {problem.X.shape[1]}"
        raise InputError(f"the fit has {sizes}")
    unverified = tuple(_unverified(result))
    if failure := _why_unscorable(problem, result):
        return Check(None, (), (failure,), unverified)
    fit, labels = result._fit(), np.asarray(result.labels)
    cost, is_right = rescore(problem, fit, labels, is_free=not result.constrained)
    findings = [
        _cost_finding(problem, result, fit, cost),
        _label_finding(problem, result, is_right),
        *_gate_findings(problem, fit.gate, labels),
        *_coefficient_findings(problem, result, fit),
        _consistency_finding(problem, result, fit),
    ]
    verified = tuple(claim for claim, failure in findings if failure is None)
    return Check(cost, verified, tuple(f for _, f in findings if f is not None), unverified)


def _unverified(result: Result) -> Iterator[str]:
    yield (
        f"the lower bound {result.lower_bound:.10g}, and so the status {str(result.status)!r}: "
        "only a new search can confirm those"
    )
    if result.constrained:
        yield "the side constraints, which a result does not store"


def _why_unscorable(problem: Problem, result: Result) -> str | None:
    if result.coef is None or result.intercept is None or result.labels is None:
        return f"the result has no fit: its status is {str(result.status)!r}"
    if len(result.labels) != len(problem.y):
        return f"the result labels {len(result.labels)} rows, but the data have {len(problem.y)}"
    modes = len(result.coef)
    if modes != getattr(problem, "modes", modes):
        return f"the fit has {modes} affine functions, but the problem has {problem.modes}"
    if not Affine(result.coef, result.intercept).is_finite():
        return "a coefficient is not finite"
    count = modes
    if isinstance(problem, HingeProblem):
        if result.signs is None or not (np.abs(result.signs) == 1).all():
            return "each hinge needs a sign of 1 or -1"
        count = 1 << problem.hinges
    elif result.signs is not None:
        return "only hinges have signs"
    least = OUTLIER if isinstance(problem, SaturatedProblem) else 0
    if wrong := _rows((result.labels < least) | (result.labels >= count)):
        return f"the label is not one of the fit's at {wrong}"
    return None


def _cost_finding(problem: Problem, result: Result, fit: Fit, cost: Fraction) -> _Finding:
    value, claimed = _as_float(cost), result.objective
    is_close = math.isclose(value, claimed, rel_tol=2 * SCORE_ACCURACY + len(problem.y) * EPS)
    if is_close or _is_rounding(problem, fit, claimed):
        return f"the fit costs {value:.12g}, as its objective says", None
    return "", f"the fit costs {value:.12g} on these data, not {claimed:.12g}"


def _is_rounding(problem: Problem, fit: Fit, objective: float) -> bool:
    """An exact fit's cost is all rounding, and so need not agree in any digit."""
    scored = score(problem, fit)
    return scored is not None and scored.is_zero_to_rounding and 0 <= objective <= scored.rounding


def _label_finding(problem: Problem, result: Result, is_right: Bools) -> _Finding:
    claim = {
        "switching": "each row's label is its closest mode",
        "pwa": "each row is charged under the mode of its label",
        "hinge": "each row's label says which hinges are on",
        "saturated": "the outliers are the rows outside the tube",
        "bounded_error": "each row is within epsilon of its mode",
    }[problem.kind]
    if result.constrained and problem.kind == "switching":
        claim = "each row is charged under the mode of its label"
    return claim, (wrong := _rows(~is_right)) and f"it is not true that {claim}: see {wrong}"


def _gate_findings(problem: Problem, gate: Affine | None, labels: Ints) -> Iterator[_Finding]:
    if not isinstance(problem, PWAProblem):
        return
    if gate is None:
        yield "", "the fit has no gate"
        return
    wins = strict_wins(gate, problem.X, labels)
    claim = "the gate gives each row its label, with no row on a boundary"
    yield claim, (wrong := _rows(~wins)) and f"the gate does not strictly give the label of {wrong}"
    if len(problem.split_on) < problem.X.shape[1]:
        stray = np.setdiff1d(np.flatnonzero(gate.coef.any(axis=0)), problem.split_on)
        names = ", ".join(problem.feature_names[j] for j in stray) or None
        yield "the gate uses only the columns in split_on", names and f"the gate uses {names}"
    if least := problem.min_size:
        fewest = int(np.bincount(labels, minlength=problem.modes).min())
        failure = f"a mode has {fewest} rows, but min_size is {least}" if fewest < least else None
        yield f"each mode has at least {least} rows", failure


def _coefficient_findings(problem: Problem, result: Result, fit: Fit) -> Iterator[_Finding]:
    if not problem.intercept:
        failure = "the fit has an intercept, but the problem allows none"
        yield "the fit has no intercept", failure if fit.modes.intercept.any() else None
    if result.box is not None:
        failure = "the fit lies outside its box"
        yield "the fit lies in its box, to rounding", None if contains(result.box, fit) else failure


def _consistency_finding(problem: Problem, result: Result, fit: Fit) -> _Finding:
    """The bound is taken on trust, but the other claims must at least follow from it."""
    objective, bound, failure = result.objective, result.lower_bound, None
    if not 0 <= bound <= objective:
        failure = f"the bound {bound:.12g} is not between 0 and the objective {objective:.12g}"
    elif result.status is Status.INFEASIBLE:
        failure = "the status is 'infeasible', but there is a fit"
    elif (result.box is None) != (result.scope == "global") or (
        result.status is Status.OPTIMAL and result.box is not None
    ):
        failure = f"the status, the scope {result.scope!r} and the box do not agree"
    elif result.gap >= 1 and result.status.startswith("optimal"):
        failure = f"the status is {str(result.status)!r}, but nothing was proved"
    elif objective - bound > objective * (result.gap + 4 * EPS) and not _is_rounding(
        problem, fit, objective
    ):
        failure = f"the gap is {1 - bound / objective:.3g}, not {result.gap:.3g}"
    return "the gap follows from the objective and the bound", failure


def _rows(is_wrong: Bools) -> str | None:
    if not (count := int(is_wrong.sum())):
        return None
    more = f" and {count - 1} more" if count > 1 else ""
    return f"row {is_wrong.argmax() + 1} (counting from 1){more}"


def _as_float(number: Fraction) -> float:
    return float(number) if number < 10**308 else math.inf
