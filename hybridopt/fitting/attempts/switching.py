"""Attempts on a switching problem: a mixture for all the modes, or for a few of the best fit's."""

import numpy as np

from hybridopt.core import Fit, Floats, Ints
from hybridopt.fitting.attempts.base import FINE, ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.mixture import peeled, thinned
from hybridopt.fitting.attempts.table import Table, Work, alternated


class SwitchingAttempts(Attempts):
    @property
    def variations(self) -> int:
        return self.design.modes - 2 if self.design.modes > 2 else 0

    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate]:
        rows, modes = np.flatnonzero(table.weights), self.design.modes
        pool = yield from peeled(table, rows, modes, generator)
        return (yield from best_of(table, pool, modes))

    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate]:
        pool = yield from redrawn(table, best.theta, *table.closest(best.theta), generator)
        return (yield from best_of(table, pool, self.design.modes))

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        return Candidate(*(yield from alternated(table, found.theta, FINE)))

    def rated(self, table: Table, fit: Fit) -> Candidate:
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        return Candidate(float(table.losses(table.closest(theta)[1]).sum()), theta)


def best_of(table: Table, pool: Floats, modes: int) -> Work[Candidate]:
    """The most useful modes of the pool, refitted."""
    kept = thinned(table.losses(table.residuals(pool)), modes)
    yield table.pass_work(len(pool) * (1 + len(pool) - len(kept)))
    return Candidate(*(yield from alternated(table, pool[np.resize(kept, modes)], ROUGH)))


def redrawn(
    table: Table, theta: Floats, labels: Ints, residuals: Floats, generator: np.random.Generator
) -> Work[Floats]:
    """`theta` with a few costly modes replaced by more candidates for their rows."""
    costs = np.bincount(labels, table.losses(residuals), len(theta))
    chosen = np.argsort(-costs * generator.exponential(size=len(theta)))[: generator.integers(1, 5)]
    rows = np.flatnonzero(np.isin(labels, chosen) & (table.weights > 0))
    if len(rows) == 0:
        return theta
    drawn = yield from peeled(table, rows, len(chosen) + 1, generator)
    return np.vstack([np.delete(theta, chosen, axis=0), drawn])
