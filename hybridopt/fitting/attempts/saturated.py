"""Attempts on a saturated problem: a mode of a mixture, in a tube that narrows to epsilon."""

import numpy as np

from hybridopt.core import Fit, Floats, Ints, Loss
from hybridopt.fitting.attempts.base import FINE, ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.mixture import mixture
from hybridopt.fitting.attempts.table import Table, Work, alternated, fitted
from hybridopt.fitting.attempts.tubes import into_tube

_NARROWING, _MOST_FAILURES = 0.7, 6
_CLIMBERS, _CLIMBS = 32, 40


class SaturatedAttempts(Attempts):
    @property
    def variations(self) -> int:
        return 3

    def stake(self, table: Table, cost: float) -> float:
        """Fits that hold few rows all cost about the same."""
        return min(cost, float(table.losses(np.full(len(table.y), np.inf)).sum()) - cost)

    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate]:
        """The outliers are left to the other modes. A narrow band of them may hide the inliers."""
        rows, found = np.arange(len(table.y)), []
        if (way := generator.integers(3) if self.ended else 0) == 1:
            return (yield from _narrowed(table, *(yield from _densest(table, generator))))
        if way == 2:
            rows = _neighbourhood(table, generator)
        for _ in range(3):
            count = int(generator.integers(2, 9))
            theta, deviations, _ = yield from mixture(table, rows, count, generator)
            mode, deviation = theta[deviations.argmin()], deviations.min()
            found.append((yield from _narrowed(table, mode, 3 * deviation)))
            rows = rows[np.abs(table.residuals(mode)[rows]) > 2 * deviation]
            held = np.count_nonzero(np.abs(table.residuals(found[-1].theta)) <= table.epsilon)
            if len(rows) < held or len(rows) < 2 * table.width:
                break
        return min(found, key=lambda candidate: candidate.cost)

    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate]:
        """Refit to a random part of the rows in a wider tube."""
        tube = table.epsilon * generator.uniform(1, 3)
        residuals = table.residuals(best.theta[0])
        is_used = generator.random(len(residuals)) < generator.uniform(0.6, 1.0)
        rows = np.flatnonzero(is_used & (np.abs(residuals) <= tube))
        step = fitted(table.columns.values[rows], residuals[rows], table.weights[rows])
        found = yield from _narrowed(table, best.theta[0] + step, tube)
        return (yield from _grown(table, found, generator)) if table.loss is Loss.L0 else found

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        return Candidate(*(yield from alternated(table, found.theta, FINE)))

    def rated(self, table: Table, fit: Fit) -> Candidate:
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        return Candidate(float(table.losses(table.residuals(theta)).sum()), theta)


def _densest(table: Table, generator: np.random.Generator) -> Work[tuple[Floats, float]]:
    """Move many random modes to where their residuals crowd, as seen through a narrowing kernel.

    It returns the best and its tube. Few inliers among evenly spread outliers escape a mixture.
    """
    Z, p = table.columns.values.astype(np.float32), table.width
    centre = table.y @ table.columns.values / len(Z)
    unit = 1.5 * float(np.median(np.abs(residuals := table.residuals(centre)))) + 1e-100
    y, width = (residuals / unit).clip(-1e6, 1e6).astype(np.float32), generator.uniform(0.15, 0.5)
    theta = generator.standard_normal((_CLIMBERS, p), np.float32) * (0.7 / p**0.5)
    for _ in range(_CLIMBS):
        width *= 0.96
        distances = (y - theta @ Z.T) / width
        weights = np.exp(-0.5 * np.minimum(np.square(distances), 40.0))
        crowds = weights.sum(axis=1, keepdims=True)
        theta += 2 * width * ((weights * distances) @ Z) / crowds
        yield 3e4 + len(Z) * (2.0 * p + 3.0 * _CLIMBERS)
    return centre + unit * theta[crowds.argmax()], 2 * unit * width


def _neighbourhood(table: Table, generator: np.random.Generator) -> Ints:
    """Many rows near a random one. Outliers in the columns would mislead a mixture of all rows."""
    Z = table.columns.values
    gaps = (Z - Z[generator.integers(len(Z))]) @ np.linalg.inv(table.columns.mixing).T
    nearest = np.argsort(np.einsum("ij,ij->i", gaps, gaps))
    return nearest[: 1 + int(generator.uniform(0.3, 0.8) * len(Z))]


def _narrowed(table: Table, mode: Floats, tube: float) -> Work[Candidate]:
    """Graduated non-convexity: least squares in ever narrower tubes."""
    while tube > max(table.epsilon, 1e-12):
        residuals = table.residuals(mode)
        if len(rows := np.flatnonzero(np.abs(residuals) <= tube)) == 0:
            break
        mode = mode + fitted(table.columns.values[rows], residuals[rows], table.weights[rows])
        tube = min(_NARROWING * tube, 10 * float(np.abs(residuals[rows]).mean()))
        yield table.refit_work(1)
    return Candidate(*(yield from alternated(table, mode[None], ROUGH)))


def _grown(table: Table, found: Candidate, generator: np.random.Generator) -> Work[Candidate]:
    """For a count: take in the nearest outliers, for as long as a tube can hold them too."""
    epsilon, batch, failures = table.epsilon * (1 - 1e-9), 2, 0
    is_barred = np.zeros(len(table.y), bool)
    while failures < _MOST_FAILURES:
        residuals = table.residuals(found.theta[0])
        is_held = np.abs(residuals) <= table.epsilon
        outliers = np.flatnonzero(~is_held & ~is_barred)
        if len(outliers) == 0:
            break
        distances = np.abs(residuals[outliers]) * generator.uniform(1, 1.2, len(outliers))
        rows = np.r_[np.flatnonzero(is_held), added := outliers[np.argsort(distances)[:batch]]]
        step, _ = yield from into_tube(table.columns.values[rows], residuals[rows], epsilon)
        cost = float(table.losses(table.residuals(found.theta + step)).sum())
        if cost < found.cost:
            found, batch = Candidate(cost, found.theta + step), 2 * batch
        elif batch > 1:
            batch = max(batch // 4, 1)
        else:
            is_barred[added], failures = True, failures + 1
    return found
