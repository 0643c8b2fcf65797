"""What `solve` returns, and its JSON form."""

import math
import os
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.core import registry, storage, validation
from hybridopt.core.box import Box
from hybridopt.core.errors import InputError
from hybridopt.core.fit import Affine, Fit, sum_of_hinges
from hybridopt.core.status import Status
from hybridopt.core.types import Floats, Ints
from hybridopt.problems import Problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from hybridopt.results.summary import Summary

_FORMAT = "hybridopt-result"
_FORMAT_VERSION = 3
# A file of an earlier version lacks these fields, and gets their defaults.
_ADDED_IN_VERSION = {
    2: ("signs", "build_time", "solver_time", "root_bound", "solver_log", "constrained"),
    3: ("warnings", "preparation"),
}


class FitWarning(UserWarning):
    """A fit touches its box, has a mode that its rows do not determine, or has a spare mode."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A fit, rescored on the original data, and what was proved about it.

    `lower_bound` and `gap` hold within `scope`: over all coefficients, or over `box`. If
    `constrained`, they hold only under the side constraints that were added to a model. With no
    fit, `objective` is infinite and the arrays are None.
    """

    method: str
    status: Status
    objective: float
    lower_bound: float
    gap: float
    scope: str
    box: Box | None = field(repr=False)
    coef: Floats | None = field(repr=False)
    intercept: Floats | None = field(repr=False)
    labels: Ints | None = field(repr=False)
    gate_coef: Floats | None = field(repr=False)
    gate_intercept: Floats | None = field(repr=False)
    runtime: float
    nodes: int
    message: str = field(repr=False)
    trace: tuple[tuple[float, float, float], ...] = field(repr=False)
    problem_kind: str = field(repr=False)
    problem_arguments: dict[str, Any] = field(repr=False)
    feature_names: tuple[str, ...] = field(repr=False)
    target_name: str = field(repr=False)
    version: str = field(repr=False)
    signs: Ints | None = field(default=None, repr=False)
    build_time: float = field(default=0.0, repr=False)
    solver_time: float = field(default=0.0, repr=False)
    root_bound: float | None = field(default=None, repr=False)
    solver_log: str = field(default="", repr=False)
    constrained: bool = field(default=False, repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)
    preparation: dict[str, Any] | None = field(default=None, repr=False)

    def predict(self, X: ArrayLike) -> Floats:
        """Shape (n,), or (n, modes) for switching and bounded-error problems."""
        fit, matrix = self._fit(), self._columns_of(X)
        values = fit.modes(matrix)
        if self.problem_kind in ("switching", "bounded_error"):
            return values.T
        if self.signs is not None:
            return sum_of_hinges(values, self.signs)
        if fit.gate is None:
            return values.reshape(-1)
        labels = fit.gate(matrix).argmax(axis=0)
        return np.take_along_axis(values, labels[None], axis=0).reshape(-1)

    def summary(self, problem: Problem | None = None) -> "Summary":
        """Each mode's equation, region and standard errors. A loaded result needs its `problem`."""
        summary: Summary = registry.load("results", "summary").Summary(self, problem)
        return summary

    def to_frame(self, problem: Problem | None = None) -> "pd.DataFrame":
        """Each row's `label`, `fitted` value and `residual`."""
        return registry.load("results", "rows").frame(self, problem)

    def plot(
        self,
        kind: str = "overview",
        problem: Problem | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw "fit", "regions", "modes", "residuals", "bounds", or all that apply.

        With `path`, it is saved there and needs no display.
        """
        figure: Figure = registry.load("results", "plots").plot(self, kind, problem, path, ax)
        return figure

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def _problem(self) -> Problem | None:
        """What was solved. It is no field, so that it is never saved."""
        return vars(self).get("_solved")

    def _with_problem(self, problem: Problem) -> "Result":
        vars(self)["_solved"] = problem
        return self

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values: lists for arrays, None for non-finite numbers."""
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        record["box"] = None if self.box is None else asdict(self.box)
        return storage.stamped(_FORMAT, _FORMAT_VERSION, record)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON that `load_result` reads. An existing file is replaced whole or not at all."""
        storage.write(path, self.to_dict())

    def _fit(self) -> Fit:
        if self.coef is None or self.intercept is None:
            raise InputError(f"this result has no fit to predict with: its status is {self.status}")
        gate = None
        if self.gate_coef is not None and self.gate_intercept is not None:
            gate = Affine(self.gate_coef, self.gate_intercept)
        return Fit(Affine(self.coef, self.intercept), gate, self.signs)

    def _columns_of(self, X: ArrayLike) -> Floats:
        return validation.named_columns("X", X, self.feature_names)


def load_result(path: str | os.PathLike[str]) -> Result:
    """Read a file written by `Result.save`."""
    record = storage.read(path, _FORMAT, _FORMAT_VERSION)
    with storage.decoding(path):
        later = (names for v, names in _ADDED_IN_VERSION.items() if v > record["format_version"])
        absent = ({"preparation"} - record.keys()).union(*later)  # early version 3 files lack it
        values: dict[str, Any] = {
            f.name: f.default if f.name in absent else record[f.name] for f in fields(Result)
        }
        for name in ("objective", "lower_bound", "gap"):
            values[name] = _number(values[name])
        for name in ("coef", "intercept", "gate_coef", "gate_intercept", "labels", "signs"):
            if values[name] is not None:
                values[name] = _array(name, values[name])
        if (box := values["box"]) is not None:
            sides: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in box.items()}
            values["box"] = Box(**sides)
        values["status"] = Status(values["status"])
        values["trace"] = tuple(tuple(map(_number, entry)) for entry in values["trace"])
        for name in ("feature_names", "warnings"):
            values[name] = tuple(map(str, values[name]))
        values["problem_arguments"] = {**values["problem_arguments"]}
        _check_shapes(values)
        return Result(**values)


def _array(name: str, stored: Any) -> Floats | Ints:
    array, is_whole = np.array(stored), name in ("labels", "signs")
    if array.dtype.kind not in ("i" if is_whole else "if") or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold {'whole' if is_whole else 'finite'} numbers")
    return array.astype(np.int64) if is_whole else array.astype(np.float64)


def _check_shapes(values: dict[str, Any]) -> None:
    columns, box = len(values["feature_names"]), values["box"]
    if box is not None and not len(box.x_centre) == len(box.x_scale) == columns:
        raise ValueError("the box does not have one side for each column")
    if values["coef"] is None:
        return
    modes, kind = len(values["coef"]), values["problem_kind"]
    shapes = {
        "coef": (modes, columns),
        "intercept": (modes,),
        "labels": (np.size(values["labels"]),),
        "gate_coef": (modes, columns) if kind == "pwa" else (),
        "gate_intercept": (modes,) if kind == "pwa" else (),
        "signs": (modes - 1,) if kind == "hinge" else (),
    }
    for name, shape in shapes.items():
        if np.shape(values[name]) != shape:
            raise ValueError(f"{name} has the shape {np.shape(values[name])}, and not {shape}")


def _number(stored: float | None) -> float:
    """No field can be NaN or minus infinity, so null stands for infinity."""
    return math.inf if stored is None else float(stored)
