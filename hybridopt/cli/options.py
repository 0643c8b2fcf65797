"""The arguments and flags that several commands share."""

import csv
from typing import Annotated

from typer import Argument, Option

_PROBLEM, _LIMITS = "Problem", "Limits"

Source = Annotated[
    str,
    Argument(help="A CSV table with a header, an instance file, or a name such as real/stackloss."),
]
Kind = Annotated[
    str | None,
    Option(
        "--problem",
        metavar="switching|pwa|saturated",
        help="For a table: saturated if --epsilon is given, and otherwise switching.",
        rich_help_panel=_PROBLEM,
    ),
]
Modes = Annotated[
    int | None, Option(help="The number of modes; 2 for a table.", rich_help_panel=_PROBLEM)
]
Epsilon = Annotated[
    float | None, Option(help="The largest residual of an inlier.", rich_help_panel=_PROBLEM)
]
Loss = Annotated[
    str | None,
    Option(
        metavar="l2|l1|l0", help="l2 for a table. l0 counts outliers.", rich_help_panel=_PROBLEM
    ),
]
Target = Annotated[
    str | None,
    Option(metavar="COL", help="The column to fit; by default the last.", rich_help_panel=_PROBLEM),
]
Features = Annotated[
    str | None,
    Option(metavar="A,B", help="By default, every other column.", rich_help_panel=_PROBLEM),
]
TimeLimit = Annotated[float | None, Option(help="Seconds for a method.", rich_help_panel=_LIMITS)]
Gap = Annotated[float, Option(help="The relative gap that is closed.", rich_help_panel=_LIMITS)]
Threads = Annotated[int | None, Option(help="By default, all cores.", rich_help_panel=_LIMITS)]
Seed = Annotated[int, Option(help="For the heuristics and the solvers.", rich_help_panel=_LIMITS)]
BoxRadius = Annotated[
    float | None,
    Option("--box", help="The largest coefficient or intercept allowed.", rich_help_panel=_LIMITS),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]


def listed(text: str | None) -> list[str] | None:
    """The names in "A,B". A name that holds a comma goes in double quotes."""
    if text is None:
        return None
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [name.strip() for name in names if name.strip()]
