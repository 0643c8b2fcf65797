"""The one definition of what a fit costs, in plain NumPy on the original data."""

import functools
import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hybridopt.core import compensated
from hybridopt.core.fit import Affine, Fit, sum_of_hinges
from hybridopt.core.rounding import EPS, LARGEST_FORGIVEN, SCORE_ACCURACY, middle, typical_deviation
from hybridopt.core.types import Bools, Floats, Ints
from hybridopt.problems import (
    BoundedErrorProblem,
    HingeProblem,
    Problem,
    PWAProblem,
    SaturatedProblem,
)

OUTLIER = -1

# A bounded-error fit may have as many modes as rows, so its residuals are taken in parts.
_MOST_RESIDUALS_AT_ONCE = 1 << 22

Scalar = TypeVar("Scalar", np.float64, np.bool_)


@dataclass(frozen=True, eq=False)
class Score:
    objective: float
    labels: Ints
    _problem: Problem
    _modes: Affine
    _residuals: Floats  # each row's, in size, under its own mode

    @functools.cached_property
    def rounding(self) -> float:
        """How much of the objective the rounding of coefficients and data can explain."""
        rounding = len(self.labels) * EPS * self.objective
        if self._problem.loss == "l0":
            return rounding
        return (
            rounding + _total_loss(self._problem, self._residuals + self._forgiven) - self.objective
        )

    @functools.cached_property
    def is_zero_to_rounding(self) -> bool:
        """Row by row, or the rounding of one heavy or huge row would excuse all the others."""
        problem = self._problem
        if problem.loss == "l0":
            return self.objective == 0
        counted = np.where(problem.weights > 0, self._residuals, 0.0)
        if counted.max() > LARGEST_FORGIVEN * problem._largest[1]:  # the usual, quick answer
            return False
        return bool((counted <= self._forgiven).all())

    @property
    def _forgiven(self) -> Floats:
        forgiven = residual_rounding(self._problem, self._modes)
        if isinstance(self._problem, HingeProblem):
            return np.asarray(forgiven.sum(axis=0))
        return _own(forgiven, np.maximum(self.labels, 0))


def score(problem: Problem, fit: Fit, accuracy: float = SCORE_ACCURACY) -> Score | None:
    """The cost of `fit` to a relative `accuracy`, or None if the problem does not allow it."""
    if not fit.modes.is_finite() or (isinstance(problem, HingeProblem) and fit.signs is None):
        return None
    given = fit.labels
    if isinstance(problem, PWAProblem) and (given := _gate_labels(problem, fit.gate)) is None:
        return None
    labels, residual = _plain_residuals(problem, fit, given)
    cost = _total_loss(problem, residual)
    if _needs_more_digits(problem, fit, residual, cost, accuracy):
        labels, residual = _precise_residuals(problem, fit, given, labels)
        cost = _total_loss(problem, residual)
    if isinstance(problem, BoundedErrorProblem):
        if not residual.max() <= problem.epsilon + problem.edge_tolerance:
            return None
        cost = float(len(fit.modes.coef))
    elif isinstance(problem, SaturatedProblem):
        labels = np.where(residual > problem.epsilon + problem.edge_tolerance, OUTLIER, 0)
        if given is not None and not np.array_equal(labels, given):
            return None
    return Score(cost, labels, problem, fit.modes, residual)


def _plain_residuals(problem: Problem, fit: Fit, given: Ints | None) -> tuple[Ints, Floats]:
    """Each row's label, and the size of its residual. An outlier by decree has an infinite one."""
    X, y, modes = problem.X, problem.y, fit.modes
    if isinstance(problem, HingeProblem) and fit.signs is not None:
        values = modes(X)
        labels = (1 << np.arange(problem.hinges)) @ (values[1:] > fold_tolerance(problem))
        return labels, np.abs(sum_of_hinges(values, fit.signs) - y)
    if isinstance(problem, BoundedErrorProblem):
        if given is not None:
            return given, np.abs((modes.coef[given] * X).sum(axis=1) + modes.intercept[given] - y)
        step = max(1, _MOST_RESIDUALS_AT_ONCE // len(modes.coef))
        parts = (np.abs(modes(X[i : i + step]) - y[i : i + step]) for i in range(0, len(y), step))
        closest = [(part.argmin(axis=0), part.min(axis=0)) for part in parts]
        labels, residual = (np.concatenate(column) for column in zip(*closest, strict=True))
        return labels, residual
    residuals = _residual_sizes(problem, modes)
    if given is None:
        return least_of(residuals)
    if isinstance(problem, SaturatedProblem):
        return given, np.where(given == OUTLIER, np.inf, residuals[0])
    return given, _own(residuals, given)


def _needs_more_digits(
    problem: Problem, fit: Fit, residual: Floats, cost: float, accuracy: float
) -> bool:
    """Whether plain arithmetic may have moved the cost by more than `accuracy`, or a row's side."""
    columns, target = problem._largest
    terms = np.abs(fit.modes.coef) @ columns + np.abs(fit.modes.intercept)
    size = float(terms.max() if fit.signs is None else terms.sum()) + target
    error = (len(columns) + 2 + (0 if fit.signs is None else len(terms))) * EPS * size
    if isinstance(problem, SaturatedProblem | BoundedErrorProblem) and (
        np.abs(residual - (problem.epsilon + problem.edge_tolerance)).min() <= error
    ):
        return True
    if problem.loss == "l0":
        return False
    weight = float(problem.weights.sum())
    if problem.loss == "l2":
        return 2 * error * math.sqrt(weight) > accuracy * math.sqrt(cost)
    return error * weight > accuracy * cost


def _precise_residuals(
    problem: Problem, fit: Fit, given: Ints | None, labels: Ints
) -> tuple[Ints, Floats]:
    X, y = problem.X, problem.y
    if isinstance(problem, HingeProblem):
        return labels, np.abs(compensated.residuals(fit.modes, X, y, signs=fit.signs)[0])
    if given is None and not isinstance(problem, BoundedErrorProblem):
        return least_of(np.abs(compensated.residuals(fit.modes, X, y)))
    sizes = np.abs(compensated.residuals(fit.modes, X, y, np.maximum(labels, 0))[0])
    return labels, np.where(labels == OUTLIER, np.inf, sizes)


def fold_tolerance(problem: Problem) -> float:
    """A hinge below this is labelled as off. Optima often have rows on a fold, up to rounding."""
    return LARGEST_FORGIVEN * float(np.ptp(problem.y))


def least_of(values: NDArray[Scalar]) -> tuple[Ints, NDArray[Scalar]]:
    """argmin and min over the first axis. NumPy's argmin is slow across a short one."""
    labels, least = np.zeros(values.shape[1], np.int64), values[0]
    for k in range(1, len(values)):
        np.maximum(labels, (values[k] < least) * k, out=labels)
        least = np.minimum(least, values[k])
    return labels, least


def _own(values: Floats, labels: Ints) -> Floats:
    return values.take(labels * len(labels) + np.arange(len(labels)))


def _residual_sizes(problem: Problem, modes: Affine) -> Floats:
    sizes = modes(problem.X)
    sizes -= problem.y
    return np.abs(sizes, out=sizes)


def in_stable_order(problem: Problem, fit: Fit, labels: Ints) -> tuple[Fit, Ints]:
    """Number the modes by their first row, empty modes last. Tied rows take the lowest number."""
    if fit.signs is not None:
        return _hinges_in_order(fit.modes, fit.signs, labels)
    if isinstance(problem, BoundedErrorProblem):
        first_rows = np.full(len(fit.modes.coef), len(labels))
        np.minimum.at(first_rows, labels, np.arange(len(labels)))
        order = np.argsort(first_rows, stable=True)
        return Fit(fit.modes.reordered(order)), np.argsort(order)[labels]
    if problem.modes == 1:
        return fit, labels
    if fit.gate is not None:
        holds = labels == np.arange(problem.modes)[:, None]
    else:
        holds = _closest_modes(problem, fit.modes)
    alone = holds & (holds.sum(axis=0) == 1)
    order = np.argsort(np.where(alone.any(axis=1), alone.argmax(axis=1), len(labels)), stable=True)
    gate = None if fit.gate is None else fit.gate.reordered(order)
    return Fit(fit.modes.reordered(order), gate), least_of(~holds[order])[0]


def _closest_modes(problem: Problem, modes: Affine) -> Bools:
    """By mode and row, whether it is the closest to within rounding."""
    residuals = _residual_sizes(problem, modes)
    residuals -= residuals.min(axis=0)
    holds = residuals <= 2 * LARGEST_FORGIVEN * problem._largest[1]
    if np.count_nonzero(holds) == len(problem.y):
        return holds
    residuals = np.abs(compensated.residuals(modes, problem.X, problem.y))
    return np.asarray(residuals <= residuals.min(axis=0) + residual_rounding(problem, modes))


def _hinges_in_order(modes: Affine, signs: Ints, labels: Ints) -> tuple[Fit, Ints]:
    bits = np.arange(len(signs))
    is_on = (labels >> bits[:, None]) & 1
    order = np.argsort(np.where(is_on.any(axis=1), is_on.argmax(axis=1), len(labels)), stable=True)
    fit = Fit(modes.reordered(np.r_[0, order + 1]), signs=signs[order])
    return fit, (1 << bits) @ is_on[order]


def _total_loss(problem: Problem, residual: Floats) -> float:
    if isinstance(problem, SaturatedProblem):
        if problem.loss == "l0":
            return float(problem.weights[residual > problem.epsilon + problem.edge_tolerance].sum())
        residual = np.minimum(residual, problem.epsilon)
    return float((problem.weights * (residual**2 if problem.loss == "l2" else residual)).sum())


def residual_rounding(problem: Problem, modes: Affine) -> Floats:
    """By mode and row, the largest residual that rounding explains.

    Storing the data and the coefficients rounds each term once. Fitting rounds more often, but on
    centred data. A mode carries the rounding of all its rows, so a row at the centre shares it.
    """
    X, y, some = problem.X, problem.y, slice(None, None, len(problem.y) // 1000 + 1)
    stored = modes.magnitude(X)
    stored += np.abs(y)
    fitted = stored
    if problem.intercept:
        y, X = y - middle(y[some]), X - [middle(column) for column in X[some].T]
        fitted = np.abs(modes.coef) @ np.abs(X).T + np.abs(y)
    shared = np.array([[middle(sizes)] for sizes in fitted[:, some]]) + typical_deviation(y[some])
    forgiven: Floats = EPS * (stored + 8 * (fitted + shared))
    # The cap keeps a fit with wild coefficients from excusing its own error.
    largest = problem._largest[1]
    spread = min(float(np.ptp(y)), largest) if problem.intercept else largest
    return np.minimum(forgiven, LARGEST_FORGIVEN * spread + 16 * EPS * largest, out=forgiven)


def _gate_labels(problem: PWAProblem, gate: Affine | None) -> Ints | None:
    """The gate's labels, if they are the same however its sums are rounded and meet `min_size`."""
    if gate is None or not gate.is_finite():
        return None
    if np.count_nonzero(gate.coef) > np.count_nonzero(gate.coef[:, problem.split_on]):
        return None
    values = gate(problem.X)
    error = 0.5 * (len(problem.split_on) + 1) * EPS * gate.magnitude(problem.X)
    labels = least_of(-values)[0]
    contenders = np.count_nonzero(values + error >= (values - error).max(axis=0))
    smallest = np.bincount(labels, minlength=problem.modes).min()
    return labels if contenders == len(labels) and smallest >= problem.min_size else None
