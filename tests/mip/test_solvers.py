import dataclasses
import subprocess
import sys

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.mip.solvers import gurobi, highs
from tests.cases import planted
from tests.oracle import check_proof

SOLVERS = ["bigm:highs", "bigm:scip", "bigm:gurobi"]
PROBLEM = planted("switching", 12, 1, noise=1.0)


def test_a_model_over_the_gurobi_licence_is_skipped(needs):
    needs("bigm:gurobi")
    if "licence allows" not in gurobi.BACKEND.describe():
        pytest.skip("this licence has no size limit")
    largest = planted("switching", 98, 1)
    assert ho.solve(largest, "bigm:gurobi").status == "optimal_in_box"
    table = ho.compare(planted("switching", 99, 1), ["bigm:gurobi"])
    assert "202 variables, over the limit of 200" in table.skipped["bigm:gurobi"]


def test_a_missing_solver_is_a_reason(monkeypatch):
    monkeypatch.setitem(sys.modules, "gurobipy", None)
    assert ho.why_not("bigm:gurobi", PROBLEM) == "Gurobi is not installed (pip install gurobipy)"


@pytest.mark.parametrize("method", SOLVERS)
def test_an_unknown_solver_option_is_an_error(method, needs):
    needs(method)
    with pytest.raises(ValueError, match="has no option 'no_such_option'"):
        ho.solve(PROBLEM, method, options={"no_such_option": 1})


@pytest.mark.parametrize(
    ("method", "option"),
    [("bigm:highs", "mip_rel_gap"), ("bigm:scip", "limits/gap"), ("bigm:gurobi", "MIPGap")],
)
def test_a_solver_that_stops_early_is_not_believed(method, option, needs):
    needs(method)
    result = ho.solve(
        planted("switching", 30, 2, loss="l1", noise=2.0), method, options={option: 0.9}
    )
    assert result.status == "inaccurate"
    assert result.gap > 1e-3


@pytest.mark.parametrize("bound", [1e3, np.inf])
def test_a_solver_bound_above_a_known_fit_is_withdrawn(bound, monkeypatch):
    honest = highs.BACKEND.run
    monkeypatch.setattr(
        highs.BACKEND, "run", lambda *args: dataclasses.replace(honest(*args), bound=bound)
    )
    result = ho.solve(PROBLEM, "bigm:highs")
    assert (result.status, result.lower_bound) == ("inaccurate", 0)
    assert "claimed a bound" in result.message


@pytest.mark.parametrize("method", SOLVERS)
def test_a_huge_box_proves_nothing(method, needs):
    needs(method)
    result = ho.solve(PROBLEM, method, box=1e9, node_limit=2000)
    assert result.status in ("inaccurate", "node_limit")
    assert result.lower_bound == 0


@pytest.mark.parametrize("method", SOLVERS)
def test_a_false_zero_from_big_m_is_exposed(method, needs):
    """Partition on these entries misses by 1, so the optimum is 0.5; solvers report 0."""
    needs(method)
    entries = np.array([473189, 511822, 755168, 950464, 34853, 754863.0])
    X = np.vstack([np.diag(entries), np.diag(entries), entries])
    y = np.r_[entries, 0 * entries, entries.sum() / 2]
    problem = ho.SwitchingProblem(X, y, loss="l1", intercept=False)
    result = ho.solve(problem, method, box=10)
    assert result.lower_bound <= 0.5 + 1e-6
    assert result.objective >= 0.5 - 1e-6


@pytest.mark.parametrize("method", SOLVERS)
def test_the_gate_assumes_no_margin(method, needs):
    needs(method)
    problem = ho.PWAProblem([0, 1, 2, 2 + 1e-9, 3, 4, 5], [0, 0, 0, 10, 10, 11, 10])
    truth = ho.solve(problem, "enumerate").objective
    assert truth < 1
    check_proof(
        problem, ho.solve(problem, method, box=20, options={"heuristic_start": False}), truth
    )


def test_highs_takes_different_thread_counts_and_solvers_are_silent(capfd):
    for method, threads in [("bigm:highs", 1), ("bigm:highs", 2), ("bigm:scip", 1)]:
        assert ho.solve(PROBLEM, method, threads=threads).status == "optimal_in_box"
    assert capfd.readouterr().out == ""


LARGE_NLP = """
import hybridopt as ho
data = ho.instances.generate("pwa", jump=False, columns=2, rows=500, seed=1).problem
print(ho.solve(ho.HingeProblem(data.X, data.y), "bigm:scip", time_limit=6, threads=1).status)
"""


def test_ipopt_inside_scip_does_not_take_the_process_down():
    done = subprocess.run([sys.executable, "-c", LARGE_NLP], capture_output=True, timeout=300)
    assert done.stdout.strip() in (b"time_limit", b"optimal_in_box")
