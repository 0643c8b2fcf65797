"""`hybridopt bench`: running a study, and its report."""

import datetime
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridopt.cli import printing
from hybridopt.cli.exits import CHECK_FAILED, INTERRUPTED
from hybridopt.core import InputError, validation

if TYPE_CHECKING:
    from rich.progress import Progress

    from hybridopt.bench.report.runs import StudyResults
    from hybridopt.bench.studies.plan import PlannedRun

app = typer.Typer(help="Run a benchmark study, and write its report.")


@app.command()
def run(
    study: Annotated[str, typer.Argument(help="A TOML file, or a name from `bench list`.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the records.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Runs at once. By default, as many as the cores allow.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Use the study's quick size.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs and the worst-case time.")
    ] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Repeat the runs that failed.")] = False,
) -> None:
    """Run what the folder does not have yet. The same command resumes a study."""
    from hybridopt.bench.report.runs import read_results
    from hybridopt.bench.studies import cluster, running
    from hybridopt.bench.studies.plan import plan
    from hybridopt.bench.studies.study import read_study

    if workers is not None and scheduler is not None:
        raise InputError("--workers does not apply with --scheduler, whose cluster decides")
    if out is None and not dry_run:
        raise InputError("name the folder for the records, with --out DIR")
    definition = read_study(study, quick=quick)
    runs = plan(definition)
    fitting = running.workers_that_fit(runs)
    workers = fitting if workers is None else validation.as_integer("workers", workers, 1)
    if out is None or dry_run:
        _print_plan(runs if out is None else running.still_to_run(runs, out, retry=retry), workers)
        return
    if workers > fitting:
        advice = f"The cores suit {fitting} workers. With more, the times will be longer."
        typer.echo(advice, err=True)
    execute: Any = partial(running.on_this_machine, workers=workers)
    if scheduler is not None:
        execute = partial(cluster.on_cluster, address=scheduler)
    try:
        with _progress_bar() as bar:
            track = partial(bar.track, total=len(runs))
            count = running.run_study(definition.title, runs, out, execute, track, retry)
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted. The finished runs are kept, and the same command resumes.\n")
        raise typer.Exit(INTERRUPTED) from None
    printing.say(f"{count:,} runs done now, and {len(runs) - count:,} before.", "")
    _conclude(read_results(out), f"`hybridopt bench report {out}` writes the report.")


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="The --out of `bench run`.")],
    shift: Annotated[float, typer.Option(help="In seconds, for the geometric means.")] = 1.0,
) -> None:
    """Write report.html, with its tables as CSV, Markdown and LaTeX, and its figures."""
    from hybridopt.bench.report.page import summary, write_report
    from hybridopt.bench.report.runs import read_results

    shift, results = validation.as_number("shift", shift), read_results(folder)
    path = write_report(results, folder, shift)
    printing.say(summary(results), "")
    _conclude(results, f"The report is {path}; the shift of its means is {shift:g} s.")


@app.command("list")
def list_studies() -> None:
    """List the ready-made studies, whose files are examples to copy."""
    from hybridopt.bench.studies.study import ready_made

    rows = ((name, str(path)) for name, path in ready_made().items())
    printing.print_table(("study", "file"), rows, text_columns=2)


def _conclude(results: "StudyResults", last_line: str) -> None:
    from hybridopt.bench.report import tables

    counts, claims = tables.outcomes(results), tables.false_claims(results).rows
    rows = ([printing.printable(str(cell)) for cell in row] for row in counts.rows)
    printing.print_table(counts.header, rows, text_columns=1)
    printing.say(
        "", *(f"FALSE CLAIM by {m} on {i}, seed {s}: {text}" for m, i, s, text in claims[:10])
    )
    printing.say(f"False claims: {len(claims):,}." if claims else "No false claim.", last_line)
    if claims:
        raise typer.Exit(CHECK_FAILED)


def _print_plan(runs: "list[PlannedRun]", workers: int) -> None:
    printing.say(*(f"{r.source.name}   {r.entrant.name}   seed {r.seed}" for r in runs))
    limits = [run.entrant.hard_limit for run in runs]
    # No list schedule takes longer than an even share, plus what is left of the longest run.
    seconds = (sum(limits) + (workers - 1) * max(limits, default=0.0)) / workers
    worst = datetime.timedelta(seconds=round(min(seconds, 1e13)))
    printing.say(
        "", f"{len(runs):,} runs to do. The worst case on {workers} workers is {worst} (h:mm:ss)."
    )


def _progress_bar() -> "Progress":
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "runs,")
    return progress.Progress(
        *(*columns, progress.TimeRemainingColumn(), "left"),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        speed_estimate_period=3600,
    )
