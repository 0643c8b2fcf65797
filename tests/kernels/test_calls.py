"""Calling a kernel from Python: its arguments, its errors, its memory, threads and the clock."""

import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core import clock
from hybridopt.kernels.compiler import native
from hybridopt.kernels.scaling import scale_target

SCALE = """
    @kernel
    def tail(x: Floats) -> Floats:
        return x[1:]

    @kernel
    def put(x: Floats, value: float) -> None:
        x[0] = value

    @kernel
    def f(pair: Pair, out: Floats, at: int) -> None:
        own = pair.values.copy()
        own[at] *= pair.scale
        put(tail(out), own[at])
"""


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "wrong",
    [
        np.ones(4, np.float32),
        np.ones(4, np.int64),
        np.ones(4, np.dtype(float).newbyteorder()),
        np.ones((2, 2)),
        np.array(1.0),
        np.ones(8)[::2],
        np.zeros(33, np.uint8)[1:].view(float),
        [1.0] * 4,
        None,
    ],
    ids=repr,
)
def test_a_wrong_array_is_refused_by_name(module_of, wrong):
    with pytest.raises(TypeError, match=r"f: pair\.values must be a C-contiguous 1-D float64"):
        module_of(SCALE).f((wrong, 2.0), np.zeros(2), 0)


def test_other_wrong_arguments_are_refused(module_of):
    f, x = module_of(SCALE).f, np.ones(2)
    for arguments, reason in [
        (((x, 2.0), x), r"the arguments must be \(pair, out, at\)"),
        (((x,), x, 0), r"pair must be \(values, scale\)"),
        ((x, x, 0), "pair must be"),
        (((x, "2"), x, 0), "pair.scale must be float"),
        (((x, 2.0), x, 0.0), "at must be int"),
        (((x, 2.0), x, 2**63), "at must be int"),
        (((x, 2.0), frozen(x.copy()), 0), "out must be a writable"),
    ]:
        with pytest.raises(TypeError, match=reason):
            f(*arguments)


def test_arrays_that_are_only_read_may_be_frozen_or_unpickled(module_of):
    values, out = frozen(pickle.loads(pickle.dumps(np.array([3.0, 5.0])))), np.zeros(2)
    module_of(SCALE).f((values, 2), out, np.int32(1))
    assert out.tolist() == [0.0, 10.0]


FAILING = """
    @kernel
    def inner(rows: int, columns: int, divisor: int) -> int:
        table = np.empty((rows, columns))
        table[0] = np.ones(3)
        return columns // divisor

    @kernel
    def f(rows: int, columns: int, divisor: int) -> int:
        held = np.zeros(100_000, np.int64)
        held[0] = inner(rows, columns, divisor)
        return held[0]
"""


@pytest.fixture
def traced():
    """The memory in use after a call, and the most during it."""

    def measure(function, *arguments):
        tracemalloc.start()
        try:
            function(*arguments)
            return tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

    return measure


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((2**56, 3, 1), MemoryError),
        ((2**61, 2**61, 1), MemoryError),
        ((-1, -3, 1), ValueError),
        ((1, 4, 1), ValueError),
        ((1, 3, 0), ZeroDivisionError),
    ],
)
def test_an_error_reaches_python_and_frees_the_memory(module_of, traced, arguments, error):
    f = module_of(FAILING).f
    assert f(1, 3, 2) == 1

    def fail():
        with pytest.raises(error, match=r"toy\.py:\d+: "):
            f(*arguments)

    left, most = traced(fail)
    assert left < 100_000 < 800_000 < most


def test_memory_is_released_after_each_call_and_each_round(module_of, traced):
    source = """
        @kernel
        def made(n: int) -> Floats:
            return np.ones(n)

        @kernel
        def used(n: int) -> float:
            return made(n)[0]

        @kernel
        def f(n: int) -> float:
            total = used(n) + used(n) + used(n)
            for _ in range(50):
                fresh = made(n)
                if total > 0:
                    total += fresh[0]
                    continue
            while made(n)[0] + total < 100:
                total += 1
            return total
    """
    f = module_of(source).f
    assert f(1) == 99
    left, most = traced(f, 100_000)
    assert left < 1000 < 800_000 < most < 900_000


def test_calls_keep_no_references(module_of, traced):
    source = """
        @kernel
        def f(x: Floats) -> tuple[float, tuple[int, bool]]:
            return x[0], (1000, True)
    """
    f, x = module_of(source).f, np.ones(1)
    assert f(x) == (1.0, (1000, True))
    before = sys.getrefcount(x)
    assert traced(lambda: all(f(x) for _ in range(10_000)))[0] < 10_000
    assert sys.getrefcount(x) == before


def test_the_checked_build_finds_a_bad_index(module_of, monkeypatch):
    monkeypatch.setenv("HYBRIDOPT_BOUNDSCHECK", "1")
    f = module_of(SCALE).f
    for size, at in [(2, 2), (2, -3), (1, 0)]:
        with pytest.raises(IndexError, match=r"toy\.py:\d+: index out of bounds"):
            f((np.ones(2), 1.0), np.zeros(size), at)


def test_python_runs_while_a_kernel_does(module_of):
    source = """
        @kernel
        def is_answered(signals: Ints) -> bool:
            signals[0] = 1
            return await_answer(signals, signals)

        @kernel
        def await_answer(signals: Ints, same: Ints) -> bool:
            for _ in range(100_000_000):
                same[2] += len(np.empty(1))  # after a call to the allocator, memory is read again
                if signals[1]:
                    return True
            return False
    """
    signals = np.zeros(3, np.int64)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(module_of(source).is_answered, signals)
        while not (signals[0] or answer.done()):
            pass
        signals[1] = 1
        assert answer.result()


def test_threads_compile_once_and_their_clocks_stand_still(module_of, monkeypatch):
    f, barrier, readings = module_of(FAILING).f, threading.Barrier(4), []
    object_code = native.object_code

    def watched(text):
        before, code = clock.of_this_thread().now(), object_code(text)
        readings.append(clock.of_this_thread().now() - before)
        return code

    def call(divisor):
        barrier.wait()
        return f(1, 3, divisor)

    monkeypatch.setattr(native, "object_code", watched)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, [1, 2, 3, 4])) == [3, 1, 1, 0]
    assert readings == [0.0]


def test_an_interrupted_compilation_gives_a_result_and_spoils_nothing(tmp_path, monkeypatch):
    def interrupt(text):
        raise KeyboardInterrupt

    problem = ho.SwitchingProblem(np.arange(8.0), np.arange(8.0) % 3)
    with monkeypatch.context() as patch:
        patch.setenv("HYBRIDOPT_CACHE_DIR", str(tmp_path))
        patch.setattr(scale_target, "_loaded", None)
        patch.setattr(native, "object_code", interrupt)
        assert ho.solve(problem).status == "interrupted"
    assert not list(tmp_path.iterdir())
    assert clock.of_this_thread().now() < clock.of_this_thread().now()
    assert ho.solve(problem).status == "optimal"
