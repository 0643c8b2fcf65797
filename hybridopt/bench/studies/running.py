"""Running what a study's folder does not have yet."""

import datetime
import os
import platform
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from hybridopt.bench.studies import records
from hybridopt.bench.studies.plan import Run, tasks_of
from hybridopt.bench.studies.records import Record
from hybridopt.bench.studies.supervisor import Supervisor, Task
from hybridopt.core.settings import make_settings

Finished = Iterator[tuple[Run, Record]]


def workers_that_fit(runs: Iterable[Run]) -> int:
    """So many that their threads do not outnumber the cores."""
    threads = max((run.entrant.limits["threads"] for run in runs), default=1)
    return int(max(make_settings().threads // threads, 1))


def still_to_run(runs: list[Run], folder: Path, *, retry: bool) -> list[Run]:
    last = {record.get("key"): record.get("status") for record in records.read_runs(folder)}
    return [r for r in runs if r.key not in last or (retry and last[r.key] in records.FAILURES)]


def run_study(
    title: str,
    runs: list[Run],
    folder: Path,
    execute: Callable[[Iterator[tuple[Run, Task]]], Any],
    on_progress: Callable[[int], None],
    *,
    retry: bool = False,
) -> int:
    """`execute` yields the runs as they finish. Returns how many were run now."""
    with records.appending(folder) as append:
        wanted = still_to_run(runs, folder, retry=retry)
        records.write_plan(folder, title, [run.key for run in runs])
        on_progress(len(runs) - len(wanted))
        with closing(execute(tasks_of(wanted))) as finished:
            for done, (run, outcome) in enumerate(finished, len(runs) - len(wanted) + 1):
                header = run.header()
                names = {name: header.pop(name) for name in ("instance", "method", "seed")}
                append(names | outcome | header)
                on_progress(done)
    return len(wanted)


def measured(supervisor: Supervisor, task: Task) -> Record:
    began = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"megabytes": None} | supervisor.run(task) | {"began": began, "hardware": _hardware()}


def on_this_machine(tasks: Iterator[tuple[Run, Task]], workers: int) -> Finished:
    stop = threading.Event()
    supervisors = [Supervisor(1 / workers, stop) for _ in range(workers)]
    idle: queue.SimpleQueue[Supervisor] = queue.SimpleQueue()
    for supervisor in supervisors:
        idle.put(supervisor)

    def work(task: Task) -> Record:
        supervisor = idle.get()
        try:
            return measured(supervisor, task)
        finally:
            idle.put(supervisor)

    running: dict[Future[Record], Run] = {}
    pool = ThreadPoolExecutor(workers)
    try:
        # A run starts only once the last is on disk, so a kill repeats none that had ended.
        while True:
            while len(running) < workers and (item := next(tasks, None)) is not None:
                running[pool.submit(work, item[1])] = item[0]
            if not running:
                return
            for future in wait(running, 0.5, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        for supervisor in supervisors:
            supervisor.close()


@cache
def _hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2]
    return {
        "processor": processor.strip(),
        "cores": os.cpu_count(),
        "gigabytes": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
