"""Switching regression with big-M rows.

    minimise    sum_i w_i e_i^p
    subject to  |y_i - x_i . theta_k| <= e_i + M_i (1 - z_ik)   for each row i and mode k
                sum_k z_ik = 1,  z binary,  e >= 0,  |theta_kj| <= limit_j

M_i = |y_i| + sum_j limit_j |x_ij| is the largest residual that row i can have in the box, so a row
with z_ik = 0 says nothing about mode k. The cost is least when each row takes its closest mode.
z_i0 is eliminated, which leaves two modes with one binary a row.
"""

from ._choices import BigM
from ._switching import Switching

SUMMARY = "the big-M model"
build = Switching(BigM)
