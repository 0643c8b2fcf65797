"""Switching regression as disjunctions, which Pyomo.GDP turns into big-M rows.

    minimise    sum_i w_i e_i^p
    subject to  OR_k [ z_ik = 1,  |y_i - x_i . theta_k| <= e_i ]   for each row i
                0 <= e_i <= M_i,  |theta_kj| <= limit_j

With R_i = sum_j limit_j |x_ij|, no residual in the box exceeds M_i = |y_i| + R_i. Pyomo bounds each
inequality over the variables' ranges, which gives R_i + y_i for one sign of the residual and
R_i - y_i for the other. One of the two is M_i, and the other is smaller.
"""

from ._disjunctions import DisjunctionsByBigM
from ._switching import Switching

SUMMARY = "the disjunctive model by big-M"
build = Switching(DisjunctionsByBigM)
