"""A problem described by a table's columns and plain arguments, as flags and files give it."""

import inspect
from dataclasses import dataclass, field
from typing import Any

from hybridopt.core.errors import InputError, unknown
from hybridopt.io.selection import Observations, Selection
from hybridopt.io.table import Table
from hybridopt.problems import PROBLEM_CLASSES, Problem


@dataclass(frozen=True)
class Recipe:
    kind: str
    arguments: dict[str, Any] = field(default_factory=dict)
    selection: Selection = field(default_factory=Selection)

    def problem(self, table: Table) -> Problem:
        self.check()
        return self.problem_of(self.selection.rows(table))

    def check(self) -> None:
        given = {*self.arguments, *(["weights"] if self.selection.weights is not None else [])}
        if stray := sorted(given - arguments_of(self.kind)):
            raise InputError(f"{stray[0]} does not apply to a {self.kind} problem")
        if "epsilon" in arguments_of(self.kind) - given:
            raise InputError(f"a {self.kind} problem needs --epsilon, the largest inlier residual")

    def problem_of(self, rows: Observations) -> Problem:
        weights = {} if rows.weights is None else {"weights": rows.weights}
        names = {"feature_names": rows.feature_names, "target_name": rows.target_name}
        return PROBLEM_CLASSES[self.kind](rows.X, rows.y, **names | weights | self.arguments)


def arguments_of(kind: str) -> set[str]:
    """The keyword arguments that this kind of problem takes."""
    if kind not in PROBLEM_CLASSES:
        raise unknown("problem", kind, PROBLEM_CLASSES)
    return set(inspect.signature(PROBLEM_CLASSES[kind]).parameters)
