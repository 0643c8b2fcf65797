"""The one thread in which solvers run, one at a time.

Parts of SCIP and of Pyomo's interfaces keep state for the whole process, and SCIP crashes once
some dozens of different threads have used it. A pool would do, but Python waits for a pool at exit.
"""

import functools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
Jobs = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]

_STARTING = threading.Lock()


def submit(work: Callable[..., T], *arguments: Any) -> Future[T]:
    outcome: Future[T] = Future()
    with _STARTING:
        _jobs_of(os.getpid()).put((outcome, functools.partial(work, *arguments)))
    return outcome


@functools.cache
def _jobs_of(process: int) -> Jobs:
    """A forked child has none of its parent's threads."""
    jobs: Jobs = queue.SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name="hybridopt-solver", daemon=True).start()
    return jobs


def _serve(jobs: Jobs) -> None:
    while True:
        _do(*jobs.get())


def _do(outcome: Future[Any], work: Callable[[], Any]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
