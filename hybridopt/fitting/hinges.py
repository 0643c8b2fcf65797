"""Local search for hinges, after Breiman (1993): refit with each row's hinges held on or off."""

import numpy as np

from hybridopt.core import Design, Floats, Ints, Loss
from hybridopt.core.fit import sum_of_hinges
from hybridopt.fitting.attempts.hinges import HingeAttempts, hinge_fit
from hybridopt.tracking import Search

_ROUNDS, _HALVINGS = 25, 6
_MOST_OPERATIONS = 1e9  # in a round of polish, which cannot be interrupted


def offer_polished_hinges(search: Search, design: Design, theta: Floats, signs: Ints) -> None:
    search.offer(hinge_fit(search, design, theta, signs))
    if (len(design.y) + 20 * theta.size) * theta.size**2 < _MOST_OPERATIONS:
        search.offer(hinge_fit(search, design, *_descend(search, design, theta, signs)[1:]))


def explore_hinges(search: Search, design: Design) -> None:
    HingeAttempts(search, design).settle()
    if search.best is not None and (fit := search.best[0]).signs is not None:
        offer_polished_hinges(search, design, design.from_data(fit.modes), fit.signs)


def _descend(
    search: Search, design: Design, theta: Floats, signs: Ints
) -> tuple[float, Floats, Ints]:
    """Gauss-Newton steps, halved until they help."""
    A = design.basis.matrix

    def rated(trial: Floats) -> tuple[float, Floats, Floats]:
        trial = trial.clip(-design.limit, design.limit)
        residuals = design.y - sum_of_hinges(trial @ A, signs)
        return float(design.weights @ design.loss.of(np.abs(residuals))), trial, residuals

    cost, theta, residuals = rated(theta)
    for _ in range(_ROUNDS):
        search.budget.check_time()
        weights = design.weights
        if design.loss is Loss.L1:  # reweighted least squares
            weights = weights / (np.abs(residuals) + 1e-3 * np.abs(residuals).mean() + 1e-100)
        slopes = np.vstack([np.ones(len(residuals)), signs[:, None] * (theta[1:] @ A > 0)])
        columns = (slopes[:, None] * A).reshape(theta.size, -1)
        step = _least_squares(columns, residuals, weights).reshape(theta.shape)
        trials = (rated(theta + step / 2**halving) for halving in range(_HALVINGS))
        better = next((trial for trial in trials if trial[0] < cost * (1 - 1e-7)), None)
        if better is None:
            break
        cost, theta, residuals = better
    return cost, theta, signs


def _least_squares(columns: Floats, target: Floats, weights: Floats) -> Floats:
    weighted = columns * weights
    return np.asarray(np.linalg.lstsq(weighted @ columns.T, weighted @ target, rcond=1e-12)[0])
