"""Driving the heuristic kernels: random starts on a sample of rows, then polish on all of them."""

from collections.abc import Iterator

import numpy as np

from hybridopt.core.design import Design
from hybridopt.core.fit import Fit
from hybridopt.core.search import Search
from hybridopt.core.types import Floats, Words
from hybridopt.fitting.refit import fit_modes, offer_labels
from hybridopt.fitting.standardise import kernel_data, on_rows
from hybridopt.kernels.alternation import alternate, assign, try_starts
from hybridopt.kernels.gate_descent import descend, label_rows, try_gates

# Starts are compared on a sample of this many rows, or more if there are many coefficients.
_SAMPLE_ROWS = 2000
_ROUNDS = 50


def random_starts(
    search: Search, design: Design, starts: float, *, alternating: bool, are_nodes: bool
) -> None:
    """Offer the best of `starts` seeded starts, each refitted once or until it settles."""
    generator = np.random.default_rng(search.settings.seed)
    state = generator.integers(2**64, size=1, dtype=np.uint64)
    size = max(_SAMPLE_ROWS, 50 * design.modes * len(design.limit))
    sample = design
    if len(design.y) > size:
        sample = on_rows(design, generator.choice(len(design.y), size, replace=False))
    kind = _ModeStarts if design.gate is None else _GateStarts
    heuristic = kind(search, design, sample, state)
    for first, count in _slices(search, sample, starts, alternating, are_nodes):
        heuristic.run(first, count, alternating)
    if alternating and sample is not design and not search.is_exact_fit:
        heuristic.polish()


def offer_modes(search: Search, design: Design, theta: Floats) -> None:
    """Offer switching or saturated modes, after an accurate refit to their own labels."""
    labels = np.empty(len(design.y), np.int64)
    assign(kernel_data(design), theta, labels, np.empty(len(labels)))
    offer_labels(search, design, labels)
    search.offer(Fit(design.to_data(theta)))


def fit_operations(design: Design) -> float:
    """Roughly the arithmetic in one assignment and refit of all rows."""
    p = len(design.limit)
    per_row = 10 + 4 * design.modes * p + (p * p if design.loss != "l1" else 60 * p + 6 * p * p)
    return float(len(design.y) * per_row + 1000 * design.modes)


def _slices(
    search: Search, sample: Design, starts: float, alternating: bool, are_nodes: bool
) -> Iterator[tuple[int, int]]:
    rounds = 2 if not alternating else 10 if sample.gate is None else 100
    done = 0
    while done < starts and not search.is_exact_fit:
        steps = search.next_slice(rounds * fit_operations(sample), are_nodes=are_nodes)
        count = int(min(steps, starts - done))
        search.nodes += count if are_nodes else 0
        yield done, count
        done += count


class _ModeStarts:
    def __init__(self, search: Search, design: Design, sample: Design, state: Words) -> None:
        self.search, self.design, self.sample, self.state = search, design, sample, state
        self.best = np.zeros((design.modes, len(design.limit)))
        self.merit = np.full(2, np.inf)

    def run(self, first: int, count: int, alternating: bool) -> None:
        before, rounds = self.merit[0], _ROUNDS if alternating else 1
        data = kernel_data(self.sample)
        try_starts(data, first, first + count, rounds, self.state, self.best, self.merit)
        if self.merit[0] < before and self.sample is self.design:
            offer_modes(self.search, self.design, self.best)
        elif self.merit[0] < before:
            self.search.offer(Fit(self.design.to_data(self.best)))

    def polish(self) -> None:
        data, cost = kernel_data(self.design), np.inf
        for _ in range(_ROUNDS):
            rounds = self.search.next_slice(fit_operations(self.design), are_nodes=False)
            before, cost = cost, alternate(data, self.best, rounds)
            if cost >= before * (1 - 1e-9):
                break
            self.search.offer(Fit(self.design.to_data(self.best)))
        self.search.check_time()
        offer_modes(self.search, self.design, self.best)


class _GateStarts:
    def __init__(self, search: Search, design: Design, sample: Design, state: Words) -> None:
        assert design.gate is not None
        assert sample.gate is not None
        self.search, self.design, self.sample, self.state = search, design, sample, state
        self.basis, self.sample_points = design.gate, sample.gate.matrix
        self.best = np.zeros((design.modes, len(self.sample_points)))
        self.merit = np.full(2, np.inf)

    def run(self, _first: int, count: int, alternating: bool) -> None:
        before, moves = tuple(self.merit), _ROUNDS if alternating else 0
        data, least = kernel_data(self.sample), self.sample.min_size
        try_gates(data, self.sample_points, least, count, moves, self.state, self.best, self.merit)
        if tuple(self.merit) < before:
            self._offer(widen=self.sample is self.design)

    def polish(self) -> None:
        data, points, least = kernel_data(self.design), self.basis.matrix, self.design.min_size
        self.merit[:], failures = np.inf, 0
        while failures < 3:
            moves = self.search.next_slice(10 * fit_operations(self.design), are_nodes=False)
            before = (self.merit[0], self.merit[1] * (1 - 1e-6))
            descend(data, points, least, moves, self.state, self.best, self.merit)
            failures += not tuple(self.merit) < before
            self._offer(widen=failures == 3)

    def _offer(self, *, widen: bool) -> None:
        """Offer the gate's labels, under the gate of widest margin if `widen`."""
        labels = np.empty(len(self.design.y), np.int64)
        label_rows(self.basis.matrix, self.best, -1, labels, np.empty(len(labels)))
        if widen:
            offer_labels(self.search, self.design, labels)
        else:
            modes = self.design.to_data(fit_modes(self.design, labels))
            self.search.offer(Fit(modes, self.basis.to_data(self.best)))
