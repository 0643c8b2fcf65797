"""The coarse-to-fine search against a plain dynamic program."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.fitting.start import begin
from hybridopt.search.segments.driver import BreakSearch
from tests import oracle
from tests.search.harness import new_search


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


def long_series(seed, rows=700):
    rng = np.random.default_rng(seed)
    x = rng.permutation(rows) // (1 + seed % 2) * 1.0
    y = rng.standard_t(3 + 30 * (seed % 3), rows) + (seed > 3) * (x > 200) * x / 100
    weights = rng.choice([0.2, 1, 4], rows) if seed % 3 == 1 else None
    return ho.PWAProblem(x, y, modes=5, weights=weights, min_size=4 + seed % 4 * 5)


def step_costs(problem):
    """The cost of the sorted rows between any two cuts, and the cuts."""
    order = np.argsort(problem.X[:, 0])
    x, y, w = problem.X[order, 0], problem.y[order], problem.weights[order]
    cuts = np.r_[0, np.flatnonzero(np.diff(x)) + 1, len(x)]
    costs = np.full((len(cuts), len(cuts)), np.inf)
    for a, start in enumerate(cuts[:-1]):
        u, v, ends = x[start:] - x[start], y[start:], cuts[a + 1 :] - start
        terms = w[start:] * np.array([u**0, u, v, u * u, u * v, v * v])
        n, su, sv, uu, uv, vv = terms.cumsum(axis=1)[:, ends - 1]
        cost = vv - sv**2 / n - (uv - su * sv / n) ** 2 / (uu - su**2 / n + 1e-300)
        costs[a, a + 1 :] = np.where(ends >= problem.min_size, cost, np.inf)
    return costs, cuts


@pytest.mark.parametrize("seed", range(6))
def test_passing_over_blocks_of_starts_changes_no_path(seed, monkeypatch):
    monkeypatch.setattr("hybridopt.search.segments.driver._FEWEST_ANCHORED", 0)
    problem = long_series(seed)
    costs, cuts = step_costs(problem)
    search = new_search(problem)
    design = begin(search)
    breaks = BreakSearch(search, design)
    breaks._offer(np.linspace(0, len(cuts) - 1, problem.modes + 1).astype(int))
    rest = np.zeros((problem.modes + 1, len(cuts)))
    for steps, lengths in zip(
        breaks._steps(cuts, cuts, True), (costs, costs[::-1, ::-1].T), strict=True
    ):
        assert len(steps.anchors) > 0
        truth = lengths[0]
        for paid in breaks._paths(steps, rest, np.inf)[0][1:]:
            assert paid * design.cost_scale == pytest.approx(truth, rel=1e-6, abs=1e-3)
            truth = (truth[:, None] + lengths).min(axis=0)


def test_a_round_too_large_for_memory_leaves_the_last_bound(monkeypatch):
    truth = ho.solve(problem := long_series(0), "segments").objective
    monkeypatch.setattr("hybridopt.search.segments.driver._MOST_BYTES", 150_000)
    result = ho.solve(problem, "segments")
    assert (result.status, "memory" in result.message) == ("node_limit", True)
    assert 0.5 * truth < result.lower_bound < truth


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("loss", ["l2", "l1"])
def test_pausing_and_sharing_anywhere_changes_nothing(loss, threads, monkeypatch):
    x = np.arange(300.0 if loss == "l2" else 60.0)
    problem = ho.PWAProblem(x, np.cos(x / 20) + 0.3 * np.sin(x * x), modes=5, loss=loss)
    whole = ho.solve(problem, "segments")
    monkeypatch.setattr("hybridopt.search.segments.ranges.SERIAL_WORK", 700)
    for name in ("SERIAL_WORK", "_SHORTEST_SLICE", "_LONGEST_SLICE"):
        monkeypatch.setattr(f"hybridopt.search.engine.schedule.{name}", 700)
    paused = ho.solve(problem, "segments", threads=threads)
    assert paused.nodes > 10 * whole.nodes
    oracle.check_proof(problem, paused, whole.objective)
