"""Regression under a saturated loss as disjunctions, which Pyomo.GDP turns into big-M rows.

    minimise    sum_i w_i (e_i^p + epsilon^p z_i)
    subject to  [ z_i = 0,  |y_i - x_i . theta| <= e_i ]  OR  [ z_i = 1 ]   for each row i
                0 <= e_i <= epsilon,  |theta_j| <= limit_j

For p = 0, e_i is epsilon and costs nothing. Pyomo bounds each inequality over the variables'
ranges, which gives sum_j limit_j |x_ij| +- y_i for the residual's two signs, less epsilon if p = 0.
"""

from ._disjunctions import DisjunctionsByBigM
from ._saturated import Saturated

SUMMARY = "the disjunctive model by big-M"
build = Saturated(DisjunctionsByBigM)
