"""Switching regression with the perspective of the loss.

    minimise    sum_ik w_i t_ik
    subject to  |y_i - x_i . theta_k| <= e_ik + M_i (1 - z_ik),   0 <= e_ik <= M_i z_ik,
                e_ik^2 <= t_ik z_ik                               for each row i and mode k
                sum_k z_ik = 1,  z binary,  |theta_kj| <= limit_j

M_i = |y_i| + sum_j limit_j |x_ij| is the largest residual in the box. At whole z the cost is that
of `switching_bigm`. At fractional z an error costs e^2 / z, the convex envelope of a square that is
switched on and off. Absolute loss is its own perspective, so there t = e and the model is linear.
"""

from ._choices import BigMWithEveryBinary
from ._regression import PerspectiveRegression
from ._switching import Switching

SUMMARY = "the perspective model"
build = Switching(BigMWithEveryBinary, PerspectiveRegression)
