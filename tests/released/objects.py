"""What a user can see of an object and do with it, as plain data that two versions can compare."""

import dataclasses
import enum
import functools
import math
from fractions import Fraction

import numpy as np
import pandas as pd

import hybridopt as ho

ROWS = np.arange(14)
X = np.column_stack([ROWS / 2 - 3, ROWS * 5 % 7 / 3])
Y = np.where(ROWS < 7, 1 + 2 * X[:, 0], 4 - X[:, 0] + X[:, 1]) + np.sin(7.0 * ROWS) / 10


def seen(thing):
    """Its public attributes, and theirs. A method is only named."""
    if isinstance(thing, enum.Enum | Fraction):
        return str(thing)
    if isinstance(thing, np.ndarray | np.generic):
        return seen(thing.tolist())
    if isinstance(thing, pd.DataFrame):
        return seen(thing.to_dict("list"))
    if isinstance(thing, dict):
        return {str(key): seen(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple):
        return [seen(item) for item in thing]
    if isinstance(thing, float) and not math.isfinite(thing):
        return str(thing)
    if thing is None or isinstance(thing, bool | int | float | str):
        return thing
    if not type(thing).__module__.startswith("hybridopt"):
        return "callable" if callable(thing) else type(thing).__name__
    # What scikit-learn and Python add to our classes is theirs to change.
    ours = [base for base in type(thing).__mro__ if base.__module__.startswith("hybridopt")]
    names = {name for owner in (thing, *ours) for name in getattr(owner, "__dict__", ())}
    if dataclasses.is_dataclass(thing):
        names |= {field.name for field in dataclasses.fields(thing)}
    shown = sorted(name for name in names if not name.startswith(("_", "set_")))
    return {"class": type(thing).__name__} | {name: seen(getattr(thing, name)) for name in shown}


def used(thing):
    """The answers that it gives when it is put to work."""
    if isinstance(thing, ho.Problem):
        result = ho.solve(thing, threads=1)
        return [result.status, result.objective, ho.check(thing, result).passed]
    if isinstance(thing, ho.Result):
        if thing.coef is None:
            return thing.to_dict()
        points = X[:, : len(thing.feature_names)]
        return [thing.predict(points), thing.to_frame(), thing.summary().table]
    if isinstance(thing, ho.Summary):
        return [equation in str(thing) + thing._repr_html_() for equation in thing.equations]
    if isinstance(thing, ho.ARX):
        return thing.regressors(X, Y)[0]
    if isinstance(thing, ho.instances.Instance):
        return used(thing.problem)
    if isinstance(thing, ho.risk.Components):
        return ho.risk.tightest("switching", thing, n=10**5, modes=2).value
    if isinstance(thing, ho.risk.Formula):
        return thing(n=1000, modes=2, dim=2, coef_norm=1, x_norm=1)
    if isinstance(thing, functools.partial):
        return thing(ho.SwitchingProblem(X, Y)).objective
    if hasattr(thing, "get_params"):
        before = thing.predict(X) if hasattr(thing, "result_") else None
        return [before, thing.get_params(), thing.fit(X[1:], Y[1:]).result_.objective]
    return thing.to_dict() if hasattr(thing, "to_dict") else None


def differences(old, new, place=""):
    """Where `new` has lost or changed a part of `old`. It may have gained some."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - {"format_version"}:
            if key in new:
                yield from differences(old[key], new[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif old != new:
        are_numbers = isinstance(old, float) and isinstance(new, int | float)
        if not (are_numbers and math.isclose(old, new, rel_tol=1e-6, abs_tol=1e-12)):
            yield f"{place} was {old!r}, and is {new!r}"
