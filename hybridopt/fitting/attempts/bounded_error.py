"""Attempts on a bounded-error problem: the modes of a mixture, each moved to hold its rows."""

import numpy as np

from hybridopt.core import Fit, Floats
from hybridopt.fitting.attempts.base import ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.mixture import mixture, thinned
from hybridopt.fitting.attempts.table import Table, Work, alternated, fitted
from hybridopt.fitting.attempts.tubes import into_tube

_GUESSES = (2, 4, 7, 11, 16)
_MOST_REASSIGNMENTS, _MOST_PATCHES = 5, 300


class CoverAttempts(Attempts):
    """The cost of a candidate is its number of modes."""

    @property
    def variations(self) -> int:
        return 10

    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate | None]:
        return (yield from self._extended(table, np.zeros((0, table.width)), generator))

    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate | None]:
        """Keep most of the modes that hold many rows."""
        sizes = np.bincount(table.closest(best.theta)[0], minlength=len(best.theta))
        is_kept = (sizes > 2 * table.width) & (generator.random(len(sizes)) < 0.8)
        return (yield from self._extended(table, best.theta[is_kept], generator))

    def _extended(
        self, table: Table, theta: Floats, generator: np.random.Generator
    ) -> Work[Candidate | None]:
        """Peel modes off the rows that `theta` leaves, with mixtures of more and more modes."""
        epsilon, guess = table.epsilon, 0
        while guess < len(_GUESSES) and len(theta) < _MOST_PATCHES:
            rows = np.flatnonzero((np.abs(table.residuals(theta)) > 2 * epsilon).all(axis=0))
            if (count := min(_GUESSES[guess], len(rows) // (2 * table.width))) == 0:
                break
            drawn, deviations, _ = yield from mixture(table, rows, count, generator)
            drawn = drawn[deviations < 1.2 * epsilon]
            held = (np.abs(table.residuals(drawn)[:, rows]) < 2 * epsilon).sum(axis=1)
            theta = np.vstack([theta, drawn[held > 1.5 * table.width]])
            if not (held > 1.5 * table.width).any():
                guess += 1 if count == _GUESSES[guess] else len(_GUESSES)
        if len(theta) > 1:
            losses = np.abs(table.residuals(theta)).clip(epsilon, 3 * epsilon)
            theta = theta[thinned(losses, 1, most_rise=epsilon * table.width)]
            yield table.pass_work(4 * len(losses))
        if len(theta) and np.abs(table.closest(theta)[1]).max() < 3 * epsilon:
            theta = (yield from alternated(table.under_squares(), theta, 10 * ROUGH))[1]
        return (yield from _covering(table, theta))

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        return (yield from _covering(table, found.theta)) or found

    def rated(self, table: Table, fit: Fit) -> Candidate | None:
        if len(fit.modes.coef) > _MOST_PATCHES:
            return None
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        return Candidate(len(theta), theta)


def _covering(table: Table, theta: Floats) -> Work[Candidate | None]:
    """Move each mode to hold its closest rows, and interpolate those that still lie outside."""
    Z, epsilon, theta = table.columns.values, table.epsilon * (1 - 1e-9), theta.copy()
    left = np.arange(len(table.y))
    for done in range(_MOST_REASSIGNMENTS + 1 if len(theta) else 0):
        labels, residuals = table.closest(theta)
        left = np.flatnonzero(np.abs(residuals) > epsilon)
        is_near = np.abs(residuals) < 2 * epsilon
        for mode in np.unique(labels[left[is_near[left]]]) if done < _MOST_REASSIGNMENTS else ():
            rows = np.flatnonzero((labels == mode) & is_near)
            theta[mode] += (yield from into_tube(Z[rows], residuals[rows], epsilon))[0]
        if len(left) == 0:
            break
    patches = list(theta)
    if len(left) > _MOST_PATCHES * table.width:
        return None
    while len(left):
        for rows in (left[: table.width], left[:1]):  # repeated rows may contradict each other
            patch = np.zeros(table.width)
            for _ in range(2):
                patch += fitted(Z[rows], table.y[rows] - Z[rows] @ patch, np.ones(len(rows)))
            if not (is_left := np.abs(table.y[left] - Z[left] @ patch) > epsilon).all():
                break
        else:
            return None
        patches.append(patch)
        left = left[is_left]
        yield 1e5 + table.width * (len(left) + table.width**2 / 4)
    return Candidate(len(patches), np.array(patches))
