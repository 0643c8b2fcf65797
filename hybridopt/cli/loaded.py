"""A problem as a command has read it, with the table's rows behind it."""

from dataclasses import dataclass
from typing import Any

from hybridopt.io.selection import Observations, Selection
from hybridopt.problems import Problem


@dataclass(frozen=True, eq=False)
class Loaded:
    source: str
    problem: Problem
    rows: Observations
    selection: Selection
    test: Observations | None
    preparation: dict[str, Any]  # enough for `check` and `predict` to do the same again
