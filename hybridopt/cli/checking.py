"""`hybridopt check`."""

from pathlib import Path
from typing import Annotated

import typer

from hybridopt.api import checking
from hybridopt.cli import options, printing
from hybridopt.cli.exits import CHECK_FAILED
from hybridopt.cli.groups import ColumnFlags, FileFlags, with_groups
from hybridopt.cli.progress import share_bar
from hybridopt.cli.source import load_as_before
from hybridopt.results.result import load_result


@with_groups
def check(
    source: options.Source,
    result: Annotated[Path, typer.Argument(help="A result that --save wrote.")],
    columns: ColumnFlags,
    file: FileFlags,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Verify the bound too, by this proof.")
    ] = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Verify a saved fit exactly, and its bound by a certificate. The result names the problem."""
    saved = load_result(result)
    problem = load_as_before(source, saved, columns, file).problem
    with share_bar("checking the certificate", is_shown=certificate is not None) as show:
        outcome = checking.check(
            problem, saved, certificate=certificate, threads=threads, progress=show
        )
    passed = (
        "The fit passes, in exact arithmetic."
        if certificate is None
        else "The result and its certificate pass."
    )
    if as_json:
        printing.print_json(outcome.to_dict())
    else:
        printing.say(
            printing.heading(source, problem),
            "",
            *(f"verified      {text}" for text in outcome.verified),
            *(f"FAILED        {text}" for text in outcome.failures),
            *(f"not verified  {text}" for text in outcome.not_verified),
            "",
            passed if outcome.passed else "The check failed.",
        )
    if not outcome.passed:
        raise typer.Exit(CHECK_FAILED)
