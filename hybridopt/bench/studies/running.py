"""Running what a study's folder does not have yet."""

import itertools
import queue
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hybridopt.bench.studies import records
from hybridopt.bench.studies.plan import PlannedRun, tasks_of
from hybridopt.bench.studies.pool import WorkerPool
from hybridopt.bench.studies.supervisor import Task
from hybridopt.core.settings import make_settings

Tasks = Iterator[tuple[PlannedRun, Task]]
Finished = Generator[tuple[PlannedRun, records.RunRecord], None, None]


def workers_that_fit(runs: Iterable[PlannedRun]) -> int:
    """So many that their threads do not outnumber the cores."""
    threads = max((run.entrant.limits["threads"] for run in runs), default=1)
    return int(max(make_settings().threads // threads, 1))


def still_to_run(runs: list[PlannedRun], folder: Path, *, retry: bool) -> list[PlannedRun]:
    last = {record.get("key"): record.get("status") for record in records.read_runs(folder)}
    return [r for r in runs if r.key not in last or (retry and last[r.key] in records.FAILURES)]


def run_study(
    title: str,
    runs: list[PlannedRun],
    folder: Path,
    execute: Callable[[Tasks], Finished],
    track: Callable[..., Iterable[Any]] = lambda finished, completed: finished,
    retry: bool = False,
) -> int:
    """`track` may show progress, as rich's does. Returns how many were run now."""
    with records.appending(folder) as append:
        wanted = still_to_run(runs, folder, retry=retry)
        records.write_plan(folder, title, [run.key for run in runs])
        tasks = ((run, _with_checkpoint(task, folder, run)) for run, task in tasks_of(wanted))
        with closing(execute(tasks)) as finished:
            for run, outcome in track(finished, completed=len(runs) - len(wanted)):
                append(run.record(outcome))
                if outcome["status"] not in records.FAILURES:  # `retry` goes on from those
                    shutil.rmtree(_checkpoint_of(folder, run), ignore_errors=True)
    return len(wanted)


def _checkpoint_of(folder: Path, run: PlannedRun) -> Path:
    return folder.absolute() / "checkpoints" / run.key


def _with_checkpoint(task: Task, folder: Path, run: PlannedRun) -> Task:
    is_wanted = run.entrant.how.get("checkpoint")
    return task._replace(checkpoint=str(_checkpoint_of(folder, run))) if is_wanted else task


def on_this_machine(tasks: Tasks, workers: int) -> Finished:
    with ThreadPoolExecutor(workers) as threads, closing(WorkerPool(workers)) as pool:
        ended = as_they_end(tasks, lambda _, task: threads.submit(pool.run, task), lambda: workers)
        yield from ((run, future.result()) for run, future in ended)


def as_they_end(
    tasks: Tasks, submit: Callable[[PlannedRun, Task], Any], room: Callable[[], int]
) -> Iterator[tuple[PlannedRun, Any]]:
    """Each run with the future that `submit` gave, of which at most `room()` are under way."""
    running: dict[Any, PlannedRun] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    while True:
        # A run starts only once the last is on disk, so a kill repeats none that had ended.
        for run, task in itertools.islice(tasks, max(room() - len(running), 0)):
            running[future := submit(run, task)] = run
            future.add_done_callback(ended.put)
        if not running:
            return
        with suppress(queue.Empty):
            future = ended.get(timeout=0.5)
            yield running.pop(future), future
