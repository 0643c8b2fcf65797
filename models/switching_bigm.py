"""Switching regression with big-M rows.

    minimise    sum_i w_i e_i^p
    subject to  |y_i - x_i . theta_k| <= e_i + M_i (1 - z_ik)   for each row i and mode k
                sum_k z_ik = 1,  z binary,  e >= 0,  |theta_kj| <= limit_j

M_i = |y_i| + sum_j limit_j |x_ij| is the largest residual that row i can have in the box, so a row
with z_ik = 0 says nothing about mode k. The cost is least when each row takes its closest mode.
"""

from collections.abc import Callable

import numpy as np

from hybridopt.core.design import Design
from hybridopt.core.formulation import Built, ModelSize
from hybridopt.core.problems import SwitchingProblem

from ._assignment import Assignment
from ._regression import Regression

SUMMARY = "the big-M model"


def size(problem: SwitchingProblem) -> ModelSize:
    rows, modes = int(np.count_nonzero(problem.weights)), problem.modes
    return ModelSize(
        variables=modes * (rows + problem.X.shape[1] + problem.intercept),
        constraints=rows * (2 * modes + (modes > 2)),
        is_quadratic=problem.loss == "l2",
    )


def build(design: Design, tick: Callable[[], None]) -> Built:
    regression = Regression("switching_bigm", design, tick)
    assignment = Assignment(regression, np.arange(len(design.y)))
    linear_cost, squares = regression.set_cost()
    return Built(
        model=regression.model,
        linear_cost=linear_cost,
        squares=squares,
        largest_m=float(regression.big_m.max()),
        labels=assignment.labels,
        theta=regression.theta,
        start_from=lambda labels, _gate: assignment.start_from(labels),
    )
