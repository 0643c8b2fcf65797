"""What a fit says about each row."""

from typing import TYPE_CHECKING

import numpy as np

from hybridopt.core.errors import InputError
from hybridopt.core.rounding import edge_tolerance
from hybridopt.core.scoring import OUTLIER
from hybridopt.core.types import Floats, Ints
from hybridopt.problems import Problem
from hybridopt.results.result import Result

if TYPE_CHECKING:
    import pandas as pd


def data_of(result: Result, problem: Problem | None) -> Problem:
    """`problem`, or the one that was solved. A saved result does not have its data."""
    problem = result._problem if problem is None else problem
    if problem is None:
        raise InputError("this result has no data with it; pass the problem that it solved")
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem must be one of the problem classes, not {type(problem).__name__}"
        )
    shape = (np.asarray(result.labels).size, result._fit().modes.coef.shape[1])
    if problem.X.shape != shape:
        raise InputError(f"the result has (rows, columns) {shape}, the problem {problem.X.shape}")
    return problem


def fitted(result: Result, problem: Problem) -> Floats:
    """Each row's value under its own mode."""
    fit, labels = result._fit(), np.asarray(result.labels)
    if fit.signs is not None:
        return result.predict(problem.X)
    values = np.empty(len(labels))
    for mode, rows in enumerate(groups(labels.clip(0), len(fit.modes.coef))):
        values[rows] = fit.modes.reordered(np.array([mode]))(problem.X[rows])[0]
    return values


def groups(labels: Ints, count: int) -> list[Ints]:
    """The rows with each label from 0 up."""
    order = np.argsort(labels, stable=True)
    return np.split(order, np.searchsorted(labels[order], np.arange(count)))[1:]


def label_new_rows(result: Result, X: Floats, y: Floats | None) -> Ints | None:
    """From the gate or the hinges. Other fits need the target, and without it there are none."""
    fit = result._fit()
    if fit.gate is not None:
        return np.asarray(fit.gate(X).argmax(axis=0))
    if fit.signs is not None:
        return np.asarray((1 << np.arange(len(fit.signs))) @ (fit.modes(X)[1:] > 0))
    if y is None:
        return None
    sizes = np.abs(fit.modes(X) - y)
    if result.problem_kind == "saturated":
        epsilon = result.problem_arguments["epsilon"]
        return np.where(sizes[0] > epsilon + edge_tolerance(X, y, epsilon), OUTLIER, 0)
    return np.asarray(sizes.argmin(axis=0))


def frame(result: Result, problem: Problem | None) -> "pd.DataFrame":
    import pandas as pd

    problem = data_of(result, problem)
    values = fitted(result, problem)
    return pd.DataFrame({"label": result.labels, "fitted": values, "residual": problem.y - values})
