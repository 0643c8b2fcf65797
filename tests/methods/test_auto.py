import numpy as np
import pytest

import hybridopt as ho
from hybridopt.search import portfolio
from hybridopt.search.engine import Walk, schedule
from hybridopt.search.engine.restarts import Restarts
from hybridopt.search.engine.schedule import MILLISECOND, weighted
from tests.cases import planted
from tests.oracle import check_proof
from tests.search.harness import cell_tree


@pytest.mark.parametrize("box", [1.0, 50.0])
@pytest.mark.parametrize("kind", ["switching", "saturated"])
def test_a_box_gives_the_optimum_in_it_whether_or_not_it_binds(kind, box):
    problem = planted(kind, 80, 2)
    result = ho.solve(problem, box=box)
    check_proof(problem, result, ho.solve(problem, "bnb", box=box).objective)
    assert result.status == "optimal_in_box"
    assert np.abs(result.coef).max() <= box


def test_enumeration_takes_over_where_it_is_cheaper(monkeypatch):
    rng = np.random.default_rng(0)
    problem = ho.PWAProblem(rng.integers(0, 5, (400, 2)), rng.integers(0, 4, 400), loss="l1")
    truth, calls, solve = (
        ho.solve(problem, "enumerate").objective,
        [],
        portfolio.enumerate_labelings,
    )
    monkeypatch.setattr(
        portfolio, "enumerate_labelings", lambda search: calls.append(solve(search))
    )
    # The heuristics stand in for searches that are slow, since they never finish.
    monkeypatch.setattr(portfolio, "best_guess", lambda *given: [Restarts(*given)])
    check_proof(problem, ho.solve(problem, threads=1), truth)
    assert len(calls) == 1


def test_enumeration_waits_while_a_search_has_yet_to_begin(monkeypatch):
    """Early in a solve, every activity may still be within its delay."""

    def late_search(search, design):
        return [weighted(Walk(cell_tree(search, design)), 1.0, 50 * MILLISECOND)]

    monkeypatch.setattr(schedule, "_SHORTEST_SLICE", 3000)
    monkeypatch.setattr(portfolio, "best_guess", late_search)
    monkeypatch.setattr(portfolio, "enumerate_labelings", lambda _: pytest.fail("too early"))
    assert ho.solve(planted("switching", 30, 1, noise=1.0), threads=1).status == "optimal"


def test_a_start_from_a_sample_changes_nothing_but_the_time():
    drawn = planted("pwa", 6000, 2)
    problem = ho.PWAProblem(drawn.X, drawn.y, min_size=50, weights=np.arange(6000) % 3)
    cold = ho.solve(problem, "gates", options={"heuristic_start": False})
    check_proof(problem, ho.solve(problem), cold.objective)


def test_more_columns_than_the_searches_take():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 1)) * np.arange(1, 71)
    problem = ho.SwitchingProblem(X, rng.normal(size=30))
    assert "at most" in ho.why_not("cells", problem)
    narrow = ho.SwitchingProblem(X[:, 0], problem.y)
    check_proof(problem, ho.solve(problem), ho.solve(narrow).objective)


@pytest.mark.parametrize("modes", [2, 3])
def test_gates_refitted_on_a_sample_and_scored_in_runs_give_the_same_proof(modes, monkeypatch):
    problem = planted("pwa", 2400, 2, modes)
    truth = ho.solve(problem).objective
    monkeypatch.setattr("hybridopt.fitting.local_search._MOST_ROWS_POLISHED", 1600)
    monkeypatch.setattr("hybridopt.core.fit._ROWS_IN_CACHE", 700)
    result = ho.solve(problem)
    check_proof(problem, result, truth)
    assert ho.check(problem, result).passed
