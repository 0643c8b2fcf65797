"""A fit's cost and labels in exact arithmetic. It shares only the tolerances with `scoring`."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from hybridopt.core import exact
from hybridopt.core.exact import Scaled
from hybridopt.core.fit import Affine, Fit
from hybridopt.core.rounding import EPS
from hybridopt.core.scoring import OUTLIER, fold_tolerance, residual_rounding
from hybridopt.core.types import Bools, Floats, Ints
from hybridopt.problems import BoundedErrorProblem, Problem, SaturatedProblem

_ROWS_AT_ONCE = 10_000


def rescore(problem: Problem, fit: Fit, labels: Ints, *, is_free: bool) -> tuple[Fraction, Bools]:
    """The cost, and which rows' labels are right. Side constraints make labels other than free."""
    cost, is_right = Fraction(0), np.ones(len(labels), bool)
    is_closest = problem.kind == "switching" and is_free
    # Modes tie within rounding. Results of format 1 allowed up to 16 times as much of it.
    ties = 16 * residual_rounding(problem, fit.modes).max(axis=0) if is_closest else np.empty(0)
    for rows in _parts(len(labels)):
        X, y, own = problem.X[rows], exact.scaled(problem.y[rows]), labels[rows]
        if is_closest:
            every = exact.distance(exact.evaluate(fit.modes, X), y)
            sizes = Scaled(every.whole.min(axis=0), every.bits)
            excess = Scaled(every.whole[own, np.arange(len(own))] - sizes.whole, every.bits)
            is_right[rows] = excess.rounded() <= ties[rows]
        elif fit.signs is not None:
            values, is_right[rows] = _hinges(problem, fit.modes, fit.signs, X, own)
            sizes = exact.distance(values, y)
        else:
            sizes = exact.distance(exact.evaluate(fit.modes, X, np.maximum(own, 0)), y)
        if isinstance(problem, SaturatedProblem | BoundedErrorProblem):
            is_outlier = own == OUTLIER
            is_outside = sizes.rounded() > problem.epsilon + problem.edge_tolerance
            is_right[rows] = is_outside == is_outlier if is_free else is_outlier | ~is_outside
            is_charged = is_outside if is_free else is_outside | is_outlier
            sizes = exact.capped(sizes, problem.epsilon, is_charged)
            if problem.loss == "l0":
                sizes = exact.scaled(is_charged.astype(np.float64))
        cost += exact.weighted_sum(problem.weights[rows], sizes, 2 if problem.loss == "l2" else 1)
    is_cover = isinstance(problem, BoundedErrorProblem)
    return (Fraction(len(fit.modes.coef)) if is_cover else cost), is_right


def strict_wins(gate: Affine, X: Floats, labels: Ints) -> Bools:
    """For each row, whether its label's score is above every other."""
    wins = np.zeros(len(labels), bool)
    for rows in _parts(len(labels)) if gate.is_finite() else ():
        scores = exact.evaluate(gate, X[rows]).whole
        wins[rows] = (scores >= scores[labels[rows], np.arange(scores.shape[1])]).sum(axis=0) == 1
    return wins


def _hinges(
    problem: Problem, modes: Affine, signs: Ints, X: Floats, labels: Ints
) -> tuple[Scaled, Bools]:
    values = exact.evaluate(modes, X)
    total = values.whole[0] + signs.astype(object) @ np.maximum(values.whole[1:], 0)
    sides = 2 * ((labels >> np.arange(len(signs))[:, None]) & 1) - 1
    near = 2 * fold_tolerance(problem) + 8 * EPS * modes.magnitude(X)[1:]
    return Scaled(total, values.bits), (sides * values.rounded()[1:] >= -near).all(axis=0)


def _parts(rows: int) -> Iterator[slice]:
    return (slice(first, first + _ROWS_AT_ONCE) for first in range(0, rows, _ROWS_AT_ONCE))
