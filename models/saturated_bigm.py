"""Regression under a saturated loss with big-M rows. z_i = 1 marks an outlier.

    minimise    sum_i w_i (e_i^p + epsilon^p z_i)                      for p = 1, 2
    subject to  |y_i - x_i . theta| <= e_i + M_i z_i,  0 <= e_i <= epsilon

    minimise    sum_i w_i z_i                                          for p = 0
    subject to  |y_i - x_i . theta| <= epsilon + (M_i - epsilon) z_i

with z binary and |theta_j| <= limit_j. With R_i = sum_j limit_j |x_ij|, row i's residual lies
between |y_i| - R_i and M_i = |y_i| + R_i in size. A row whose least residual exceeds epsilon is an
outlier throughout the box. It needs no constraint, so a wild y_i makes no wild M.
"""

from ._choices import BigM
from ._saturated import Saturated

SUMMARY = "the big-M model"
build = Saturated(BigM)
