"""`python -m hybridopt.bench.long_proofs` measures checkpoints and clusters."""

import functools
import random
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import numpy as np
import typer

from hybridopt.api.solving import solve
from hybridopt.bench.markdown import header, row
from hybridopt.bench.simulated import MessageCosts, simulate
from hybridopt.cluster.client import DaskWorkers
from hybridopt.core.settings import make_settings
from hybridopt.problems import Problem, PWAProblem, SwitchingProblem
from hybridopt.results.result import FitWarning, Result, load_result
from hybridopt.tracking import Search
from hybridopt.tracking.checkpoint import Checkpoint, spent_in
from hybridopt.tracking.workers import Errand

_KILLS, _INTERVAL = 20, 0.5


def _noise(kind: type[SwitchingProblem | PWAProblem], columns: int, rows: int) -> Problem:
    rng = np.random.default_rng(0)
    return kind(rng.uniform(-5, 5, (rows, columns)), rng.normal(size=rows))


@functools.cache
def problems() -> dict[str, Problem]:
    return {
        "switching (2, 4, 500)": _noise(SwitchingProblem, 4, 500),
        "PWA (2, 4, 1100)": _noise(PWAProblem, 4, 1100),
    }


def _require_proof(*results: Result) -> None:
    least = min(result.objective for result in results)
    if any(result.status != "optimal" or result.lower_bound > least for result in results):
        raise RuntimeError(f"these should prove one optimum: {results}")


def saving() -> Iterator[str]:
    """The saves are timed by themselves, since they take less than two solves differ by chance."""
    yield header("Problem", "Solve, s", "Saves", "A save, ms", "Largest, kB")
    save, seen = Checkpoint._save, list[tuple[float, int]]()

    def timed(checkpoint: Checkpoint) -> None:
        began = time.perf_counter()
        save(checkpoint)
        seen.append((time.perf_counter() - began, Path(folder, "checkpoint.gz").stat().st_size))

    for name, problem in problems().items():
        seen.clear()
        with tempfile.TemporaryDirectory() as folder, mock.patch.object(Checkpoint, "_save", timed):
            _require_proof(result := solve(problem, checkpoint=folder, checkpoint_interval=1))
        seconds, sizes = np.transpose(seen)
        yield row(name, result.runtime, len(seen), 1e3 * seconds.mean(), sizes.max() / 1e3)


def kills() -> Iterator[str]:
    """A kill comes at a random moment after the process has begun to search."""
    problem, rng = next(iter(problems().values())), random.Random(0)
    plain = solve(problem, threads=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder, table, path = (Path(scratch, name) for name in ("state", "data.csv", "result.json"))
        names = ",".join([*problem.feature_names, "y"])
        np.savetxt(table, np.c_[problem.X, problem.y], "%.17g", ",", header=names, comments="")
        command = [sys.executable, "-m", "hybridopt", "solve", table, "--problem", "switching"]
        command += ["--threads", "1", "--checkpoint", folder, "--save", path]
        command += ["--checkpoint-interval", str(_INTERVAL)]
        bounds, losses = [0.0], list[float]()
        while len(losses) < _KILLS and not path.exists():
            before = spent_in(folder)[0]
            with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
                while spent_in(folder)[0] == before and process.poll() is None:
                    time.sleep(0.01)
                time.sleep(rng.uniform(0, 2 * plain.runtime / _KILLS))
                process.kill()
            losses.append(time.time() - (folder / "checkpoint.gz").stat().st_mtime)
            bounds.append(solve(problem, checkpoint=folder, time_limit=0).lower_bound)
        subprocess.run([*map(str, command)], stdout=subprocess.DEVNULL, check=True)
        _require_proof(plain, result := load_result(path))
    yield header("Kills", "Falls of the bound", "Largest loss, s", "Saved work, s", "Plain, s")
    falls = np.count_nonzero(np.diff(bounds) < 0)
    yield row(
        len(losses), falls, *(f"{s:.2f}" for s in (max(losses), result.runtime, plain.runtime))
    )


@contextmanager
def _local_cluster(count: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def workers() -> Iterator[str]:
    """Threads, which send no messages, show what a second core of this machine can give."""
    yield header("Problem", "One worker, s", "Two, s", "Ratio", "One thread, s", "Two, s", "Ratio")
    for name, problem in problems().items():
        results = []
        for count in (1, 2):
            with _local_cluster(count) as client:
                solve(problem, threads=1, scheduler=client, time_limit=2)  # they import and load
                results.append(solve(problem, threads=1, scheduler=client))
        results += [solve(problem, threads=count) for count in (1, 2)]
        _require_proof(*results)
        times = [result.runtime for result in results]
        yield row(name, *times[:2], times[0] / times[1], *times[2:], times[2] / times[3])


def _echo(payload: Any, *_: object) -> Any:
    return payload


def message_costs(problem: Problem, count: int = 256) -> MessageCosts:
    """Of errands as large as a subtree. The scheduler is in this process."""
    search = Search(problem, make_settings(), {})
    errand = Errand("none", str, functools.partial(_echo, [*np.zeros((9, len(problem.y)))]))

    def seconds_each(at_once: int, clock: Callable[[], float]) -> float:
        began = clock()
        for _ in range(count // at_once):
            for _ in range(at_once):
                cluster.send(search, errand, lambda _: None)
            while cluster.room < cluster.slots:
                cluster.changed.wait(0.05)
                cluster.collect()
        if cluster.failure:
            raise RuntimeError(cluster.failure)
        return (clock() - began) / count

    with (
        _local_cluster(1) as client,
        closing(DaskWorkers(client, problem)) as cluster,
        cluster.changed,
    ):
        seconds_each(count, time.perf_counter)  # the worker imports, and gets the data
        # A sender matters only if it is busy, and it then handles several messages at once.
        return MessageCosts(seconds_each(1, time.perf_counter), seconds_each(8, time.process_time))


def simulation() -> Iterator[str]:
    problem, sizes = next(iter(problems().values())), [256]
    costs = message_costs(problem)
    yield f"An errand takes {1e3 * costs.delay:.1f} ms, and {1e3 * costs.handling:.1f} ms of CPU.\n"
    yield header("Workers", "Efficiency", "Errands", "Sender busy")
    for size, each in zip(sizes, simulate(problem, sizes, costs, 86_400), strict=True):
        yield row(size, f"{each.efficiency:.0%}", f"{each.errands:,}", f"{each.sender_load:.0%}")


PARTS: dict[str, Callable[[], Iterator[str]]] = {
    part.__name__: part for part in (saving, kills, workers, simulation)
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
) -> None:
    """Use an idle machine with two cores or more."""
    warnings.simplefilter("ignore", FitWarning)
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"there is no part {min(unknown)!r}")
    for part in parts or PARTS:
        typer.echo(f"\n## {part}\n")
        for line in PARTS[part]():
            typer.echo(line)


if __name__ == "__main__":
    typer.run(main)
