"""`hybridopt check`."""

from pathlib import Path
from typing import Annotated

import typer

from hybridopt.api import checking
from hybridopt.cli import options, printing
from hybridopt.cli.exits import CHECK_FAILED
from hybridopt.cli.groups import ColumnFlags, FileFlags, with_groups
from hybridopt.cli.source import load_as_before
from hybridopt.results.result import load_result


@with_groups
def check(
    source: options.Source,
    result: Annotated[Path, typer.Argument(help="A result that --save wrote.")],
    columns: ColumnFlags,
    file: FileFlags,
    as_json: options.Json = False,
) -> None:
    """Rescore a saved fit in exact arithmetic. The result says which problem it is for."""
    saved = load_result(result)
    problem = load_as_before(source, saved, columns, file).problem
    outcome = checking.check(problem, saved)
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
            "The fit passes, in exact arithmetic." if outcome.passed else "The check failed.",
        )
    if not outcome.passed:
        raise typer.Exit(CHECK_FAILED)
