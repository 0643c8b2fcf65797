"""Sending runs to Dask distributed. Each Dask worker supervises processes as we do here."""

from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from hybridopt.bench.studies.plan import PlannedRun
from hybridopt.bench.studies.pool import WorkerPool
from hybridopt.bench.studies.records import CRASH, RunRecord, without_result
from hybridopt.bench.studies.running import Finished, Tasks, as_they_end
from hybridopt.bench.studies.supervisor import Task
from hybridopt.cluster.client import connected
from hybridopt.core import InputError
from hybridopt.core.settings import make_settings

# A Dask worker may have more threads than cores.
_cores = WorkerPool(make_settings().threads)


def on_cluster(tasks: Tasks, address: str) -> Finished:
    """If a Dask worker dies, the scheduler gives its runs to another."""

    def submit(run: PlannedRun, task: Task) -> Any:
        # Given as an argument, the task would be taken apart as a tuple.
        return client.submit(partial(_run_there, task, run.versions), pure=False)

    with connected(address) as client:
        from distributed import KilledWorker

        # Some wait in the scheduler's queue, which is how an adaptive cluster knows to grow.
        ended = as_they_end(tasks, submit, lambda: 2 * sum(client.nthreads().values()) + 8)
        for run, future in ended:
            try:
                record = future.result()
            except KilledWorker:
                record = without_result(CRASH, "several Dask workers died while running it")
                record |= {"megabytes": None, "began": None, "hardware": None}
            except CancelledError:
                message = f"lost the scheduler at {address}; the same command resumes"
                raise InputError(message) from None
            yield run, record


def _run_there(task: Task, versions: dict[str, str]) -> RunRecord:
    there = task.entrant.versions()
    for package in versions.keys() - {"module_sha256"}:
        if there.get(package) != versions[package]:
            raise InputError(
                f"a Dask worker has {package} {there.get(package, 'missing')}, "
                f"but this machine has {versions[package]}; their runs could not be compared"
            )
    return _cores.run(task, task.entrant.limits["threads"])
