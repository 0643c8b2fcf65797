"""Attempts on a bounded-error problem: the modes of a mixture, each moved to hold its rows."""

import numpy as np

from hybridopt.core import Fit, Floats
from hybridopt.core.fit import least_of
from hybridopt.fitting.attempts.base import ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.mixture import mixture, thinned
from hybridopt.fitting.attempts.table import Table, Work, alternated, fitted
from hybridopt.fitting.attempts.tubes import into_tube

_GUESSES = (2, 5, 11, 16)
_MOST_REASSIGNMENTS, _MOST_PATCHES = 6, 300
_DOUBT = 0.1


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
        return (yield from _covering(table, theta, generator))

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        return (yield from _covering(table, found.theta, np.random.default_rng(0))) or found

    def rated(self, table: Table, fit: Fit) -> Candidate | None:
        if len(fit.modes.coef) > _MOST_PATCHES:
            return None
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        return Candidate(len(theta), theta)


def _covering(
    table: Table, theta: Floats, generator: np.random.Generator
) -> Work[Candidate | None]:
    """Move each mode to hold its rows, and interpolate those that still lie outside."""
    Z, epsilon, theta = table.columns.values, table.epsilon * (1 - 1e-9), theta.copy()
    left = np.arange(len(table.y))
    for done in range(_MOST_REASSIGNMENTS + 1 if len(theta) else 0):
        residuals = table.residuals(theta)
        sizes = np.abs(residuals)
        left = np.flatnonzero(sizes.min(axis=0) > epsilon)
        if len(left) == 0 or done == _MOST_REASSIGNMENTS:
            break
        # A row near the edges of two tubes may belong to the farther. At first it counts for none.
        is_near = sizes < 2 * epsilon
        labels = least_of(sizes + generator.uniform(0, _DOUBT * epsilon, sizes.shape))[0]
        is_used = is_near.any(axis=0) if done else is_near.sum(axis=0) == 1
        for mode in range(len(theta)):
            rows = np.flatnonzero((labels == mode) & is_used)
            theta[mode] += (yield from into_tube(Z[rows], residuals[mode, rows], epsilon))[0]
            yield table.pass_work(2) / 4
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
