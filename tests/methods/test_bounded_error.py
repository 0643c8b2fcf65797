import numpy as np
import pytest

import hybridopt as ho
from hybridopt.search.cover import driver
from tests.cases import planted, rough
from tests.oracle import check_fit, check_proof

COLD = {"heuristic_start": False}


def test_greedy_can_need_more_modes_than_the_minimum():
    problem = ho.BoundedErrorProblem([1] * 6, [0, 2, 2, 4, 4, 6], epsilon=1, intercept=False)
    greedy = ho.solve(problem, "greedy")
    assert (greedy.status, greedy.objective, greedy.lower_bound) == ("feasible", 3, 0)
    best = ho.solve(problem)
    check_proof(problem, best, 2)
    assert best.predict([2]) == pytest.approx(np.array([[2, 10]]))


@pytest.mark.parametrize("seed", range(5))
def test_greedys_first_tube_is_a_maximum_consensus(seed):
    data = rough("switching", "l2", seed)
    result = ho.solve(ho.BoundedErrorProblem(data.X, data.y, epsilon=0.2), "greedy")
    outliers = ho.solve(ho.SaturatedProblem(data.X, data.y, epsilon=0.2, loss="l0"), "enumerate")
    held = (np.abs(result.predict(data.X) - data.y[:, None]) <= 0.2 + 1e-7).sum(axis=0)
    assert held.max() == len(data.y) - outliers.objective


@pytest.mark.parametrize("method", ["auto", "cover", "enumerate", "greedy", "bigm:highs"])
def test_an_infeasible_problem_names_its_row(method):
    problem = ho.BoundedErrorProblem([1, 2, 0, 0], [1, 5, 0.5, -3], epsilon=1, intercept=False)
    result = ho.solve(problem, method)
    assert (result.status, result.scope, result.coef) == ("infeasible", "global", None)
    assert "row 3 " in result.message


def test_a_row_beyond_the_box_is_infeasible_in_the_box_only():
    result = ho.solve(ho.BoundedErrorProblem([1, 2], [1, 50], epsilon=1), box=10)
    assert (result.status, result.scope) == ("infeasible", "box")
    assert "row 1 " in result.message


@pytest.mark.parametrize("seed", range(16))
def test_the_tree_and_the_sets_agree_on_more_rows(seed):
    data = rough("switching", "l2", seed, rows=17)
    problem = ho.BoundedErrorProblem(data.X, data.y, epsilon=[0.1, 0.25, 0.5][seed % 3])
    truth = ho.solve(problem, "enumerate", options=COLD)
    assert truth.status == "optimal"
    check_proof(problem, ho.solve(problem, "cover", options=COLD), truth.objective)


@pytest.mark.parametrize(("rows", "columns", "modes"), [(2000, 3, 3), (400, 1, 11)])
def test_planted_modes_are_counted(rows, columns, modes, monkeypatch):
    monkeypatch.setattr(driver, "_FIRST_WORK", 1e7)
    problem = planted("bounded_error", rows, columns, modes, noise=0.02)
    check_proof(problem, ho.solve(problem), modes)


@pytest.mark.parametrize(
    ("entries", "modes"),
    [((3, 1, 1, 2, 7), 2), ((473189, 511822, 755168, 950464, 34853, 754863), 3)],
)
def test_two_modes_suffice_exactly_when_the_entries_can_be_halved(entries, modes):
    entries = np.array(entries, float)
    X = np.vstack([np.diag(entries), np.diag(entries), entries])
    y = np.r_[entries, 0 * entries, entries.sum() / 2]
    problem = ho.BoundedErrorProblem(X, y, epsilon=0, intercept=False)
    check_proof(problem, ho.solve(problem), modes)


@pytest.mark.parametrize("method", ["auto", "greedy"])
@pytest.mark.parametrize("limit", [{"time_limit": 0.3}, {"node_limit": 50}])
def test_a_limit_leaves_a_whole_cover_even_of_thousands_of_modes(method, limit):
    data = planted("switching", 20_000, 2, noise=5.0)
    problem = ho.BoundedErrorProblem(data.X, data.y, epsilon=0.01)
    result = ho.solve(problem, method, **limit)
    assert result.status == next(iter(limit))
    own = (result.coef[result.labels] * problem.X).sum(axis=1) + result.intercept[result.labels]
    assert np.abs(own - problem.y).max() <= 0.01 + problem.edge_tolerance


def test_a_start_with_any_number_of_modes_is_taken_if_it_holds_every_row():
    problem = planted("bounded_error", 30, 1, modes=3)
    again = ho.solve(problem, start=ho.solve(problem), time_limit=0)
    assert again.objective == 3
    check_fit(problem, again)
    check_proof(problem, ho.solve(problem, start=ho.solve(planted("switching", 9, 1))), 3)
