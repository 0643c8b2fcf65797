"""Regression under a saturated loss with big-M rows. z_i = 1 marks an outlier.

    minimise    sum_i w_i (e_i^p + epsilon^p z_i)                      for p = 1, 2
    subject to  |y_i - x_i . theta| <= e_i + M_i z_i,  0 <= e_i <= epsilon

    minimise    sum_i w_i z_i                                          for p = 0
    subject to  |y_i - x_i . theta| <= epsilon + (M_i - epsilon) z_i

with z binary and |theta_j| <= limit_j. With reach_i = sum_j limit_j |x_ij|, row i's residual lies
between |y_i| - reach_i and M_i = |y_i| + reach_i in size. A row whose least residual exceeds
epsilon is an outlier throughout the box. It needs no constraint, so a wild y_i makes no wild M.
"""

from collections.abc import Callable

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.design import LOSS_POWER, Design
from hybridopt.core.formulation import Built, ModelSize
from hybridopt.core.problems import SaturatedProblem
from hybridopt.core.scoring import OUTLIER
from hybridopt.core.types import Floats, Ints

from ._regression import Regression, values

SUMMARY = "the big-M model"


def size(problem: SaturatedProblem) -> ModelSize:
    rows = int(np.count_nonzero(problem.weights))
    per_row = 1 if problem.loss == "l0" else 2
    return ModelSize(
        variables=per_row * rows + problem.X.shape[1] + problem.intercept,
        constraints=2 * rows,
        is_quadratic=problem.loss == "l2",
    )


def build(design: Design, tick: Callable[[], None]) -> Built:
    regression = Regression("saturated_bigm", design, tick)
    model, epsilon = regression.model, float(design.epsilon)
    can_fit = np.abs(design.y) <= (regression.reach + epsilon) * (1 + 1e-12)
    model.outlier = pyo.Var(range(len(design.y)), domain=pyo.Binary, dense=False)
    outliers = []
    for row, big_m in enumerate(regression.big_m.tolist()):
        outliers.append(model.outlier[row])
        if not can_fit[row]:
            outliers[row].setlb(1)
        elif design.loss == "l0":
            regression.limit_residual(row, 0, epsilon + max(big_m - epsilon, 0.0) * outliers[row])
        else:
            model.error[row].setub(epsilon)
            regression.limit_residual(row, 0, model.error[row] + big_m * outliers[row])
    prices = (design.weights * epsilon ** LOSS_POWER[design.loss]).tolist()
    linear_cost, squares = regression.set_cost(
        pyo.quicksum(price * outlier for price, outlier in zip(prices, outliers, strict=True))
    )

    def start_from(labels: Ints, _gate: Floats | None) -> None:
        for outlier, label in zip(outliers, labels.tolist(), strict=True):
            outlier.set_value(int(label == OUTLIER))

    return Built(
        model=model,
        linear_cost=linear_cost,
        squares=squares,
        largest_m=float(regression.big_m[can_fit].max(initial=0.0)),
        labels=lambda: np.where(values([outliers])[0] > 0.5, OUTLIER, 0),
        theta=regression.theta,
        start_from=start_from,
    )
