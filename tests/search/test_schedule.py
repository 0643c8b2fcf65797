"""Threads, the bound on a search that cannot finish, and stacks that outgrow their arrays."""

import threading

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.fitting.start import begin
from hybridopt.search import anytime
from hybridopt.search.engine import parts, schedule, walk
from hybridopt.search.engine.frame import make_frame
from hybridopt.tracking import LimitReached
from tests import oracle
from tests.cases import SHAPES, planted, rough
from tests.search.harness import cell_tree, new_search, run_alone


@pytest.fixture
def eager_threads(monkeypatch):
    """Split every few nodes, and count the splits."""
    for module in (schedule, walk):
        monkeypatch.setattr(module, "SERIAL_WORK", 0)
    monkeypatch.setattr(schedule, "_SHORTEST_SLICE", 3000)
    monkeypatch.setattr(schedule, "_LONGEST_SLICE", 3000)
    monkeypatch.setattr("hybridopt.search.gates.driver.GateCells.collecting_work", 0)
    splits, split = [], walk.split
    monkeypatch.setattr(walk, "split", lambda *given: splits.append(1) or split(*given))
    return splits


@pytest.mark.parametrize(("kind", "loss", "modes"), SHAPES)
def test_threads_never_change_the_optimum(kind, loss, modes, eager_threads):
    for seed in range(5):
        problem = rough(kind, loss, seed, modes, rows=11 if modes == 3 else 18)
        truth = ho.solve(problem, "enumerate" if modes < 3 else "assign", threads=1).objective
        for method in ("auto", "gates" if kind == "pwa" else "cells"):
            result = ho.solve(problem, method, threads=4, options={"heuristic_start": False})
            oracle.check_proof(problem, result, truth)
    assert eager_threads


@pytest.mark.parametrize("batch", [3000, 30_000])
def test_threads_share_the_blocks(batch, eager_threads, monkeypatch):
    monkeypatch.setattr("hybridopt.search.localise.stand_ins._MOST_MONOMIALS", 0)
    monkeypatch.setattr("hybridopt.search.localise.blocks._ROWS_A_BATCH", batch)
    monkeypatch.setattr("hybridopt.search.engine.parts._WORK_A_PART", 1e5)
    problem = planted("switching", 30_000, 2, noise=0.5, seed=1)
    oracle.check_proof(
        problem, ho.solve(problem, threads=3), ho.solve(problem, "cells", threads=1).objective
    )
    assert eager_threads or batch < 30_000


def test_one_thread_repeats_exactly():
    problem = planted("switching", 80, 1, modes=3, noise=2.0)
    first, second = (ho.solve(problem, threads=1) for _ in range(2))
    assert (first.nodes, first.lower_bound) == (second.nodes, second.lower_bound)
    assert np.array_equal(first.coef, second.coef)


@pytest.mark.parametrize("kind", ["switching", "pwa", "saturated"])
def test_passes_with_rising_targets_prove_ever_more(kind):
    problem = planted(kind, 100, 2, noise=30.0 if kind == "pwa" else 3.0)
    truth = ho.solve(problem).objective
    result = run_alone(
        problem, lambda *state: schedule.Steps(anytime.rising_targets(cell_tree(*state)))
    )
    assert len({bound for _, _, bound in result.trace}) > 5
    assert 0.99 * truth < result.lower_bound <= truth


@pytest.mark.parametrize("at_a_time", [1000, 25])
@pytest.mark.parametrize("kind", ["switching", "pwa", "saturated"])
def test_groups_of_rows_give_a_valid_bound(kind, at_a_time, monkeypatch):
    monkeypatch.setattr(anytime, "_MOST_ROWS_GROUPED", at_a_time)
    shares = []
    for seed in range(12):
        problem = rough(kind, "l2", seed, rows=40)
        best, search = ho.solve(problem, "gates" if kind == "pwa" else "cells"), new_search(problem)
        frame = make_frame(begin(search))
        schedule.interleave(search, [schedule.Steps(anytime.growing_groups(search, frame))])
        assert search.lower_bound <= best.objective * (1 + 1e-9)
        shares.append(search.lower_bound / (best.objective + 1e-9))
    assert sum(share > 0.2 for share in shares) >= 3


def test_batches_of_groups_add_up_and_share_no_row(monkeypatch):
    """If only every third row is noisy, one batch has nearly all of the cost."""
    monkeypatch.setattr(anytime, "_MOST_ROWS_GROUPED", 101)
    rng = np.random.default_rng(0)
    for noise, least in ((np.ones(300), 0.5), (np.arange(300) % 3 == 0, 0.2)):
        problem = ho.SwitchingProblem(rng.normal(size=300), noise * rng.normal(size=300), modes=1)
        result = run_alone(
            problem, lambda s, design: schedule.Steps(anytime.growing_groups(s, make_frame(design)))
        )
        assert least * result.objective < result.lower_bound < result.objective


@pytest.mark.parametrize("kind", ["switching", "pwa"])
def test_a_walk_that_is_stopped_while_it_copies_the_rows_proves_nothing(kind, monkeypatch):
    """Another thread may look at it before the limit has ended the search."""
    monkeypatch.setattr(parts, "_WORK_A_PART", 1.0)
    search = new_search(planted(kind, 1000, 2))
    stopped = walk.Walk(cell_tree(search, begin(search)))
    monkeypatch.setattr(search.budget, "_seconds", 0.0)
    with pytest.raises(LimitReached):
        stopped.claim(1000)
    assert not stopped.walkers
    assert not stopped.is_finished
    assert stopped.bound == 0


@pytest.mark.parametrize("threads", [1, 3])
def test_frames_and_copies_are_the_same_in_parts(threads, monkeypatch):
    search = new_search(planted("switching", 1000, 3), threads=threads)
    design, order = begin(search), np.random.default_rng(0).permutation(1000)[:900]
    values = make_frame(design).values
    monkeypatch.setattr(parts, "_WORK_A_PART", 1.0)
    assert np.allclose(make_frame(design).values, values, rtol=0, atol=1e-13)
    assert np.array_equal(parts.copy_of_rows(search, values), values)
    assert np.array_equal(parts.copy_of_rows(search, values, order), values[:, order])
    assert np.array_equal(parts.copy_of_rows(search, order), order)


def test_an_unfinished_search_reports_a_bound():
    result = ho.solve(planted("switching", 200, 2, modes=3, noise=30.0), node_limit=10**7)
    assert result.status == "node_limit"
    assert 0 < result.lower_bound < result.objective


def test_an_error_in_a_helper_reaches_the_caller_and_no_thread_stays():
    class FailsElsewhere(schedule.Activity):
        def claim(self, work):
            if threading.current_thread() is not caller:
                raise OSError("in a helper")
            return lambda: threading.Event().wait(0.001) or (lambda: work)

    caller, before = threading.current_thread(), threading.active_count()
    with pytest.raises(OSError, match="in a helper"):
        schedule.interleave(new_search(planted("pwa", 9, 1), threads=2), [FailsElsewhere()])
    assert threading.active_count() == before
