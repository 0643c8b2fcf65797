"""The one definition of what a fit costs, in plain NumPy on the original data."""

from dataclasses import dataclass

import numpy as np

from hybridopt.core.fit import Affine, Fit
from hybridopt.core.problems import Problem, PWAProblem, SaturatedProblem
from hybridopt.core.rounding import EPS, LARGEST_FORGIVEN
from hybridopt.core.types import Floats, Ints

OUTLIER = -1


@dataclass(frozen=True, eq=False)
class Score:
    objective: float
    rounding: float  # how much of the objective the rounding of coefficients and data can explain
    labels: Ints


def score(problem: Problem, fit: Fit) -> Score | None:
    """The cost of `fit`, or None if the problem does not allow it."""
    if not fit.modes.is_finite():
        return None
    residuals = np.abs(problem.y - fit.modes(problem.X))
    if isinstance(problem, PWAProblem):
        gated = _gate_labels(problem, fit.gate)
        if gated is None:
            return None
        labels = gated
    else:
        labels = residuals.argmin(axis=0)
    rows = np.arange(len(labels))
    residual = residuals[labels, rows]
    objective = _total_loss(problem, residual)
    rounding = len(rows) * EPS * objective
    if problem.loss != "l0":
        blur = _residual_rounding(problem, fit.modes)[labels, rows]
        rounding += _total_loss(problem, residual + blur) - objective
    if isinstance(problem, SaturatedProblem):
        labels = np.where(residual > problem.epsilon + problem.edge_tolerance, OUTLIER, 0)
    return Score(objective, rounding, labels)


def in_stable_order(problem: Problem, fit: Fit, labels: Ints) -> tuple[Fit, Ints]:
    """Number the modes by their first row, empty modes last. Tied rows take the lowest number."""
    if problem.modes == 1:
        return fit, labels
    if fit.gate is not None:
        holds = labels == np.arange(problem.modes)[:, None]
    else:
        residuals = np.abs(problem.y - fit.modes(problem.X))
        holds = residuals <= residuals.min(axis=0) + _residual_rounding(problem, fit.modes)
    alone = holds & (holds.sum(axis=0) == 1)
    order = np.argsort(np.where(alone.any(axis=1), alone.argmax(axis=1), len(labels)), stable=True)
    gate = None if fit.gate is None else fit.gate.reordered(order)
    return Fit(fit.modes.reordered(order), gate), holds[order].argmax(axis=0)


def _total_loss(problem: Problem, residual: Floats) -> float:
    if isinstance(problem, SaturatedProblem):
        if problem.loss == "l0":
            return float(problem.weights[residual > problem.epsilon + problem.edge_tolerance].sum())
        residual = np.minimum(residual, problem.epsilon)
    return float((problem.weights * (residual**2 if problem.loss == "l2" else residual)).sum())


def _residual_rounding(problem: Problem, modes: Affine) -> Floats:
    size = np.abs(problem.y)
    # A mode's coefficients carry the rounding of all its rows, so a row at the origin shares it.
    terms: Floats = size + modes.magnitude(problem.X) + np.median(size)
    # The cap keeps a fit with wild coefficients from excusing its own error.
    return np.minimum(8 * EPS * terms, LARGEST_FORGIVEN * float(size.max()))


def _gate_labels(problem: PWAProblem, gate: Affine | None) -> Ints | None:
    """The gate's labels, if they are the same however its sums are rounded and meet `min_size`."""
    if gate is None or not gate.is_finite():
        return None
    if np.count_nonzero(gate.coef) > np.count_nonzero(gate.coef[:, problem.split_on]):
        return None
    values = gate(problem.X)
    error = 0.5 * (len(problem.split_on) + 1) * EPS * gate.magnitude(problem.X)
    labels = values.argmax(axis=0)
    contenders = (values + error >= (values - error).max(axis=0)).sum(axis=0)
    smallest = np.bincount(labels, minlength=problem.modes).min()
    return labels if (contenders == 1).all() and smallest >= problem.min_size else None
