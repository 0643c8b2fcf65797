"""Regression under a saturated loss with special ordered sets. z_i = 1 marks an outlier.

    minimise    sum_i w_i (e_i^p + epsilon^p z_i)
    subject to  |y_i - x_i . theta| <= e_i + s_i,   SOS1(s_i, u_i),   u_i + z_i = 1,
                0 <= e_i <= epsilon,  s >= 0,  u and z binary,  |theta_j| <= limit_j

An inlier has u_i = 1 and so no slack. For p = 0, e_i is epsilon and costs nothing. The box is the
only constant; as in `saturated_bigm`, rows that it keeps out of the tube are fixed as outliers.
"""

from hybridopt.core.formulation import SOS

from ._choices import Sos1
from ._saturated import Saturated

SUMMARY = "the SOS1 model"
NEEDS = SOS
build = Saturated(Sos1)
