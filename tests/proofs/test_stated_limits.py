"""Past a limit comes a refusal that takes no memory. Below one, a search keeps within its own."""

import gzip
import tracemalloc

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core import limits
from hybridopt.search.engine import walk
from tests.cases import planted

FEW = np.arange(5.0)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ho.SwitchingProblem(range(10**12), [1]), "too many rows in X"),
        (lambda: ho.SwitchingProblem(FEW, np.broadcast_to(0, 10**10)), "too many rows in y"),
        (lambda: ho.PWAProblem(np.broadcast_to(0, (2, 10**9)), [1, 2]), "too many columns"),
        (lambda: ho.HingeProblem([[0] * 10_000] * 60_000, [1]), "too many entries"),
        (lambda: ho.SwitchingProblem(np.broadcast_to(0, (9, 9, 10**9)), [1]), "one or two axes"),
        (lambda: ho.SwitchingProblem(FEW, FEW, modes=10**9), "too many modes"),
        (lambda: ho.HingeProblem(FEW, FEW, hinges=10**9), "hinges must be at most"),
        (lambda: ho.PWAProblem(np.ones((2, 2000)), [1, 2], modes=99), "too many coefficients"),
        (lambda: ho.instances.generate("switching", rows=10**8), "too many rows"),
    ],
)
def test_a_refusal_comes_before_the_memory(attempt, message):
    ho.instances.families()
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            attempt()
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_too_many_residuals():
    with pytest.raises(ValueError, match=r"rows times modes\): 1,000,000,000"):
        ho.SwitchingProblem(np.zeros(10**6), np.zeros(10**6), modes=1000)


def test_a_model_that_is_too_large_is_a_reason():
    problem = planted("pwa", 100_000, 2, modes=6)
    assert "12,000,000 terms" in ho.why_not("bigm:highs", problem)
    with pytest.raises(ValueError, match="the limit is 10,000,000"):
        ho.build_model(problem)


def test_a_cover_is_measured_once_its_modes_are_known():
    with pytest.raises(ValueError, match="terms, and the limit"):
        ho.build_model(planted("bounded_error", 20, 1), most_modes=10**6)


def test_a_file_that_is_too_large_is_not_read(run, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MOST_FILE_BYTES + 1)
    status, _, err = run("solve huge.csv")
    assert (status, "too many bytes in huge.csv" in err) == (2, True)
    with pytest.raises(ValueError, match="too many bytes"):
        ho.load_result(tmp_path / "huge.csv")


def test_a_compressed_file_counts_as_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 10_000)
    (tmp_path / "x.sol.gz").write_bytes(gzip.compress(b" " * 20_000))
    with pytest.raises(ValueError, match="too many bytes"):
        ho.build_model(planted("switching", 6, 1)).read_solution(tmp_path / "x.sol.gz")


@pytest.mark.parametrize("kind", [ho.SwitchingProblem, ho.PWAProblem])
def test_the_most_modes_and_columns_are_taken(kind):
    rng = np.random.default_rng(0)
    wide = kind(rng.normal(size=(6, limits.MOST_COLUMNS)), rng.normal(size=6))
    many = kind(rng.normal(size=(9, 2)), rng.normal(size=9), modes=limits.MOST_MODES)
    for problem in (wide, many):
        result = ho.solve(problem, threads=10**6, time_limit=30)
        assert (result.status, result.objective) == ("optimal", pytest.approx(0, abs=1e-20))


def test_a_path_too_deep_for_memory_keeps_a_valid_bound(monkeypatch):
    problem = planted("pwa", 100, 2, noise=0.01)
    monkeypatch.setattr(walk, "MOST_PATH_BYTES", 0)
    result = ho.solve(problem, "assign", options={"heuristic_start": False}, node_limit=5000)
    assert (result.status, "too deep for memory" in result.message) == ("node_limit", True)
    assert result.nodes == 5000
    assert result.lower_bound <= ho.solve(problem, "enumerate").objective <= result.objective
