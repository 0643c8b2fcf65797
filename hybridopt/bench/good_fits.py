"""How soon a fit is as good as the model that drew the data: `python -m hybridopt.bench.good_fits`.

Exits with 1 if a case fails on more than one seed in twenty.
"""

import math
import statistics
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import typer

from hybridopt import instances
from hybridopt.api.solving import _run, why_not
from hybridopt.bench import markdown
from hybridopt.core import Status
from hybridopt.core.settings import make_settings
from hybridopt.tracking import LimitReached, Search

_SIZES = (2, 200), (5, 50), (10, 2), (10, 20), (10, 200)  # modes or hinges, and columns


class Case(NamedTuple):
    family: str
    knobs: dict[str, Any]

    def __str__(self) -> str:
        return " ".join([self.family, *(f"{name}={value}" for name, value in self.knobs.items())])


def cases() -> Iterator[Case]:
    yield Case("switching", {"modes": 2, "columns": 100, "rows": 2000})
    for modes, columns in _SIZES:
        size = {"modes": modes, "columns": columns, "rows": _enough_rows(modes, columns)}
        for loss in ("l2", "l1"):
            yield Case("switching", size | {"loss": loss})
            yield Case("pwa", size | {"loss": loss})
        yield Case("pwa", size | {"jump": False})
        yield Case("bounded_error", size)
    for share, columns, rows in (0.6, 20, 500), (0.6, 200, 5000), (0.9, 20, 5000):
        for loss in ("l2", "l1", "l0"):
            knobs = {"outliers": share, "columns": columns, "rows": rows, "loss": loss}
            yield Case("outliers", knobs)
    for hinges, columns in (*_SIZES, (20, 1), (20, 2)):
        rows = max(2000, 10 * (hinges + 1) * (columns + 1))
        for loss in ("l2", "l1"):
            yield Case("hinge", {"hinges": hinges, "columns": columns, "rows": rows, "loss": loss})


def _enough_rows(modes: int, columns: int) -> int:
    return max(2000, (modes + 5) * modes * (columns + 1))


def seconds_to_reach(
    case: Case, seed: int, method: str, time_limit: float, threads: int
) -> float | None:
    """Until the fit costs no more than the generating model; None if the method does not apply."""
    instance = instances.generate(case.family, seed, **case.knobs)
    assert instance.truth is not None
    target = instance.truth.objective
    if why_not(method, instance.problem):
        return None

    def stop_when_reached(search: Search) -> None:
        if search.objective <= target:
            raise LimitReached(Status.FEASIBLE)

    settings = make_settings(time_limit, threads=threads)
    trace = _run(instance.problem, method, settings, observer=stop_when_reached).trace
    return next((at for at, cost, _ in trace if cost <= target and at <= time_limit), math.inf)


def main(
    words: Annotated[list[str] | None, typer.Argument(help="Of a case, such as modes=10.")] = None,
    method: str = "auto",
    seeds: Annotated[int, typer.Option(min=1)] = 20,
    time_limit: Annotated[float, typer.Option(min=0)] = 10.0,
    threads: Annotated[int, typer.Option(min=1)] = 2,
) -> None:
    """Run the cases that have all the words, each until it reaches the generating cost."""
    if not (chosen := [case for case in cases() if set(words or ()) <= set(str(case).split())]):
        raise typer.BadParameter("no case has all of these words")
    typer.echo(markdown.header("Case", "Seeds that reach its cost", "Median s", "Longest s"))
    are_all_met = True
    for case in chosen:
        runs = [seconds_to_reach(case, seed, method, time_limit, threads) for seed in range(seeds)]
        if times := [seconds for seconds in runs if seconds is not None]:
            reached = sum(map(math.isfinite, times))
            are_all_met &= 20 * reached >= 19 * len(times)
            count = f"{reached} of {len(times)}"
            typer.echo(markdown.row(f"`{case}`", count, statistics.median(times), max(times)))
    raise typer.Exit(not are_all_met)


if __name__ == "__main__":
    typer.run(main)
