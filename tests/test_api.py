import subprocess
import sys

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.methods import klinreg
from hybridopt.tracking.bounds import Bound
from tests.cases import planted

PROBLEM = planted("switching", 16, 1, noise=1.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "enumerat"}, "did you mean 'enumerate'"),
        ({"method": "bigm"}, "needs a solver"),
        ({"method": "bigm:hihgs"}, "unknown method.*did you mean 'highs'"),
        ({"time_limit": -1}, "time_limit"),
        ({"gap": np.nan}, "gap"),
        ({"gap": 5}, "gap"),
        ({"threads": 0}, "threads"),
        ({"seed": 1.5}, "seed"),
        ({"box": 0}, "box"),
        ({"node_limit": "many"}, "node_limit"),
        ({"start": [1, 2]}, "start must be a Result"),
        ({"options": {"restart": 3}, "method": "klinreg"}, "did you mean 'restarts'"),
        ({"options": {"restarts": 0}, "method": "klinreg"}, "option restarts"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ho.solve(PROBLEM, **arguments)


def test_solve_raises_the_reason_that_why_not_gives():
    problem = planted("pwa", 10, 1)
    with pytest.raises(ValueError, match="PWA") as raised:
        ho.solve(problem, "bnb")
    assert str(raised.value) == ho.why_not("bnb", problem)


@pytest.mark.parametrize("method", ["auto", "bnb", "sampling", "bigm:highs"])
def test_a_start_is_kept_but_its_bound_is_not(method):
    best = ho.solve(PROBLEM)
    again = ho.solve(PROBLEM, method, start=best, time_limit=0)
    assert (again.objective, again.lower_bound) == (pytest.approx(best.objective), 0)


def test_a_start_outside_the_box_is_moved_into_it():
    result = ho.solve(PROBLEM, "bnb", start=ho.solve(PROBLEM), box=0.1, time_limit=0)
    assert np.abs(result.coef).max() <= 0.1


def test_a_start_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="start has"):
        ho.solve(planted("switching", 9, 2), start=ho.solve(PROBLEM))


def test_a_bound_above_a_fit_is_withdrawn(monkeypatch):
    honest = klinreg.solve
    monkeypatch.setattr(
        klinreg, "solve", lambda s: (honest(s), s.prove(Bound(2 * s.objective, "a claim", None)))
    )
    result = ho.solve(PROBLEM, "klinreg")
    assert (result.status, result.lower_bound) == ("inaccurate", 0)
    assert all(bound == 0 for _, _, bound in result.trace)


def test_a_gap_beyond_double_precision_is_not_called_closed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=12)
    problem = ho.SwitchingProblem(
        x, np.where(np.arange(12) % 2, x, 3 - x) + 1e-12 * rng.normal(size=12)
    )
    result = ho.solve(problem, "enumerate")
    assert result.status == "inaccurate"
    assert "double precision" in result.message


def test_importing_loads_no_solver_and_no_compiler():
    script = "import sys, hybridopt; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {
        "llvmlite",
        "pyomo",
        "cvxpy",
        "highspy",
        "pyscipopt",
        "gurobipy",
        "scipy",
        "sklearn",
        "pandas",
        "matplotlib",
    } & set(loaded)
