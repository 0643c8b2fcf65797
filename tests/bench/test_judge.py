"""A comparison and a study's report give the same verdict on the same claim."""

from dataclasses import replace

import pytest

import hybridopt as ho
from hybridopt.api import solving
from hybridopt.bench.report.runs import read_results
from tests.bench.report.made_up import record, write
from tests.cases import planted


@pytest.mark.parametrize(
    ("method", "excess", "is_false"),
    [
        ("bnb", 1e-10, False),
        ("bnb", 1e-8, True),
        ("bigm:highs", 1e-7, False),
        ("bigm:highs", 1e-5, True),
    ],
)
def test_a_solver_is_forgiven_more_than_our_methods(
    method, excess, is_false, monkeypatch, tmp_path
):
    problem = planted("switching", 12, 1)
    best = ho.solve(problem)
    cost, bound = best.objective, best.objective * (1 + excess)
    claim = replace(best, method=method, lower_bound=bound)
    monkeypatch.setattr(solving, "_run", lambda *_, **__: claim)
    assert bool(ho.compare(problem, method).conflicts) is is_false
    write(tmp_path, [record("p", "a", "optimal", 1, cost, bound, how={"method": method})])
    assert bool(read_results(tmp_path).runs[0].false_claims) is is_false
