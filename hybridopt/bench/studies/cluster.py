"""Sending runs to Dask distributed. Each Dask worker supervises processes as we do here."""

import queue
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from hybridopt.bench.studies.plan import Run
from hybridopt.bench.studies.records import CRASH, Record, without_result
from hybridopt.bench.studies.running import Finished, measured
from hybridopt.bench.studies.supervisor import Supervisor, Task
from hybridopt.core.errors import InputError
from hybridopt.core.settings import make_settings

_CONNECT_SECONDS = 10


def on_cluster(tasks: Iterator[tuple[Run, Task]], address: str) -> Finished:
    """If a Dask worker dies, the scheduler gives its runs to another."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'hybridopt[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    running: dict[str, tuple[Run, Any]] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    with client:
        while True:
            # Some wait in the scheduler's queue, which is how an adaptive cluster knows to grow.
            room = 2 * sum(client.nthreads().values()) + 8
            while len(running) < room and (item := next(tasks, None)) is not None:
                run, task = item
                future = client.submit(_run_there, _Sealed(task), run.versions, pure=False)
                future.add_done_callback(ended.put)
                running[future.key] = (run, future)
            if not running:
                return
            try:
                run, future = running.pop(ended.get(timeout=2).key)
            except queue.Empty:
                continue
            try:
                record = future.result()
            except distributed.KilledWorker:
                record = without_result(CRASH, "several Dask workers died while running it")
                record |= {"megabytes": None, "began": None, "hardware": None}
            except CancelledError:
                raise InputError(
                    f"lost the scheduler at {address}; the same command resumes"
                ) from None
            yield run, record


class _Sealed:
    """Dask would take a tuple apart."""

    def __init__(self, task: Task) -> None:
        self.task = task


class _Cores:
    """A Dask worker may have more threads than cores."""

    def __init__(self) -> None:
        self.total = self._free = make_settings().threads
        self._changed = threading.Condition()
        self._idle: list[Supervisor] = []

    def take(self, count: int) -> Supervisor:
        with self._changed:
            self._changed.wait_for(lambda: self._free >= count)
            self._free -= count
            return self._idle.pop() if self._idle else Supervisor(count / self.total)

    def give_back(self, count: int, supervisor: Supervisor) -> None:
        with self._changed:
            self._free += count
            self._idle.append(supervisor)
            self._changed.notify_all()


_cores = _Cores()


def _run_there(sealed: _Sealed, versions: dict[str, str]) -> Record:
    task = sealed.task
    there = task.entrant.versions()
    for package in versions.keys() - {"module_sha256"}:
        if there.get(package) != versions[package]:
            raise InputError(
                f"a Dask worker has {package} {there.get(package, 'missing')}, "
                f"but this machine has {versions[package]}; their runs could not be compared"
            )
    count = min(task.entrant.limits["threads"], _cores.total)
    supervisor = _cores.take(count)
    try:
        return measured(supervisor, task)
    finally:
        _cores.give_back(count, supervisor)
