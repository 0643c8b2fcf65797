"""Squared loss for a solver that takes linear models only.

Each e^2 in the cost becomes a variable t above tangents of the parabola, t >= 2 a e - a^2. They
all lie below it, so the model is a relaxation whichever are present. With a tangent at every
residual of a labeling's least-squares fit, that labeling's cost is exact, since the fit's
optimality conditions carry over. There are finitely many labelings, so the rounds end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.formulation import Built
from hybridopt.core.types import Floats

# In units of a typical residual. Without them, the first rounds learn nothing on real data.
_FIRST_TANGENTS = (0.5, 1.0, 2.0, 4.0)

# A tangent this near another raises the approximation by its square, below any tolerance.
_NEAR = 1e-8


class OuterApproximation:
    def __init__(self, built: Built, tick: Callable[[], None]) -> None:
        model = self._model = built.model
        self._tick = tick
        self._errors = {row: error for row, (weight, error) in enumerate(built.squares) if weight}
        self._touched: dict[int, list[float]] = {row: [0.0] for row in self._errors}
        model.square = pyo.Var(list(self._errors), domain=pyo.NonNegativeReals, dense=False)
        model.tangents = pyo.ConstraintList()
        for size in _FIRST_TANGENTS:
            self.add_tangents(np.full(len(built.squares), size))
        model.cost.set_value(
            built.linear_cost
            + pyo.quicksum(built.squares[row][0] * model.square[row] for row in self._errors)
        )

    def add_tangents(self, residuals: Floats) -> list[Any]:
        """Touch each row's parabola at its residual; return the new constraints."""
        added = (self._tangent(row, float(residuals[row])) for row in self._errors)
        return [constraint for constraint in added if constraint is not None]

    def cut_off_solution(self) -> list[Any]:
        """Add tangents where the loaded solution lies below the parabola."""
        added = (
            self._tangent(row, error.value)
            for row, error in self._errors.items()
            if (error.value or 0.0) ** 2 > (self._model.square[row].value or 0.0) + 1e-8
        )
        return [constraint for constraint in added if constraint is not None]

    def _tangent(self, row: int, at: float) -> Any:
        self._tick()
        if any(abs(at - other) <= _NEAR for other in self._touched[row]):
            return None
        self._touched[row].append(at)
        square, error = self._model.square[row], self._errors[row]
        return self._model.tangents.add(square - 2 * at * error >= -at * at)
