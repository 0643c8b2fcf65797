"""The subproblem (4.11) of branch-and-bound, in cvxpy.

    minimise    sum_i w_i (y_i - x_i . theta)^2
    subject to  lower <= theta <= upper

`bnb` solves it with the compiled `kernels.box_qp`. This statement is the reference that the tests
hold that kernel against.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from hybridopt.core import Floats


def build(X: Floats, y: Floats, weights: Floats, lower: Floats, upper: Floats) -> tuple[Any, Any]:
    """The cvxpy problem and its variable theta."""
    theta = cp.Variable(X.shape[1])
    cost = cp.sum_squares(cp.multiply(np.sqrt(weights), y - X @ theta))
    return cp.Problem(cp.Minimize(cost), [theta >= lower, theta <= upper]), theta
