"""What the big-M models share: bounded coefficients, one error a row, and the loss."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.design import Design
from hybridopt.core.types import Floats

# Solvers drop smaller coefficients, some with a warning.
NEGLIGIBLE = 1e-11


def linear(coefficients: Floats, variables: list[Any]) -> Any:
    terms = zip(coefficients.tolist(), variables, strict=True)
    return pyo.quicksum(c * variable for c, variable in terms if abs(c) > NEGLIGIBLE)


def values(variables: list[list[Any]]) -> Floats:
    """The loaded solution. A variable in no constraint has no value, and 0 suits it."""
    return np.array([[variable.value or 0.0 for variable in row] for row in variables], float)


class Regression:
    """A Pyomo model with `theta[k, j]` in the box and `error[i] >= 0`.

    In the box |theta[k, j]| <= limit[j], row i's fitted value is at most
    `reach[i]` = sum_j limit[j] |x[i, j]| in size, so its residual is at most
    `big_m[i]` = |y[i]| + reach[i]. Some point of the box attains that, so no smaller M is valid.
    """

    def __init__(self, name: str, design: Design, tick: Callable[[], None]) -> None:
        self.design, self.tick = design, tick
        self.reach = design.limit @ np.abs(design.basis.matrix)
        self.big_m = np.abs(design.y) + self.reach
        limits = design.limit.tolist()
        model = self.model = pyo.ConcreteModel(name)
        model.theta = pyo.Var(
            range(design.modes), range(len(limits)), bounds=lambda _, k, j: (-limits[j], limits[j])
        )
        model.error = pyo.Var(range(len(design.y)), domain=pyo.NonNegativeReals, dense=False)
        model.fits = pyo.ConstraintList()
        self.modes = [[model.theta[k, j] for j in range(len(limits))] for k in range(design.modes)]

    def limit_residual(self, row: int, mode: int, allowance: Any) -> None:
        """|y[row] - x[row] . theta[mode]| <= allowance."""
        self.tick()
        target = float(self.design.y[row])
        fitted = linear(self.design.basis.matrix[:, row], self.modes[mode])
        self.model.fits.add(fitted - allowance <= target)
        self.model.fits.add(fitted + allowance >= target)

    def set_cost(self, extra: Any = 0.0) -> tuple[Any, list[tuple[float, Any]]]:
        """Minimise the errors' loss plus `extra`; return the linear part and the squares."""
        terms = []
        for row, weight in enumerate(self.design.weights.tolist()):
            self.tick()
            if self.design.loss != "l0":
                terms.append((weight, self.model.error[row]))
        squares = terms if self.design.loss == "l2" else []
        if not squares:
            extra = extra + pyo.quicksum(weight * error for weight, error in terms if weight)
        quadratic = pyo.quicksum(weight * error**2 for weight, error in squares if weight)
        self.model.cost = pyo.Objective(expr=extra + quadratic)
        return extra, squares

    def theta(self) -> Floats:
        return values(self.modes).clip(-self.design.limit, self.design.limit)
