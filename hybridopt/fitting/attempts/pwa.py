"""Attempts on a PWA problem: modes with no gate, then a soft gate that hardens to suit them."""

import numpy as np

from hybridopt.core import Design, Fit, Floats, Ints
from hybridopt.core.fit import least_of, of_labels
from hybridopt.fitting.attempts.base import FINE, ROUGH, Attempts, Candidate
from hybridopt.fitting.attempts.descent import descended
from hybridopt.fitting.attempts.mixture import normalise, peeled
from hybridopt.fitting.attempts.switching import best_of, redrawn
from hybridopt.fitting.attempts.table import Reals, Table, Work, alternated, fitted
from hybridopt.tracking import Search

_MOST_ALTERNATIONS, _MOST_ROUNDS = 8, 400
_MOST_COLUMNS_NEAR = 8  # with more, the rows that are nearest to one seldom share its mode


class PWAAttempts(Attempts):
    def __init__(self, search: Search, design: Design) -> None:
        super().__init__(search, design)
        self._free: dict[Table, Candidate] = {}  # the best modes with no gate

    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate | None]:
        modes, way = self.design.modes, generator.integers(3) if self.ended else 0
        if way == 2:  # in heavy noise, modes with no gate only split the noise
            gate = _random_gate(table, modes, generator)
            found = yield from _under_gate(table, np.zeros((modes, table.width)), gate, ROUGH)
            return (yield from _gated(table, found.theta, _typical_loss(table, found)))
        pool = np.zeros((0, table.width))
        if way == 1 or table.width > _MOST_COLUMNS_NEAR:
            pool = yield from peeled(table, np.flatnonzero(table.weights), modes, generator)
        return (yield from self._from_pool(table, pool, generator, leeway=1 + 5 * ROUGH))

    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate | None]:
        if table in self._free and generator.random() < 0.5:
            theta, leeway = self._free[table].theta, 1 - 10 * ROUGH
            labels, residuals = table.closest(theta)
        else:
            theta, leeway, labels = best.theta, np.inf, _labels(table, best.extra)
            residuals = of_labels(table.residuals(theta), labels)
        pool = yield from redrawn(table, theta, labels, residuals, generator)
        return (yield from self._from_pool(table, pool, generator, leeway))

    def _from_pool(
        self, table: Table, pool: Floats, generator: np.random.Generator, leeway: float
    ) -> Work[Candidate | None]:
        """A gate takes long, so only modes within `leeway` of the best free ones get one."""
        if table.width <= _MOST_COLUMNS_NEAR:
            count = self.design.modes * (1 if len(pool) else 3)
            pool = yield from _with_local_modes(table, pool, count, generator)
        free = yield from best_of(table, pool, self.design.modes)
        record = self._free[table].cost if table in self._free else np.inf
        if free.cost < record:
            self._free[table] = free
        if free.cost > min(leeway * record, self.record(table)):
            return None
        return (yield from _gated(table, free.theta, free.cost / len(table.y)))

    def polished(self, table: Table, found: Candidate) -> Work[Candidate]:
        found = yield from _under_gate(table, found.theta, found.extra, FINE)
        for softness in (1.0, 0.25, 0.25):
            temperature, before = softness * _typical_loss(table, found), found.cost
            gate = yield from _learnt(table, found.theta, found.extra, temperature, ROUGH / 10)
            other = yield from _under_gate(table, found.theta, gate, FINE)
            found = other if other.cost < before else found
            if softness < 1 and not found.cost < before * (1 - ROUGH):
                break
        return found

    def rated(self, table: Table, fit: Fit) -> Candidate:
        assert fit.gate is not None
        assert self.design.gate is not None
        theta = table.columns.from_design(self.design.from_data(fit.modes))
        gate = table.gate.from_design(self.design.gate.from_data(fit.gate))
        losses = table.losses(of_labels(table.residuals(theta), _labels(table, gate)))
        return Candidate(float(losses.sum()), theta, gate)

    def as_fit(self, table: Table, found: Candidate) -> Fit:
        assert self.design.gate is not None
        gate = self.design.gate.to_data(found.extra @ table.gate.mixing)
        return Fit(super().as_fit(table, found).modes, gate)


def _labels(table: Table, gate: Floats) -> Ints:
    return least_of(-gate @ table.gate.values.T)[0]


def _under_gate(table: Table, theta: Floats, gate: Floats, tolerance: float) -> Work[Candidate]:
    labels = _labels(table, gate)
    cost, theta = yield from alternated(table, theta, tolerance, labels)
    is_allowed = np.bincount(labels, minlength=len(gate)).min() >= table.min_size
    return Candidate(cost if is_allowed else np.inf, theta, gate)


def _gated(table: Table, theta: Floats, typical: float) -> Work[Candidate]:
    """Learn a gate for the modes and refit them under it, while that helps."""
    best = Candidate(np.inf, theta, np.zeros((len(theta), len(table.gate.mixing))))
    for _ in range(_MOST_ALTERNATIONS):
        gate = yield from _learnt(table, best.theta, best.extra * 0.1, 2 * typical, 3 * ROUGH)
        found, before = (yield from _under_gate(table, best.theta, gate, ROUGH)), best.cost
        best = found if found.cost < before else best
        is_as_if_free = before == np.inf and found.cost < 1.2 * typical * len(table.y)
        if is_as_if_free or not found.cost < before * (1 - 10 * ROUGH):
            break
        typical = _typical_loss(table, found)
    return best


def _typical_loss(table: Table, found: Candidate) -> float:
    losses = table.losses(of_labels(table.residuals(found.theta), _labels(table, found.extra)))
    return float(min(losses.mean(), 3 * np.median(losses)))


def _random_gate(table: Table, modes: int, generator: np.random.Generator) -> Floats:
    """The cells of the points that are closest to each of some random rows."""
    gate = table.gate.values[generator.integers(len(table.y), size=modes)]
    gate += 1e-3 * generator.normal(size=gate.shape)
    gate[:, 0] = -np.square(gate[:, 1:]).sum(axis=1) / 2
    return gate


def _with_local_modes(
    table: Table, pool: Floats, count: int, generator: np.random.Generator
) -> Work[Floats]:
    """Add modes, each fitted to the costly rows around one. With few columns they share a mode."""
    Z, points, modes = table.columns.values, table.gate.values, list(pool)
    losses = table.losses(table.closest(pool)[1] if len(pool) else table.y)
    halves = np.einsum("ij,ij->i", points, points) / 2
    for _ in range(count):
        seed = (losses * generator.random(len(losses)) ** 8).argmax()
        distances = halves + halves[seed] - points @ points[seed]
        distances[losses < 1e-3 * losses[seed]] += 1e3
        size = min(int(generator.uniform(1.5, 4) * table.width), len(Z) - 1)
        rows = np.argpartition(distances, size)[:size]
        modes.append(fitted(Z[rows], table.y[rows], table.weights[rows]))
        losses = np.minimum(losses, table.losses(table.residuals(modes[-1])))
        yield table.pass_work(5) + 5e4
    return np.array(modes)


def _learnt(
    table: Table, theta: Floats, gate: Floats, temperature: float, tolerance: float
) -> Work[Floats]:
    """Minimise the sum of -log sum_k softmax(gate)_k exp(-loss_k / temperature) over the rows.

    As the gate grows, that tends to the cost over the temperature. Until then a row pulls no harder
    for being very costly, and not at all between modes that suit it alike.
    """
    losses = table.losses(table.residuals(theta))
    excess = ((losses - losses.min(axis=0)) / (temperature + 1e-100)).clip(max=1e4)
    penalties = excess.astype(np.float32)

    def rate(scores: Reals) -> tuple[float, Reals, Reals]:
        prior = scores - scores.max(axis=0)
        posterior = prior - penalties
        cost = float((normalise(prior) - normalise(posterior)).sum(dtype=np.float64))
        return cost, prior - posterior, np.diag(prior.sum(axis=1)) - prior @ prior.T

    def is_stalled(earlier: float, cost: float) -> bool:
        return earlier - cost < 0.02 + tolerance * cost

    points = table.gate.values.astype(np.float32)
    gate = (yield from descended(points, gate, rate, is_stalled, _MOST_ROUNDS)).copy()
    gate[:, 0] -= 1e-9 * (1 + np.abs(gate).max()) * np.arange(len(gate))  # equal modes must not tie
    return gate
