"""Local search for hinges, after Breiman (1993): refit with each row's hinges held on or off."""

import numpy as np

from hybridopt.core import Design, Fit, Floats, Ints, Loss
from hybridopt.core.fit import sum_of_hinges, turned_hinges
from hybridopt.core.rounding import fold_tolerance
from hybridopt.fitting.standardise import on_rows
from hybridopt.tracking import Search

_SAMPLE_ROWS = 500
_ROUNDS, _HALVINGS = 25, 6


def offer_hinges(search: Search, design: Design, theta: Floats, signs: Ints) -> None:
    """Offer the fit, if the box allows with each hinge off at its first row clear of the fold."""
    values = theta[1:] @ design.basis.matrix
    is_clear = np.abs(values) > fold_tolerance(search.problem.y) / design.y_scale
    is_on = values[np.arange(len(signs)), is_clear.argmax(axis=1)] > 0
    turned = turned_hinges(theta, signs, is_on)
    if (np.abs(turned) <= design.limit).all():
        theta = turned
    search.offer(Fit(design.to_data(theta), signs=signs))


def offer_polished_hinges(search: Search, design: Design, theta: Floats, signs: Ints) -> None:
    offer_hinges(search, design, theta, signs)
    offer_hinges(search, design, *_descend(search, design, theta, signs)[1:])


def explore_hinges(search: Search, design: Design, starts: int) -> None:
    """Each start keeps some of the best hinges so far, and folds the others at random."""
    generator = np.random.default_rng(search.settings.seed)
    sample, hinges = design, design.modes - 1
    if len(design.y) > (size := _SAMPLE_ROWS * hinges):
        sample = on_rows(design, generator.choice(len(design.y), size, replace=False))
    A = sample.basis.matrix
    best = (np.inf, np.zeros((design.modes, len(A))), np.ones(hinges, np.int64))
    for _ in range(starts):
        theta = generator.normal(size=best[1].shape)
        # Between two rows: on a row, rounding would decide where the search goes.
        ends = A.T[generator.integers(A.shape[1], size=(2, len(theta)))]
        between = ends[0] + generator.random((len(theta), 1)) * (ends[1] - ends[0])
        theta[:, 0] -= (theta * between).sum(axis=1) + 1e-3
        is_kept = (generator.random(len(theta)) < 0.7) & best[1].any(axis=1)
        is_kept[1 + generator.integers(hinges)] = False
        theta[is_kept] = best[1][is_kept]
        # With the folds held, the fit is linear in each hinge's height.
        columns = np.vstack([A, np.maximum(theta[1:] @ A, 0.0)])
        heights = _least_squares(columns, sample.y, sample.weights)
        theta[0], theta[1:] = heights[: len(A)], theta[1:] * np.abs(heights[len(A) :, None])
        found = _descend(search, sample, theta, np.where(heights[len(A) :] < 0, -1, 1))
        if found[0] < best[0] * (1 - 1e-9):
            best = found
            offer_hinges(search, design, *best[1:])
            if search.is_exact_fit:
                return
    offer_polished_hinges(search, design, *best[1:])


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
