"""Binaries that put each row in one mode, and the big-M rows that tie its error to that mode."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.types import Ints

from ._regression import Regression, values


class Assignment:
    """`assigned[g, k]` is 1 if group g is in mode k >= 1; mode 0 takes the groups left over.

    A group is a row, or rows that must share a mode, and groups are numbered by their first rows.
    Numbering the modes by their first rows too loses no fit, since they all have the same box.
    Then group g is in one of the modes 0..g, which breaks the symmetry.
    """

    def __init__(self, regression: Regression, group_of_row: Ints) -> None:
        model, design = regression.model, regression.design
        self.group_of_row = group_of_row
        groups = range(int(group_of_row.max()) + 1)
        model.assigned = pyo.Var(groups, range(1, design.modes), domain=pyo.Binary, dense=False)
        model.one_mode = pyo.ConstraintList()
        self.binaries: list[list[Any]] = []
        for group in groups:
            regression.tick()
            self.binaries.append([model.assigned[group, k] for k in range(1, design.modes)])
            for binary in self.binaries[group][group:]:
                binary.setub(0)
            if design.modes > 2:
                model.one_mode.add(sum(self.binaries[group]) <= 1)
        for row in np.flatnonzero(design.weights).tolist():
            for mode in range(design.modes):
                slack = float(regression.big_m[row]) * self.is_not_in(group_of_row[row], mode)
                regression.limit_residual(row, mode, model.error[row] + slack)

    def is_not_in(self, group: int, mode: int) -> Any:
        """An expression that is 0 if the group is in the mode, and 1 otherwise."""
        return sum(self.binaries[group]) if mode == 0 else 1 - self.binaries[group][mode - 1]

    def labels(self) -> Ints:
        later = values(self.binaries)
        shares = np.column_stack([1 - later.sum(axis=1), later])
        return np.asarray(shares.argmax(axis=1)[self.group_of_row], np.int64)

    def start_from(self, labels: Ints) -> None:
        for group, label in zip(self.group_of_row.tolist(), labels.tolist(), strict=True):
            for mode, binary in enumerate(self.binaries[group], 1):
                binary.set_value(int(mode == label))
