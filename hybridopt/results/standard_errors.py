"""Standard errors with each row's mode held fixed. They leave out the doubt about the modes.

With the labels held, a fit is a linear regression. Under squared loss, the weights are taken for
precisions. Under absolute loss the errors are the asymptotic ones of median regression.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybridopt.core import Floats, Loss
from hybridopt.problems import Problem
from hybridopt.results.record import Record
from hybridopt.results.rows import fitted, groups

_NORMAL_QUANTILE = 1.959964


@dataclass(frozen=True, eq=False)
class StandardErrors:
    """NaN where the rows do not determine a value."""

    coef: Floats
    intercept: Floats
    folds: Floats | None = None  # of each hinge in one column


def why_none(result: Record) -> str | None:
    if result.problem_arguments.get("loss") not in ("l2", "l1"):
        return "any fit that holds the same rows would do as well"
    if result.constrained:
        return "they would ignore the side constraints"
    return None


def standard_errors(result: Record, problem: Problem) -> StandardErrors:
    fit, labels = result._fit(), np.asarray(result.labels)
    residuals, (modes, width) = problem.y - fitted(result, problem), fit.modes.coef.shape
    centre = problem.X.mean(axis=0) * problem.intercept
    columns = np.column_stack([problem.X - centre, np.full(len(labels), float(problem.intercept))])
    if fit.signs is None:
        roots = [
            _root(problem, columns[rows], residuals[rows], problem.weights[rows])
            for rows in groups(labels, modes)
        ]
    else:
        slopes = [1, *(sign * ((labels >> k) & 1)[:, None] for k, sign in enumerate(fit.signs))]
        whole = _root(problem, np.hstack([columns * s for s in slopes]), residuals, problem.weights)
        roots = np.split(whole, modes)

    def of_value_at(mode: int, point: Floats) -> float:
        moves = np.r_[point - centre, 1.0]
        return float(np.linalg.norm(moves[moves != 0] @ roots[mode][moves != 0]))

    coef = np.array([np.linalg.norm(root[:-1], axis=1) for root in roots])
    intercept = np.array([of_value_at(k, np.zeros(width)) for k in range(modes)])
    if fit.signs is None or width > 1:
        return StandardErrors(coef, intercept)
    # The delta method: a fold moves by the hinge's value there, over its slope.
    hinges = zip(range(1, modes), fit.modes.coef[1:], fit.modes.intercept[1:], strict=True)
    folds = [of_value_at(k, -b / w) / abs(w[0]) if w[0] else math.nan for k, w, b in hinges]
    return StandardErrors(coef, intercept, np.array(folds))


def _root(problem: Problem, columns: Floats, residuals: Floats, weights: Floats) -> Floats:
    """R with R R' the covariance. A coefficient that is not determined has a row of NaN."""
    columns, residuals, weights = (values[weights > 0] for values in (columns, residuals, weights))
    if len(weights) == 0:
        return np.full((columns.shape[1], 1), np.nan)
    weighted = columns * np.sqrt(weights)[:, None]
    norms = np.linalg.norm(weighted, axis=0)
    norms[norms == 0] = 1.0
    left, sizes, right = np.linalg.svd(weighted / norms, full_matrices=False)
    rank = int((sizes > 1e-12).sum())
    root: Floats = right[:rank].T / sizes[:rank] / norms[:, None]
    if rank >= len(weights) or rank == 0:
        return np.full((len(norms), 1), np.nan)
    if problem._loss is Loss.L2:
        root *= math.sqrt(weights @ residuals**2 / (len(weights) - rank))
    else:
        spread = np.linalg.qr(left[:, :rank] * np.sqrt(weights)[:, None], mode="r")
        root = root @ np.transpose(spread) * _half_sparsity(residuals, rank)
    root[np.square(right[:rank]).sum(axis=0) < 1 - 1e-8] = np.nan
    return root


def _half_sparsity(residuals: Floats, rank: int) -> float:
    """1 / (2 f(0)), from the width of the median's interval (McKean and Schrader, 1984).

    The fit passes through `rank` rows, which say nothing about the noise.
    """
    free = np.sort(residuals[np.argsort(np.abs(residuals))[rank:]])
    if len(free) < 2:
        return math.nan
    cut = max(round((len(free) + 1) / 2 - _NORMAL_QUANTILE * math.sqrt(len(free) / 4)), 1)
    return math.sqrt(len(free)) * float(free[-cut] - free[cut - 1]) / (2 * _NORMAL_QUANTILE)
