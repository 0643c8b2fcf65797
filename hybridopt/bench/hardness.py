"""`python -m hybridopt.bench.hardness FIGURE.svg` measures docs/guide/partition.md."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import typer
from matplotlib import rc_context
from matplotlib.figure import Figure

from hybridopt import instances
from hybridopt.api import solving
from hybridopt.bench import unchecked
from hybridopt.bench.markdown import header, row
from hybridopt.core import RefusedError
from hybridopt.methods import _catalogue

METHODS = ("auto", "enumerate", "bnb", "bigm:highs", "bigm:scip", "bigm:gurobi")
LIMIT, SOLVER_LIMIT, SEEDS = 10.0, 2.0, 4
POWERS_OF_TEN = range(2, 10)

Curves = dict[str, dict[int, float]]


def seconds_to_decide(method: str, count: int) -> float | None:
    entries = instances.multiset(count, 8, "off-by-1")
    decision = instances.decide_partition(entries, method=method, time_limit=LIMIT, threads=1)
    return decision.result.runtime if decision.answer is False else None


def seconds_to_prove(method: str, rows: int) -> float | None:
    problem = instances.generate("switching", rows=rows).problem
    result = solving.solve(problem, method, LIMIT, threads=1)
    return result.runtime if result.status.startswith("optimal") else None


def curves(seconds: Callable[[str, int], float | None], sizes: Sequence[int]) -> Curves:
    """Each method goes on until it first fails, or is refused."""
    found: Curves = {method: {} for method in METHODS}
    for method in METHODS:
        with suppress(RefusedError):
            seconds(method, sizes[0])  # imports and first calls are not the method's cost
            for size in sizes:
                if (taken := seconds(method, size)) is None:
                    break
                found[method][size] = taken
    return found


def draw(by_entries: Curves, by_rows: Curves, path: Path) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, measured in ((left, by_entries), (right, by_rows)):
        for marker, (method, points) in zip("osD^v<", measured.items(), strict=True):
            axes.plot(list(points), list(points.values()), marker=marker, ms=4, label=method)
        axes.grid(alpha=0.3)
    left.set(title="Partition: exponential in the entries", xlabel="entries (columns)")
    left.set(yscale="log", ylabel="seconds")
    right.set(title="Two columns: polynomial in the rows", xlabel="rows", xscale="log")
    figure.legend(*left.get_legend_handles_labels(), loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "hybridopt"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def is_false_optimum(
    solver: str, instance: instances.Instance, raw: dict[str, float]
) -> bool | None:
    """The solver's own claim, before any check of ours; None if it made none."""
    assert instance.optimum is not None
    limits: dict[str, Any] = {"box": 2, "time_limit": SOLVER_LIMIT, "start": instance.best_fit}
    said = unchecked.claim(instance.problem, solver=solver, tolerances=raw, **limits)
    if said.get("status") != "optimal":
        return None
    return not math.isclose(said["objective"], instance.optimum, rel_tol=0.01)


def false_optima() -> Iterator[str]:
    yield header("Solver", "Loss", "Tolerances", *(f"1e{power}" for power in POWERS_OF_TEN))
    for loss in ("l1", "l2"):
        generate = partial(instances.generate, "partition", count=6, answer="off-by-1", loss=loss)
        sizes = (round(power * math.log2(10)) for power in POWERS_OF_TEN)
        groups = [[generate(seed, bits=bits) for seed in range(SEEDS)] for bits in sizes]
        for solver, defaults in unchecked.OWN_TOLERANCES.items():
            backend = _catalogue.backend(solver)
            if backend.missing() or (loss == "l2" and not backend.TAKES):
                continue
            for title, raw in (("its own", defaults), ("ours", {})):
                claims = [[is_false_optimum(solver, one, raw) for one in g] for g in groups]
                counts = (f"{own.count(True)}/{SEEDS - own.count(None)}" for own in claims)
                yield row(backend.TITLE, f'`"{loss}"`', title, *counts)


def main(figure: Path) -> None:
    """Use an idle machine; it takes about ten minutes."""
    by_entries = curves(seconds_to_decide, range(3, 41))
    by_rows = curves(seconds_to_prove, [round(10 ** (power / 2)) for power in range(2, 13)])
    draw(by_entries, by_rows, figure)
    typer.echo(header("Method", "Most entries", "Most rows"))
    for method in METHODS:
        reach = (max(measured[method], default=0) for measured in (by_entries, by_rows))
        typer.echo(row(f"`{method}`", *(f"{size:,}" for size in reach)))
    typer.echo("")
    for line in false_optima():
        typer.echo(line)


if __name__ == "__main__":
    typer.run(main)
