"""`export` and `import`: a model out to another solver, and its solution back."""

from pathlib import Path
from typing import Annotated

import typer

from hybridopt.api.modelling import build_model
from hybridopt.cli import options, printing
from hybridopt.cli.exits import CHECK_FAILED, INTERRUPTED
from hybridopt.cli.groups import DataFlags, SizeFlags, with_groups
from hybridopt.cli.source import load
from hybridopt.core import Status, storage


@with_groups
def export(
    source: options.Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Ends in .mps or .lp; with .gz it is gzipped.")
    ],
    size: SizeFlags,
    data: DataFlags,
    formulation: options.Formulation = "bigm",
    seed: options.Seed = 0,
    box: options.BoxRadius = None,
    gzip: Annotated[bool, typer.Option("--gzip", help="Add .gz to the name.")] = False,
    gate_cuts: options.GateCuts = None,
) -> None:
    """Write a problem's MIP as an MPS or LP file, whose optimum is in the data's units."""
    if gzip and output.suffix.lower() != ".gz":
        output = output.with_name(f"{output.name}.gz")
    storage.check_writable(output)
    loaded = load(source, data, vars(size))
    model = build_model(loaded.problem, formulation, box, seed=seed, break_symmetry=True)
    solved = None
    if gate_cuts is not None and model._may_need_cuts:
        solved = model.solve("scip", time_limit=gate_cuts, seed=seed)
        if solved.status is Status.INTERRUPTED:
            raise typer.Exit(INTERRUPTED)
    model.write(output)
    printing.say(f"{output}: " + ", ".join(f"{n:,} {name}" for name, n in model.size.items()))
    if model._may_need_cuts and (solved is None or solved.status is not Status.OPTIMAL_IN_BOX):
        printing.say(
            "With collinear rows or three modes, its optimum can lie below the problem's, "
            "unless --gate-cuts has the time to finish."
        )


@with_groups
def import_solution(
    source: options.Source,
    solution: Annotated[Path, typer.Argument(help="The file that the other solver wrote.")],
    size: SizeFlags,
    data: DataFlags,
    formulation: options.Formulation = "bigm",
    seed: options.Seed = 0,
    box: options.BoxRadius = None,
    as_json: options.Json = False,
    save: options.Save = None,
) -> None:
    """Refit and check another solver's solution. Give it the options that export had."""
    storage.check_writable(save)
    loaded = load(source, data, vars(size))
    model = build_model(loaded.problem, formulation, box, seed=seed, break_symmetry=True)
    result = model.read_solution(solution)
    printing.report(loaded, result, as_json=as_json, save=save)
    if result.status is not Status.FEASIBLE:
        raise typer.Exit(INTERRUPTED if result.status is Status.INTERRUPTED else CHECK_FAILED)
