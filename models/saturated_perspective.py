"""Regression under a saturated loss with the perspective of the inliers' loss.

    minimise    sum_i w_i (t_i + epsilon^p z_i)
    subject to  |y_i - x_i . theta| <= e_i + M_i z_i,   0 <= e_i <= epsilon u_i,
                e_i^2 <= t_i u_i,   u_i + z_i = 1,  u and z binary,  |theta_j| <= limit_j

M_i = |y_i| + sum_j limit_j |x_ij| is the largest residual in the box. A row that is an inlier by a
fraction u pays e^2 / u, the convex envelope of its loss. For p = 1 the loss is its own perspective
and t = e. For p = 0 an inlier has no loss, and the model is `saturated_bigm` with u added.
"""

from ._choices import BigMWithEveryBinary
from ._regression import PerspectiveRegression
from ._saturated import Saturated

SUMMARY = "the perspective model"
build = Saturated(BigMWithEveryBinary, PerspectiveRegression)
