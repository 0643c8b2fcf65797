"""Solvers that we do not ship. CBC runs where it is installed; the others come with our own."""

import pytest

import hybridopt as ho
from hybridopt.mip.solvers import _dialects, _outside
from tests.cases import planted
from tests.oracle import check_fit, check_proof

METHODS = ["bigm:cbc", "cvxpy_bigm:cbc", "bigm:appsi_highs", "bigm:scipy", "cvxpy_bigm:SCIPY"]
HARD = planted("switching", 44, 6, modes=3, loss="l1", noise=30.0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("kind", "loss"), [("switching", "l2"), ("pwa", "l1"), ("saturated", "l0")]
)
def test_an_optimum_is_proved_and_nothing_is_printed(method, kind, loss, needs, capfd):
    needs(method)
    problem = planted(kind, 10, 1, loss=loss, noise=1.0)
    result = ho.solve(problem, method, box=30, options={"heuristic_start": False})
    check_proof(problem, result, ho.solve(problem, box=30).objective)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("method", ["bigm:cbc", "bigm:appsi_highs", "bigm:scipy"])
@pytest.mark.parametrize("limit", [{"time_limit": 1.0}, {"node_limit": 3}])
def test_a_limit_is_reported_as_one(method, limit, needs):
    needs(method)
    result = ho.solve(HARD, method, **limit)
    assert (result.status, result.lower_bound) == (next(iter(limit)), pytest.approx(0, abs=1e-6))
    check_fit(HARD, result)


@pytest.mark.parametrize(
    ("method", "option"), [("bigm:cbc", "ratioGap"), ("bigm:scipy", "mip_rel_gap")]
)
def test_an_optimum_within_a_loose_gap_is_no_proof(method, option, needs):
    needs(method)
    problem = planted("switching", 16, 1, loss="l1", noise=2.0)
    result = ho.solve(problem, method, options={option: 0.9})
    assert result.status == "inaccurate"
    assert result.gap > 0.5


def test_a_solver_whose_gap_we_cannot_set_gives_a_fit_but_no_bound(monkeypatch):
    monkeypatch.delitem(_dialects.THROUGH_CVXPY, "scipy")
    monkeypatch.setattr(_outside, "find", _outside.find.__wrapped__)
    problem = planted("switching", 10, 1, loss="l1", noise=1.0)
    result = ho.solve(problem, "bigm:scipy", box=30, options={"heuristic_start": False})
    assert (result.status, result.lower_bound) == ("feasible", 0)
    assert result.objective == pytest.approx(ho.solve(problem, box=30).objective, rel=1e-3)
    assert "takes no bound" in result.message


def test_a_solver_that_is_missing_or_unfit_is_a_reason_and_another_program_is_no_solver():
    assert "not installed" in ho.why_not("bigm:cuopt", HARD)
    assert "does not take SOS" in ho.why_not("sos1:scipy", HARD)
    with pytest.raises(ValueError, match="unknown solver 'python3'"):
        ho.solve(HARD, "bigm:python3")
