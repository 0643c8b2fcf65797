"""NumPy's threads during a solve."""

import threading

import pytest
from threadpoolctl import ThreadpoolController

from hybridopt.api import solving
from hybridopt.core.settings import make_settings
from tests.cases import planted

PROBLEM = planted("switching", 40, 1)


@pytest.fixture
def counts():
    """Sets the libraries to four threads, and gives a function that reads their settings."""
    libraries = ThreadpoolController().select(threading_layer="pthreads").lib_controllers
    if not libraries:
        pytest.skip("NumPy's linear algebra has no setting that threads share")

    def set_counts(counts):
        for library, count in zip(libraries, counts, strict=True):
            library.set_num_threads(count)
            library.clear_controlling_thread()

    before = [library.get_num_threads() for library in libraries]
    set_counts([4] * len(libraries))
    yield lambda: {library.get_num_threads() for library in libraries}
    set_counts(before)


def solve_watched(threads, observer):
    return solving._run(PROBLEM, "auto", make_settings(threads=threads), observer=observer)


@pytest.mark.parametrize(("threads", "held"), [(1, 1), (3, 3), (9, 4)])
def test_a_solve_lowers_the_threads_and_restores_them(counts, threads, held):
    seen = set()
    solve_watched(threads, lambda _: seen.update(counts()))
    assert (seen, counts()) == ({held}, {4})


def test_an_error_restores_the_threads(counts):
    with pytest.raises(ZeroDivisionError):
        solve_watched(1, lambda _: 1 / 0)
    assert counts() == {4}


def test_the_lowest_limit_holds_while_solves_overlap(counts):
    has_begun, may_end, seen = threading.Event(), threading.Event(), []

    def wait(_):
        has_begun.set()
        may_end.wait(60)

    def outlast(_):
        if not seen:
            seen.append(counts())
            may_end.set()
            first.join()
            seen.append(counts())

    first = threading.Thread(target=solve_watched, args=(1, wait))
    first.start()
    has_begun.wait(60)
    solve_watched(2, outlast)
    assert (seen, counts()) == ([{1}, {2}], {4})
