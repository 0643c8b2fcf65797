"""Attempts on a hinge problem: add spare hinges, descend, and drop those that are missed least.

Here a hinge is +-|u| for an affine u, so that its slopes hardly correlate with the affine part.
"""

from typing import cast

import numpy as np

from hybridopt.core import Design, Fit, Floats, Ints, Loss
from hybridopt.core.fit import turned_hinges
from hybridopt.core.rounding import fold_tolerance
from hybridopt.fitting.attempts.base import FINE, ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.descent import descended
from hybridopt.fitting.attempts.table import Reals, Table, Work, ridged
from hybridopt.tracking import Search

_FOLDS_TRIED = 40
# Up to this width, the rows near a fold are too unlike the others for a mean curvature to serve.
_MOST_COLUMNS_EXACT, _MOST_COEFFICIENTS_EXACT = 8, 200


class HingeAttempts(Attempts):
    @property
    def variations(self) -> int:
        return 3 * (self.design.modes - 1) - 2

    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate]:
        hinges = self.design.modes - 1
        added = hinges + int(generator.integers(hinges // 2, hinges + 1))
        return (yield from self._with_more(table, np.zeros((0, table.width)), added, generator))

    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate]:
        gone = int(generator.integers(min(3, len(best.extra) + 1)))
        folds = generator.permutation(best.theta[1:])[gone:]
        added = gone + int(generator.integers(1, 4))
        return (yield from self._with_more(table, folds, added, generator))

    def _with_more(
        self, table: Table, folds: Floats, added: int, generator: np.random.Generator
    ) -> Work[Candidate]:
        hinges = self.design.modes - 1
        for count in np.diff(np.unique(np.linspace(0, added, 4).astype(int))):
            folds = np.vstack([folds, _promising(table, folds, count, generator)])
            yield table.pass_work(2 * _FOLDS_TRIED) + table.refit_work(1)
        found = yield from _descended(table, _with_heights(table, folds, len(folds)), 10 * ROUGH)
        while (spare := len(found.extra) - hinges) > 0:
            fewer = _with_heights(table, found.theta[1:], hinges + spare // 3)
            found = yield from _descended(table, fewer, 10 * ROUGH if spare > 2 else ROUGH)
        return found

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        for rounding in (0.1, 1e-2, 1e-3) if table.loss is Loss.L1 else (1.0,):
            other = yield from _descended(table, found, 10 * FINE, rounding)
            found = other if other.cost < found.cost else found
        return found

    def rated(self, table: Table, fit: Fit) -> Candidate:
        assert fit.signs is not None
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        theta[1:] /= 2
        theta[0] += fit.signs @ theta[1:]
        return _rated(table, theta, fit.signs.astype(np.float64))

    def as_fit(self, table: Table, found: Candidate) -> Fit:
        theta = found.theta @ table.columns.mixing
        theta[0] -= found.extra @ theta[1:]
        theta[1:] *= 2
        return hinge_fit(self._search, self.design, theta, found.extra.astype(np.int64))


def hinge_fit(search: Search, design: Design, theta: Floats, signs: Ints) -> Fit:
    """The fit, if the box allows with each hinge off at its first row clear of the fold."""
    values = theta[1:] @ design.basis.matrix
    is_clear = np.abs(values) > fold_tolerance(search.problem.y) / design.y_scale
    is_on = values[np.arange(len(signs)), is_clear.argmax(axis=1)] > 0
    turned = turned_hinges(theta, signs, is_on)
    is_inside = (np.abs(turned) <= design.limit).all()
    return Fit(design.to_data(turned if is_inside else theta), signs=signs)


def _residuals(y: Reals, values: Reals, signs: Reals) -> Floats:
    return np.asarray(y - values[0] - signs @ np.abs(values[1:]))


def _rated(table: Table, theta: Floats, signs: Floats) -> Candidate:
    residuals = _residuals(table.y, theta @ table.columns.values.T, signs)
    return Candidate(float(table.losses(residuals).sum()), theta, signs)


def _beyond_affine(table: Table, folds: Floats) -> tuple[Floats, Floats, Floats]:
    """The Gram matrix of the hinges and then y, less their affine parts; those parts; and norms."""
    Z = table.columns.values
    values = np.vstack([np.abs(folds @ Z.T), table.y])
    affine = values @ Z / len(Z)
    gram = values @ values.T / len(Z)
    norms = np.sqrt(np.diag(gram)) + 1e-100
    return (gram - affine @ affine.T) / np.outer(norms, norms), affine, norms


def _promising(table: Table, folds: Floats, count: int, generator: np.random.Generator) -> Floats:
    """Of some random folds, those that add most to `folds`, one after another."""
    Z = table.columns.values
    tried = generator.normal(size=(_FOLDS_TRIED + count, table.width))
    ends = Z[generator.integers(len(Z), size=(2, len(tried)))]
    # Between two rows: on a row, rounding would decide where the search goes.
    between = ends[0] + generator.random((len(tried), 1)) ** 2 * (ends[1] - ends[0])
    tried[:, 0] -= (tried * between).sum(axis=1) / Z[0, 0] + 1e-3
    pool = np.vstack([folds, tried])
    gram, chosen = _beyond_affine(table, pool)[0], list[int]()
    for at in range(len(folds) + count):
        gains = (np.square(gram[-1]) / (np.abs(np.diag(gram)) + 1e-9))[:-1]
        gains[chosen] = -1.0
        chosen.append(pivot := at if at < len(folds) else int(gains.argmax()))
        gram = gram - np.outer(gram[pivot], gram[pivot]) / (abs(gram[pivot, pivot]) + 1e-9)
    return pool[chosen[len(folds) :]]


def _with_heights(table: Table, folds: Floats, count: int) -> Candidate:
    """The `count` folds that are missed most, with the best heights and affine part."""
    gram, affine, norms = _beyond_affine(table, folds)
    kept = np.arange(len(folds))
    while True:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)] + 1e-10 * np.eye(len(kept)))
        heights = inverse @ gram[kept, -1]
        if len(kept) == count:
            break
        kept = np.delete(kept, (np.square(heights) / np.diag(inverse)).argmin())
    heights *= norms[-1] / norms[kept]
    theta = np.vstack([affine[-1] - heights @ affine[kept], np.abs(heights)[:, None] * folds[kept]])
    return _rated(table, theta, np.where(heights < 0, -1.0, 1.0))


def _descended(
    table: Table, start: Candidate, tolerance: float, rounding: float = 0.5
) -> Work[Candidate]:
    """The absolute loss is taken for a parabola within `rounding` typical residuals of zero."""
    if table.width <= _MOST_COLUMNS_EXACT and start.theta.size <= _MOST_COEFFICIENTS_EXACT:
        return (yield from _gauss_newton(table, start, tolerance, rounding))
    kind = np.float32 if tolerance >= ROUGH else np.float64
    arrays = table.columns.values, table.y, table.weights, start.extra
    Z, y, weights, signs = (cast(Floats, array.astype(kind, copy=False)) for array in arrays)
    near = rounding * start.cost / len(y) + 1e-15

    def rate(values: Reals) -> tuple[float, Reals, Reals]:
        residuals = _residuals(y, values, signs)
        slopes = np.sign(values)
        slopes[0] = 1.0
        slopes[1:] *= signs[:, None]
        if table.loss is Loss.L2:
            cost, stiffness = weights @ np.square(residuals) / 2, weights
        else:
            sizes = np.sqrt(np.square(residuals) + near**2)
            cost, stiffness = weights @ (sizes - near), weights / sizes
        some = slice(None, None, len(y) // 1000 + 1)
        curvature = slopes[:, some] @ slopes[:, some].T * (some.step * stiffness.mean())
        return float(cost), slopes * (-stiffness * residuals), curvature

    theta = yield from descended(Z, start.theta, rate, lambda a, b: a - b < 3 * tolerance * b, 300)
    return _rated(table, theta, start.extra)


def _gauss_newton(
    table: Table, found: Candidate, tolerance: float, rounding: float
) -> Work[Candidate]:
    """Levenberg-Marquardt steps, with each row held on its side of each fold."""
    A, signs, size = np.ascontiguousarray(table.columns.values.T), found.extra, found.theta.size
    damping, slow_rounds = 1e-4, 0
    for _ in range(60):
        values = found.theta @ A
        residuals, weights = _residuals(table.y, values, signs), table.weights
        if table.loss is Loss.L1:
            sizes = np.abs(residuals)
            weights = weights / np.maximum(sizes, rounding * sizes.mean() + 1e-15)
        roots = np.sqrt(weights)
        slopes = np.vstack([roots, np.copysign(roots, signs[:, None] * values[1:])])
        columns = (slopes[:, None] * A).reshape(size, -1)
        gram, gradient = columns @ columns.T, columns @ (roots * residuals)
        yield 1e5 + len(roots) * size * (4 + size / 30)
        for _ in range(6):
            step = np.linalg.solve(ridged(gram, damping), gradient).reshape(found.theta.shape)
            trial = _rated(table, found.theta + step, signs)
            yield table.pass_work(len(step)) / 2 + size**3 / 20
            if trial.cost < found.cost:
                break
            damping *= 10
        else:
            break
        slow_rounds = slow_rounds + 1 if trial.cost > found.cost * (1 - tolerance) else 0
        found, damping = trial, max(damping / 10, 1e-11)
        if slow_rounds == 2:
            break
    return found
