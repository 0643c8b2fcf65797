"""What a fit costs, in plain NumPy on the original data, and how much of that is rounding."""

import functools
from dataclasses import dataclass

import numpy as np

from hybridopt.core import EPS, SCORE_ACCURACY, Affine, Fit, Floats, Ints, Loss
from hybridopt.core.rounding import LARGEST_FORGIVEN, middle, typical_deviation
from hybridopt.problems._base import Problem


@dataclass(frozen=True, eq=False)
class Score:
    objective: float
    labels: Ints
    residuals: Floats  # each row's, in size, under its own mode
    _problem: Problem
    _modes: Affine

    @functools.cached_property
    def rounding(self) -> float:
        """How much of the objective the rounding of coefficients and data can explain."""
        rounding = len(self.labels) * EPS * self.objective
        if self._problem._loss is Loss.L0:
            return rounding
        widened = self._problem._total_loss(self.residuals + self._forgiven)
        return rounding + widened - self.objective

    @functools.cached_property
    def is_zero_to_rounding(self) -> bool:
        """Row by row, or the rounding of one heavy or huge row would excuse all the others."""
        problem = self._problem
        if problem._loss is Loss.L0:
            return self.objective == 0
        counted = np.where(problem.weights > 0, self.residuals, 0.0)
        if counted.max() > LARGEST_FORGIVEN * problem._largest[1]:  # the usual, quick answer
            return False
        return bool((counted <= self._forgiven).all())

    @property
    def _forgiven(self) -> Floats:
        by_mode = residual_rounding(self._problem, self._modes)
        return self._problem._rounding_by_row(by_mode, self.labels)


def score(problem: Problem, fit: Fit, accuracy: float = SCORE_ACCURACY) -> Score | None:
    """The cost of `fit` to a relative `accuracy`, or None if the problem does not allow it."""
    if not fit.modes.is_finite() or (plain := problem._residuals(fit)) is None:
        return None
    labels, residual = plain
    cost = problem._total_loss(residual)
    if _needs_more_digits(problem, fit, residual, cost, accuracy):
        labels, residual = problem._precise_residuals(fit, labels)
        cost = problem._total_loss(residual)
    verdict = problem._objective(fit, labels, residual, cost)
    return verdict and Score(*verdict, residual, problem, fit.modes)


def _needs_more_digits(
    problem: Problem, fit: Fit, residual: Floats, cost: float, accuracy: float
) -> bool:
    """Whether plain arithmetic may have moved the cost by more than `accuracy`, or a row's side."""
    columns, target = problem._largest
    terms = np.abs(fit.modes.coef) @ columns + np.abs(fit.modes.intercept)
    size = float(terms.max() if fit.signs is None else terms.sum()) + target
    error = (len(columns) + 2 + (0 if fit.signs is None else len(terms))) * EPS * size
    if problem._edge < np.inf and np.abs(residual - problem._edge).min() <= error:
        return True
    if (loss := problem._loss) is Loss.L0:
        return False
    moved = loss.power * error * loss.size_of(float(problem.weights.sum()))
    return bool(moved > accuracy * loss.size_of(cost))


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
