import pytest

import hybridopt as ho
from hybridopt.fitting.start import begin
from hybridopt.methods import bnb, sampling
from hybridopt.tracking.bounds import Bound
from tests.cases import planted

PROBLEM = planted("switching", 12, 1)


def test_a_method_that_cannot_run_is_skipped_with_its_reason():
    problem = planted("pwa", 10, 1)
    table = ho.compare(problem)
    assert table.skipped["bnb"] == ho.why_not("bnb", problem)
    assert {"auto", "enumerate", "klinreg", "sampling", "bigm:highs", "bigm:scip"} <= set(
        table.results
    )
    assert table.conflicts == []


def test_a_false_bound_conflicts_with_a_heuristic_fit(monkeypatch):
    monkeypatch.setattr(
        bnb,
        "solve",
        lambda search: (begin(search), search.prove(Bound(search.objective, "a claim", None))),
    )
    (conflict,) = ho.compare(PROBLEM, ["bnb", "klinreg"]).conflicts
    assert (conflict.bound_method, conflict.fit_method) == ("bnb", "klinreg")


def test_a_better_fit_outside_a_box_is_no_conflict(monkeypatch):
    problem = ho.SwitchingProblem([0, 1, 2, 3, 4, 5, 5.001, 5.002], [0, 0, 0, 0, 0, 100, 110, 120])
    monkeypatch.setattr(bnb, "OPTIONS", {"heuristic_start": False})  # so its box is small
    table = ho.compare(problem, ["bnb", "enumerate"])
    assert table.results["bnb"].lower_bound > table.results["enumerate"].objective + 1
    assert table.conflicts == []


def test_ctrl_c_keeps_what_is_done_and_skips_the_rest(monkeypatch):
    def interrupted(search):
        raise KeyboardInterrupt

    monkeypatch.setattr(sampling, "solve", interrupted)
    table = ho.compare(PROBLEM, ["klinreg", "sampling", "bnb"])
    assert [result.status for result in table.results.values()] == ["feasible", "interrupted"]
    assert list(table.skipped) == ["bnb"]


@pytest.mark.parametrize(
    ("methods", "message"), [(["auto", "nope"], "unknown method"), ([], "empty")]
)
def test_the_methods_are_checked(methods, message):
    with pytest.raises(ValueError, match=message):
        ho.compare(PROBLEM, methods)
