"""The coarse-to-fine search against a plain dynamic program."""

import numpy as np
import pytest

import hybridopt as ho
from tests import oracle


def plain_program(problem):
    order = np.argsort(problem.X[:, 0])
    A = np.column_stack([problem.X, np.ones(len(order))])[order]
    y, w = problem.y[order], problem.weights[order]
    cuts = np.r_[0, np.flatnonzero(np.diff(A[:, 0])) + 1, len(y)]
    steps = np.full((len(cuts), len(cuts)), np.inf)
    for a, b in zip(*np.triu_indices(len(cuts)), strict=True):
        rows = np.arange(cuts[a], cuts[b])
        if len(rows) >= problem.min_size:
            rows = rows[w[rows] > 0]
            cost = oracle._mode_cost(problem, A[rows], y[rows], w[rows], None) if len(rows) else 0
            steps[a, b] = cost
    paid = steps[0]
    for _ in range(problem.modes - 1):
        paid = (paid[:, None] + steps).min(axis=0)
    return paid[-1]


@pytest.mark.parametrize("seed", range(16))
def test_against_a_plain_program(seed):
    rng = np.random.default_rng(seed)
    loss = "l1" if seed % 4 == 3 else "l2"
    rows = 40 if loss == "l1" else 170
    X = np.round(rng.normal(size=(rows, 1)), 2 + seed % 2)
    if seed % 3 == 1 and loss == "l2":
        X = np.column_stack([X, rng.random(rows) < 0.1])
    y = np.sin(3 * X[:, 0]) + (X[:, 0] > 0.3) + rng.choice([0.01, 0.3, 3]) * rng.normal(size=rows)
    problem = ho.PWAProblem(
        X,
        y,
        modes=int(rng.integers(2, 7)),
        loss=loss,
        split_on=[0],
        min_size=int(rng.choice([0, 1, rows // 7])),
        weights=rng.choice([0, 1, 2.5], rows) if seed % 2 else None,
    )
    truth = plain_program(problem)
    oracle.check_proof(problem, ho.solve(problem, "segments"), truth)
    for nodes in range(1, 5):
        assert ho.solve(problem, "segments", node_limit=nodes).lower_bound <= truth * (1 + 1e-9)


def test_pausing_anywhere_changes_nothing(monkeypatch):
    x = np.arange(300.0)
    problem = ho.PWAProblem(x, np.cos(x / 20) + 0.3 * np.sin(x * x), modes=5)
    whole = ho.solve(problem, "segments")
    monkeypatch.setattr("hybridopt.search.segments.driver.SLICE_OPERATIONS", 700)
    paused = ho.solve(problem, "segments")
    assert paused.nodes > 10 * whole.nodes
    oracle.check_proof(problem, paused, whole.objective)
